// Gates a tool of the Vercel AI SDK, and records the model's responses. The model is a mock; use your own.

import { generateText, tool, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { instrument } from "sealtrail";
import { z } from "zod";

const model = new MockLanguageModelV4({
  doGenerate: {
    content: [{ type: "tool-call", toolCallId: "call-1", toolName: "pay", input: '{"eur":15}' }],
    finishReason: { unified: "tool-calls" },
    usage: { inputTokens: { total: 20 }, outputTokens: { total: 8 } },
    warnings: [],
  },
});
const pay = tool({ inputSchema: z.object({ eur: z.number() }), execute: async ({ eur }) => `paid ${eur}` });

const { ai } = await instrument({ agent: "payer" });
const { toolResults } = await generateText({
  model: wrapLanguageModel({ model, middleware: ai.middleware }),
  tools: ai.tools({ pay }),
  toolApproval: ai.toolApproval,
  prompt: "Pay 15 euros.",
});
console.log(toolResults[0].output);
