// Gates a tool of the OpenAI Agents SDK, and resumes after an approval. The model is a mock; use your own.

import { execFileSync } from "node:child_process";
import { Agent, Runner, tool } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { binaryPath, instrument } from "sealtrail";
import { z } from "zod";

const model = new ScriptedModel([
  [functionCall("pay", { eur: 150 }, { callId: "call-1" })],
  [assistantMessage("Done.")],
]);
const pay = {
  name: "pay",
  description: "Pays an invoice.",
  parameters: z.object({ eur: z.number() }),
  execute: async ({ eur }) => console.log(`paid ${eur}`),
};

const { agents, run } = await instrument({ agent: "payer" });
const agent = new Agent({ name: "payer", model, tools: [agents.tool(tool, pay)] });
const runner = new Runner({ tracingDisabled: true });

let result = await runner.run(agent, "Pay 150 euros.");
if (result.interruptions.length > 0) {
  // A person does this, in a terminal or the viewer.
  execFileSync(binaryPath(), ["approvals", "approve", (await run.approvalOf("call-1")).approval_id]);
  await agents.applyDecisions(result.state);
  result = await runner.run(agent, result.state);
}
await agents.recordResponses(result.rawResponses, "mock");
