// A run: gates tool calls, and records what else an agent did.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Client } from "./client.js";
import { argsMembers, callId, replayed, resultJson, toJson } from "./encode.js";
import { Denied, hasCode, messageOf, orWarn, SignerUnavailable } from "./errors.js";
import { type GateOptions, gate, Permit, place, waitForApproval } from "./gate.js";
import type * as rpc from "./protocol.js";
import { type Origin, type Resumable, Session } from "./session.js";

const DEFAULT_HOLD_MS = 300_000;

export type Decided = (rpc.Decided & { unavailable?: false }) | Undecided;

/** The fail mode's answer, when the signer cannot be reached. */
export interface Undecided {
  decision: "allow" | "deny";
  decision_id?: undefined;
  rule_ids: string[];
  reason: string;
  unavailable: true;
}

/** A call that a model asked for, with its arguments as text or as a value. */
export interface ToolUse {
  id: string;
  name: string;
  args?: unknown;
  executed_by?: rpc.Executor;
}

export type ModelFields = Omit<rpc.ModelEvent, "provider" | "model" | "phase" | "tool_uses"> & {
  tool_uses?: Array<ToolUse | rpc.AskedCall>;
};

const current = new AsyncLocalStorage<RunHandle>();

/** Makes `run` the current one in all that `work` does and awaits. Adapters prefer it to their own. */
export function withRun<T>(run: RunHandle, work: () => T): T {
  return current.run(run, work);
}

export function currentRun(): RunHandle | undefined {
  return current.getStore();
}

export class RunHandle {
  readonly #session: Session;
  /** The calls that `decide` did not deny, until they are completed. */
  readonly #open = new Map<string, { permit: Permit; attempt?: number; undecided?: string }>();

  /** Resumes a run from its `run_id` and `run_token`. */
  constructor(
    readonly client: Client,
    run: Resumable,
    origin?: Origin,
  ) {
    this.#session = new Session(client, run, origin);
  }

  get runId(): string {
    return this.#session.key.run_id;
  }

  /** The right to write to this run. Keep it as you would a password. */
  get runToken(): string {
    return this.#session.key.run_token;
  }

  /**
   * Decides the call, waits for a person if the policy asks, runs `work` and records its end.
   * Throws `Denied` if it may not run. A repeat of an idempotency key returns the first result where that was kept.
   */
  async call<T>(tool: string, args: unknown, work: () => T | PromiseLike<T>, options: GateOptions = {}): Promise<T> {
    let permit: Permit;
    try {
      permit = await gate(this.#session, tool, args, { ...options, holdMs: options.holdMs ?? DEFAULT_HOLD_MS });
    } catch (error) {
      const first = error instanceof Denied && replayed(error.ruling?.earlier?.result);
      if (first) return first.result as T;
      throw error;
    }
    return permit.run(work);
  }

  /** The first half of `call`. It waits for a person only with `holdMs`. */
  gate(tool: string, args: unknown, options: GateOptions = {}): Promise<Permit> {
    return gate(this.#session, tool, args, options);
  }

  /** `args` is the model's own text, or a parsed value. */
  async decide(
    toolCallId: string,
    tool: string,
    args: unknown,
    fields: Pick<rpc.Gate, "attempt" | "tool_class_hint" | "cwd" | "home"> = {},
  ): Promise<Decided> {
    const [session, call] = [this.#session, { ...place(), ...fields, tool, tool_call_id: callId(toolCallId) }];
    this.#open.delete(toolCallId);
    try {
      return await session.begin(async (key) => {
        const request = { ...key, ...call, lossless: true };
        const decided = await this.client.request<rpc.Decided>("decide", request, argsMembers(args));
        const open = { permit: new Permit(session, key, decided), attempt: fields.attempt };
        if (decided.decision !== "deny") this.#open.set(toolCallId, open);
        await session.reportAdmitted();
        return decided;
      });
    } catch (error) {
      if (!(error instanceof SignerUnavailable)) throw error;
      const isAdmitted = await session.admits(error, call);
      const open = { permit: new Permit(session, session.key), undecided: tool + argsMembers(args) };
      if (isAdmitted) this.#open.set(toolCallId, open);
      return { decision: isAdmitted ? "allow" : "deny", rule_ids: [], reason: error.message, unavailable: true };
    }
  }

  /** Asks a person about a call that was decided `ask`. Asking again gives the same approval. */
  approvalRequest(toolCallId: string, fields: { reason?: string; attempt?: number } = {}): Promise<rpc.ApprovalStatus> {
    return this.client.request("approval_request", { ...this.#about(toolCallId), ...fields });
  }

  /** The approval that a call waited for, if it did. */
  async approvalOf(toolCallId: string): Promise<rpc.ApprovalStatus | undefined> {
    return this.approvalRequest(toolCallId).catch((error) => {
      if (hasCode(error, "unknown_tool_call")) return undefined;
      throw error;
    });
  }

  /** Its state is still `requested` if nobody answered in time. */
  approvalWait(approvalId: string, timeoutMs = DEFAULT_HOLD_MS): Promise<rpc.ApprovalStatus> {
    return waitForApproval(this.#session, this.#session.key, approvalId, timeoutMs);
  }

  /** The last check before a decided call runs. Never throws: unless `ok`, it must not run. */
  async approvalConsume(toolCallId: string, tool: string, args: unknown, approvalId?: string): Promise<rpc.Consumed> {
    try {
      const encoded = argsMembers(args);
      if (this.#open.get(toolCallId)?.undecided === tool + encoded) return { ok: true, rule_ids: [] };
      const call = { ...this.#about(toolCallId), tool, approval_id_hint: approvalId, lossless: true };
      const consumed = await this.client.request<rpc.Consumed>("approval_consume", call, encoded);
      if (!consumed.ok) this.#open.delete(toolCallId);
      return consumed;
    } catch (error) {
      return { ok: false, rule_ids: [], reason: messageOf(error) };
    }
  }

  /** Records how a decided call ended. Never throws: a failure is a warning. */
  async complete(
    toolCallId: string,
    status: rpc.Outcome = "ok",
    { result, error }: { result?: unknown; error?: unknown } = {},
  ): Promise<rpc.Recorded | undefined> {
    const [open, ending] = [this.#open.get(toolCallId), result === undefined ? error : result];
    this.#open.delete(toolCallId);
    if (open) return open.permit.settle(status, ending);
    return orWarn("a call's result", () => {
      const settle = { ...this.#session.key, tool_call_id: callId(toolCallId), outcome: status };
      return this.client.request<rpc.Recorded>("settle", settle, `"result":${resultJson(ending, false)}`);
    });
  }

  async modelEvent(
    provider: string,
    model: string,
    phase: rpc.Phase,
    { tool_uses = [], ...fields }: ModelFields = {},
  ): Promise<rpc.ModelRecorded> {
    const isDigested = (use: object) => "args_digest" in use || "args_unparseable" in use;
    const asks = (tool_uses.filter((use) => !isDigested(use)) as ToolUse[]).map(({ args, ...use }) => ({
      ...use,
      args: args === undefined || typeof args === "string" ? args : toJson(args),
    }));
    const digested = asks.length > 0 ? await this.client.ask<rpc.AskedCall[]>("tool_uses", asks) : [];
    const event = { ...fields, provider, model, phase, tool_uses: [...tool_uses.filter(isDigested), ...digested] };
    return this.#session.count("model_event", event);
  }

  /** Says which versions of prompts, models or data are in use from here on. */
  artifacts(versions: Record<string, string>): Promise<rpc.Recorded> {
    return this.#session.count("link", { artifacts: versions });
  }

  /** Records a search: where, for what, and the ids of the documents that it found. */
  async retrieval(source: string, query: string, documents: string[], value?: unknown): Promise<rpc.Recorded> {
    const fields = { source, query, documents, trust: "untrusted" };
    return this.#session.count("observe", fields, `"value":${resultJson(value, false)}`);
  }

  /** Signs the digest of saved state. A `prevDigest` that is not the last one signed gives a `state_tamper` gap. */
  stateWrite(key: string, valueDigest: string, prevDigest?: string | null): Promise<rpc.Recorded> {
    return this.#session.count("state_write", { key, value_digest: valueDigest, prev_digest: prevDigest });
  }

  /** Closing twice is harmless. */
  close(reason?: string): Promise<void> {
    return this.#session.close(reason);
  }

  #about(toolCallId: string): object {
    return { ...this.#session.key, tool_call_id: callId(toolCallId), attempt: this.#open.get(toolCallId)?.attempt };
  }
}
