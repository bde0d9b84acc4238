// A Mastra workflow whose payment suspends until a person answers, and then resumes.

import { execFileSync } from "node:child_process";
import { Mastra } from "@mastra/core";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { binaryPath, Denied, instrument } from "sealtrail";
import { z } from "zod";

const { run } = await instrument({ agent: "payer" });
const shapes = { inputSchema: z.object({ eur: z.number() }), outputSchema: z.string() };

const pay = createStep({
  id: "pay",
  ...shapes,
  // This runs again on resume. Only the signer says whether it may pay, never the data that it resumes with.
  async execute({ inputData, runId, suspend }) {
    try {
      return await run.call("pay", inputData, () => `paid ${inputData.eur}`, { toolCallId: runId, holdMs: 0 });
    } catch (error) {
      if (!(error instanceof Denied && error.ruling?.decision === "ask")) throw error;
      return suspend({ approval: error.ruling.approval.approval_id });
    }
  },
});
const payment = createWorkflow({ id: "payment", ...shapes })
  .then(pay)
  .commit();
const workflow = await new Mastra({ workflows: { payment }, logger: false }).getWorkflow("payment").createRun();

let ended = await workflow.start({ inputData: { eur: 150 } });
if (ended.status === "suspended") {
  // A person does this, in a terminal or the viewer.
  execFileSync(binaryPath(), ["approvals", "approve", ended.steps.pay.suspendPayload.approval]);
  ended = await workflow.resume({ step: pay, resumeData: {} });
}
console.log(ended.result);
