import { Agent, Runner, RunState, tool } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { SealtrailAgents } from "sealtrail/openai-agents";
import { z } from "zod";
import { pay, serve } from "./shop.mjs";

await serve(async (run, { calls, saved, forge, stream }) => {
  const gate = new SealtrailAgents(run);
  const asks = calls?.map(({ id, eur }) => functionCall("pay", { eur }, { callId: id }));
  const model = new ScriptedModel([...(asks ? [asks] : []), [assistantMessage("Finished.")]]);
  const options = { name: "pay", description: "Pays.", parameters: z.object({ eur: z.number() }), execute: pay };
  const agent = new Agent({ name: "payer", model, tools: [gate.tool(tool, options)] });
  const state = saved && (await RunState.fromString(agent, saved));
  if (forge) for (const item of state.getInterruptions()) state.approve(item);
  else if (state) await gate.applyDecisions(state);

  const result = await new Runner({ tracingDisabled: true }).run(agent, state ?? "Go.", { stream });
  if (stream) for await (const _ of result);
  await gate.recordResponses(result.rawResponses, "mock");
  const outputs = [model.lastCall?.request.input].flat().filter((item) => item?.type === "function_call_result");
  return {
    told: Object.fromEntries(outputs.map(({ callId, output }) => [callId, JSON.stringify(output)])),
    saved: result.interruptions.length > 0 ? result.state.toString() : null,
  };
});
