// What the adapters share: a gate that never throws, and the decisions that wait between two hooks of a framework.

import { argsMembers, callId } from "../encode.js";
import { Denied, messageOf, orWarn } from "../errors.js";
import { type GateOptions, Permit } from "../gate.js";
import type { ApprovalStatus, Usage } from "../protocol.js";
import { currentRun, type ModelFields, type RunHandle } from "../run.js";

/** Frameworks are optional peers, so their types cannot be imported. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Foreign = any;

export interface Call {
  id: string;
  tool: string;
  args: unknown;
  /** The framework's saved state says that it was approved, which only the signer can confirm. */
  isResumed?: boolean;
}

export type Verdict = Permit | Denied;

export class Keeper {
  readonly #own: RunHandle;
  readonly #decided = new WeakMap<RunHandle, Map<string, { spelled: string; verdict: Verdict }>>();

  constructor(run: RunHandle) {
    this.#own = run;
  }

  get run(): RunHandle {
    return currentRun() ?? this.#own;
  }

  /** Anything that goes wrong blocks the call. */
  async decide({ id, tool, args, isResumed }: Call, options: GateOptions = {}): Promise<Verdict> {
    try {
      const approval = isResumed ? await this.run.approvalOf(id) : undefined;
      return await this.run.gate(tool, args, { ...options, toolCallId: id, approval_id: approval?.approval_id });
    } catch (error) {
      return error instanceof Denied ? error : blocked(error);
    }
  }

  /** Decides in the hook that can pause. Unless it is `paused`, the verdict is kept for `take`. */
  async decideEarly(call: Call): Promise<Verdict | "paused"> {
    const verdict = await this.decide(call);
    // A twin of a waiting call has no approval of its own, so nothing could ever resume it.
    const ruling = verdict instanceof Denied ? verdict.ruling : undefined;
    const isPaused = ruling?.decision === "ask" && ruling.tool_call_id === callId(call.id) && !call.isResumed;
    this.#waiting.delete(call.id);
    if (isPaused) return "paused";
    this.#waiting.set(call.id, { spelled: spell(call), verdict });
    return verdict;
  }

  /** The early verdict if it was on exactly this call, else a new one. */
  async take(call: Call): Promise<Verdict> {
    const early = this.#waiting.get(call.id);
    if (early?.spelled === spell(call)) {
      this.#waiting.delete(call.id);
      return early.verdict;
    }
    await this.release(call.id, "Its arguments changed after the decision.");
    return this.decide(call);
  }

  /** Forgets an early verdict on a call that will not run now. */
  async release(id: string, why: string): Promise<void> {
    const verdict = this.#waiting.get(id)?.verdict;
    this.#waiting.delete(id);
    if (verdict instanceof Permit) await verdict.settle("not_done", why);
  }

  /** The state of the approval that a paused call waits for, after at most `waitMs`. */
  async answerFor(id: string, waitMs: number): Promise<ApprovalStatus | undefined> {
    const approval = await this.run.approvalOf(id);
    return approval && this.run.approvalWait(approval.approval_id, waitMs);
  }

  get #waiting() {
    const waiting = this.#decided.get(this.run) ?? new Map();
    this.#decided.set(this.run, waiting);
    return waiting as Map<string, { spelled: string; verdict: Verdict }>;
  }
}

export function blocked(error: unknown): Denied {
  return new Denied(`Sealtrail could not decide this call, so it did not run: ${messageOf(error)}`);
}

/** What a model is told of an approval that was not given. */
export function notApproved({ approval_id, state, reason }: ApprovalStatus): string {
  const why = state === "requested" ? "has no answer yet" : `is ${state}`;
  return `Sealtrail did not run this call: its approval ${approval_id} ${why}.${reason ? ` Reason: ${reason}` : ""}`;
}

export function recordResponse(run: RunHandle, provider: string, model: string, fields: () => ModelFields) {
  const record = () => run.modelEvent(provider.slice(0, 64), model.slice(0, 128), "response", fields());
  return run.client.waitUntil(orWarn("a model's response", record));
}

/** In a record, `input_tokens` leaves out the cached ones. */
export function usageOf(allInput?: number, output?: number, more: Usage = {}): Usage | undefined {
  if (allInput === undefined && output === undefined) return undefined;
  const cached = (more.cache_read_tokens ?? 0) + (more.cache_write_tokens ?? 0);
  return { ...more, input_tokens: Math.max((allInput ?? 0) - cached, 0), output_tokens: output };
}

/** Arguments that cannot be spelled were never permitted, so any text will do for them. */
function spell({ tool, args }: Call): string {
  try {
    return tool + argsMembers(args);
  } catch {
    return "";
  }
}
