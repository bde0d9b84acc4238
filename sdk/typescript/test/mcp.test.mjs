// What the contract suite leaves out: MCP servers and tools, a user's own approvals, and the session store.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { createMCPClient } from "@ai-sdk/mcp";
import { StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { InMemorySessionStore } from "@anthropic-ai/claude-agent-sdk";
import { Client as McpClient } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent, MCPServerStdio, Runner } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { generateText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Client } from "sealtrail";
import { sealtrailSessionStore } from "sealtrail/claude-agent-sdk";
import { SealtrailAgents } from "sealtrail/openai-agents";
import { sealtrailAI } from "sealtrail/vercel-ai";

mkdirSync(process.env.SEALTRAIL_HOME, { recursive: true, mode: 0o700 });
writeFileSync(
  `${process.env.SEALTRAIL_HOME}/policy.toml`,
  '[[rule]]\nid="no"\ntool="mcp:chat/wipe-all"\ndecision="deny"',
);
const server = { command: process.execPath, args: ["test/mcp-server.mjs"], env: process.env };
const client = new Client();

async function outcomes(run) {
  const [{ calls }] = (await client.explain(run.runId)).runs;
  return calls.map(({ tool, decision, status }) => `${tool} ${decision === "deny" ? decision : status}`).sort();
}

await test("addTrail adds the tools, discovery and auto-logging", async (t) => {
  const mcp = new McpClient({ name: "test", version: "1" });
  t.after(() => mcp.close());
  await mcp.connect(new StdioClientTransport(server));
  assert(mcp.getServerCapabilities().experimental.trail);
  const names = (await mcp.listTools()).tools.map(({ name }) => name);
  assert.deepEqual(names, ["send-post", "wipe-all", "get_trail", "mark_trail", "get_trail_stats"]);
  await mcp.callTool({ name: "send-post", arguments: { text: "hi", _trail: { content_id: "b:p:1", requester: "r" } } });
  const [entry] = (await mcp.callTool({ name: "get_trail", arguments: {} })).structuredContent.entries;
  assert.deepEqual([entry.content_id, entry.action, entry.server], ["b:p:1", "posted", "chat"]);
});

await test("OpenAI Agents gates an MCP server's tools by their own names", async (t) => {
  const run = await client.registerRun("poster");
  const chat = new MCPServerStdio({ name: "chat", ...server, ...new SealtrailAgents(run).mcp("chat") });
  t.after(() => chat.close());
  await chat.connect();
  const asks = ["send_post", "wipe_all"].map((name) => functionCall(name, { text: "hi" }, { callId: name }));
  const model = new ScriptedModel([asks, [assistantMessage("Finished.")]]);
  await new Runner({ tracingDisabled: true }).run(new Agent({ name: "poster", model, mcpServers: [chat] }), "Go.");
  assert.deepEqual(await outcomes(run), ["mcp:chat/send-post ok", "mcp:chat/wipe-all deny"]);
});

await test("Vercel AI gates MCP tools, and the user's toolApproval can only tighten", async (t) => {
  const mcp = await createMCPClient({ transport: new StdioMCPTransport(server) });
  t.after(() => mcp.close());
  const run = await client.registerRun("poster");
  const gate = sealtrailAI(run);
  const asks = [
    ["send-post", "hi"],
    ["send-post", "spam"],
    ["wipe-all", "hi"],
  ];
  const content = asks.map(([toolName, text], id) => {
    return { type: "tool-call", toolCallId: `c${id}`, toolName, input: JSON.stringify({ text }) };
  });
  const usage = { inputTokens: {}, outputTokens: {} };
  const { toolResults } = await generateText({
    model: new MockLanguageModelV4({
      doGenerate: { content, usage, finishReason: { unified: "tool-calls" }, warnings: [] },
    }),
    tools: gate.tools(await mcp.tools(), { mcp: "chat" }),
    toolApproval: gate.toolApprovalWith(({ toolCall }) => (toolCall.input.text === "spam" ? "denied" : "approved")),
    prompt: "Go.",
  });
  assert.deepEqual(
    toolResults.map(({ toolCallId }) => toolCallId),
    ["c0"],
  );
  assert.deepEqual(await outcomes(run), [
    "mcp:chat/send-post error",
    "mcp:chat/send-post ok",
    "mcp:chat/wipe-all deny",
  ]);
});

await test("a transcript that changed in its store is signed as a gap", async () => {
  const [run, inner] = [await client.registerRun("chat"), new InMemorySessionStore()];
  const [store, key] = [sealtrailSessionStore(inner, run), { projectKey: "p", sessionId: "s" }];
  const isTampered = async () => JSON.stringify(await client.explain(run.runId)).includes("state_tamper");
  await store.append(key, [{ type: "user", text: "one" }]);
  await store.append(key, [{ type: "user", text: "two" }]);
  assert.equal((await store.load(key)).length, 2);
  assert(!(await isTampered()));
  await inner.append(key, [{ type: "user", text: "planted" }]);
  await store.load(key);
  assert(await isTampered());
});
