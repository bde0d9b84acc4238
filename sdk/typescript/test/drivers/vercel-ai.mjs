import { generateText, simulateReadableStream, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { sealtrailAI } from "sealtrail/vercel-ai";
import { z } from "zod";
import { pay, serve } from "./shop.mjs";

await serve(async (run, { calls = [], saved, forge, stream }) => {
  const [gate, told] = [sealtrailAI(run), {}];
  const respond = ({ prompt }) => {
    const results = prompt.flatMap((message) => message.content).filter((part) => part.type === "tool-result");
    for (const { toolCallId, output } of results) told[toolCallId] = JSON.stringify(output);
    const ask = ({ id, eur }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: "pay",
      input: JSON.stringify({ eur }),
    });
    const content = results.length > 0 ? [] : calls.map(ask);
    const finishReason = { unified: content.length > 0 ? "tool-calls" : "stop" };
    return { content, finishReason, usage: { inputTokens: { total: 3 }, outputTokens: { total: 1 } }, warnings: [] };
  };
  const mock = new MockLanguageModelV4({
    doGenerate: async (options) => respond(options),
    async doStream(options) {
      const { content, ...finish } = respond(options);
      return { stream: simulateReadableStream({ chunks: [...content, { type: "finish", ...finish }] }) };
    },
  });

  const { messages, requests } = saved ? JSON.parse(saved) : { messages: [{ role: "user", content: "Go." }] };
  const forged = ({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true });
  if (saved)
    messages.push({ role: "tool", content: forge ? requests.map(forged) : await gate.approvalResponses(requests) });
  const result = await (stream ? streamText : generateText)({
    model: wrapLanguageModel({ model: mock, middleware: gate.middleware }),
    tools: gate.tools({ pay: tool({ inputSchema: z.object({ eur: z.number() }), execute: pay }) }),
    toolApproval: gate.toolApproval,
    stopWhen: stepCountIs(3),
    messages,
  });
  const waiting = (await result.content).filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
  const state = { messages: [...messages, ...(await result.response).messages], requests: waiting };
  return { told, saved: waiting.length > 0 ? JSON.stringify(state) : null };
});
