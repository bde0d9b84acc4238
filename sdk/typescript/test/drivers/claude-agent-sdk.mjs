// This framework cannot pause, so the hold ends at once and the model makes the call again under a new id.

import { randomUUID } from "node:crypto";
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { recordMessages, sealtrailHooks } from "sealtrail/claude-agent-sdk";
import { z } from "zod";
import { pay, serve } from "./shop.mjs";

await serve(async (run, { calls, saved, stream }) => {
  const asks = calls ?? JSON.parse(saved).map(({ eur }) => ({ id: randomUUID(), eur }));
  const execute = async (args) => ({ content: [{ type: "text", text: await pay(args) }] });
  const options = {
    hooks: sealtrailHooks(run, { holdMs: 0 }),
    mcpServers: {
      shop: createSdkMcpServer({ name: "shop", tools: [tool("pay", "Pays.", { eur: z.number() }, execute)] }),
    },
    tools: [],
    allowedTools: ["mcp__shop__pay"],
    includePartialMessages: stream,
    env: {
      HOME: process.env.HOME,
      ANTHROPIC_BASE_URL: process.env.MOCK_ANTHROPIC,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  };
  const told = {};
  for await (const { type, message } of recordMessages(
    query({ prompt: `CALLS ${JSON.stringify(asks)}`, options }),
    run,
  )) {
    if (type === "user") for (const block of message.content) told[block.tool_use_id] = JSON.stringify(block.content);
  }
  return { told, saved: Object.values(told).some((text) => text.includes("apr-")) ? JSON.stringify(asks) : null };
});
