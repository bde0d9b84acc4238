// The Vercel AI SDK, version 7: gated tools, `toolApproval`, and middleware that records each model response.

import { Denied, messageOf } from "../errors.js";
import type { Permit } from "../gate.js";
import type { RunHandle } from "../run.js";
import { type Call, type Foreign, Keeper, notApproved } from "./keeper.js";
import { recorder } from "./vercel-ai-recorder.js";

/** On a wrapped tool: its name as the policy sees it. */
const POLICY_NAME = Symbol("sealtrail tool");

type Status = { type: "not-applicable" } | { type: "approved" | "denied" | "user-approval"; reason?: string };
type ToolApproval = (request: Foreign) => Promise<Status>;

export interface ApprovalResponse {
  type: "tool-approval-response";
  approvalId: string;
  approved: boolean;
  reason?: string;
}

export interface SealtrailAI {
  /** For `wrapLanguageModel`. */
  middleware: ReturnType<typeof recorder>;
  /** Wraps each `execute`. With `mcp`, the policy sees `mcp:NAME/TOOL`. */
  tools<T extends Record<string, object>>(tools: T, options?: { mcp?: string }): T;
  /** Pauses a call that the policy asks about. Without it, such a call ends in a tool error. */
  toolApproval: ToolApproval;
  /** Your own `toolApproval`, as a function or by tool name, for the calls that the policy permits. */
  toolApprovalWith(own: ((request: Foreign) => unknown) | Record<string, unknown>): ToolApproval;
  /** The signer's answers to a result's approval requests. Those of your own `toolApproval` are left to you. */
  approvalResponses(content: ReadonlyArray<object>, options?: { waitMs?: number }): Promise<ApprovalResponse[]>;
}

export function sealtrailAI(run: RunHandle): SealtrailAI {
  const keeper = new Keeper(run);
  return {
    middleware: recorder(keeper),
    tools(tools, { mcp } = {}) {
      const wrap = ([name, tool]: [string, object]) => [name, gated(keeper, mcp ? `mcp:${mcp}/${name}` : name, tool)];
      return Object.fromEntries(Object.entries(tools).map(wrap));
    },
    toolApproval: (request) => approve(keeper, request, {}),
    toolApprovalWith: (own) => (request) => approve(keeper, request, own),
    async approvalResponses(content: ReadonlyArray<Foreign>, { waitMs = 0 } = {}) {
      const respond = async ({ approvalId, toolCall, toolCallId }: Foreign): Promise<ApprovalResponse[]> => {
        const answer = await keeper.answerFor(toolCall?.toolCallId ?? toolCallId, waitMs);
        if (!answer) return [];
        const approved = answer.state === "approved";
        return [
          { type: "tool-approval-response", approvalId, approved, ...(!approved && { reason: notApproved(answer) }) },
        ];
      };
      const requests = content.filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
      return (await Promise.all(requests.map(respond))).flat();
    },
  };
}

function gated(keeper: Keeper, name: string, tool: Foreign): object {
  if (typeof tool.execute !== "function" || POLICY_NAME in tool) return tool;
  const permit = async (input: unknown, { toolCallId, messages }: Foreign): Promise<Permit> => {
    const verdict = await keeper.take(callOf(name, toolCallId, input, messages));
    if (verdict instanceof Denied) throw verdict;
    return verdict;
  };
  const whole = async (input: unknown, options: unknown) => {
    const isError = (result: Foreign) => name.startsWith("mcp:") && result?.isError === true;
    return (await permit(input, options)).run(() => lastOf(tool.execute(input, options)), isError);
  };
  async function* streamed(input: unknown, options: unknown) {
    const permitted = await permit(input, options);
    let ending: Parameters<Permit["settle"]> = ["unknown"];
    try {
      let last: unknown;
      for await (last of tool.execute(input, options)) yield last;
      ending = ["ok", last];
    } catch (error) {
      ending = ["error", messageOf(error)];
      throw error;
    } finally {
      await permitted.settle(...ending);
    }
  }
  const isStreamed = tool.execute[Symbol.toStringTag] === "AsyncGeneratorFunction";
  return { ...tool, [POLICY_NAME]: name, execute: isStreamed ? streamed : whole };
}

/** A plain function's stream is seen only after the gate, too late to hand on as one. */
async function lastOf(output: Foreign): Promise<unknown> {
  if (!output?.[Symbol.asyncIterator]) return output;
  let last: unknown;
  for await (last of output);
  return last;
}

async function approve(keeper: Keeper, request: Foreign, own: Foreign): Promise<Status> {
  const { toolCall, tools, messages } = request;
  const tool = tools?.[toolCall.toolName];
  if (!tool?.execute || toolCall.providerExecuted) return ownStatus(request, own);
  const call = callOf(tool[POLICY_NAME] ?? toolCall.toolName, toolCall.toolCallId, toolCall.input, messages);
  const verdict = await keeper.decideEarly(call);
  if (verdict === "paused") return { type: "user-approval" };
  const status: Status =
    verdict instanceof Denied
      ? { type: "denied", reason: verdict.message }
      : await ownStatus(request, own).catch((error) => ({ type: "denied", reason: messageOf(error) }));
  if (status.type === "denied") await keeper.release(call.id, "The application denied it.");
  if (status.type === "user-approval" && !call.isResumed) await keeper.release(call.id, "The application asks first.");
  return status;
}

/** What the SDK would have done with `own` alone. */
async function ownStatus(request: Foreign, own: Foreign): Promise<Status> {
  const { toolCall, tools, toolsContext, messages, runtimeContext } = request;
  const { toolName, toolCallId, input } = toolCall;
  const context = toolsContext?.[toolName];
  const options = { toolCallId, messages, runtimeContext, toolContext: context, context };
  const evaluate = (setting: unknown) => (typeof setting === "function" ? setting(input, options) : setting);
  let status: Foreign;
  if (typeof own === "function") status = await own(request);
  else if (Object.hasOwn(own, toolName) && own[toolName] != null) status = await evaluate(own[toolName]);
  else if (await evaluate(tools?.[toolName]?.needsApproval)) status = "user-approval";
  return typeof status === "object" ? status : { type: status ?? "not-applicable" };
}

/** A call is resumed when the last message approves its request. */
function callOf(tool: string, id: string, input: unknown, messages: Foreign[] = []): Call {
  const parts = (message: Foreign): Foreign[] => (Array.isArray(message?.content) ? message.content : []);
  const approvals = parts(messages.at(-1)).filter((part) => part.type === "tool-approval-response" && part.approved);
  const isAnswered = (part: Foreign) => approvals.some(({ approvalId }) => approvalId === part.approvalId);
  const asks = (part: Foreign) => part.type === "tool-approval-request" && part.toolCallId === id && isAnswered(part);
  const isResumed = approvals.length > 0 && messages.some((message) => parts(message).some(asks));
  return { id, tool, args: typeof input === "string" ? JSON.stringify(input) : input, isResumed };
}
