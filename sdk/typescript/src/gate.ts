// One call through the gate: its decision, the wait for a person, and the record of its end.

import { os } from "./builtins.js";
import { argsMembers, callId, newId, resultJson } from "./encode.js";
import { Denied, messageOf, orWarn, warn } from "./errors.js";
import type { ApprovalStatus, Gate, Outcome, Recorded, Ruling, RunKey } from "./protocol.js";
import type { Session } from "./session.js";

/** The signer holds one wait for at most this long. */
const LONGEST_WAIT_MS = 300_000;

export interface GateOptions extends Omit<Gate, "tool" | "args" | "args_source" | "tool_call_id" | "once"> {
  /** The model's id for the call. */
  toolCallId?: string;
  /** The call acts at most once for this key, in any run or process. */
  idempotencyKey?: string;
  /** How long to wait for a person. */
  holdMs?: number;
  /** Gives up the wait, so that a late approval runs nothing. */
  signal?: AbortSignal;
}

/** Proof that a call may run. */
export class Permit {
  readonly #session: Session;
  readonly #key: RunKey;
  readonly #mayBeReplayed: boolean;
  readonly #began = performance.now();

  /** @internal */
  constructor(
    session: Session,
    key: RunKey,
    /** Absent under an open fail mode. */
    readonly ruling?: Pick<Ruling, "decision_id">,
    mayBeReplayed = false,
  ) {
    this.#session = session;
    this.#key = key;
    this.#mayBeReplayed = mayBeReplayed;
  }

  /** Records how the call ended. Never throws: a failure is a warning. */
  async settle(outcome: Outcome, result?: unknown): Promise<Recorded | undefined> {
    if (!this.ruling) return undefined;
    const duration_ms = Math.round(performance.now() - this.#began);
    const fields = { ...this.#key, decision_id: this.ruling.decision_id, outcome, duration_ms };
    const encoded = `"result":${resultJson(result, this.#mayBeReplayed && outcome === "ok")}`;
    return orWarn("a call's result", () => this.#session.client.request<Recorded>("settle", fields, encoded));
  }

  /** Runs `work`, and records its result or its error. */
  async run<T>(work: () => T | PromiseLike<T>, isError?: (result: T) => boolean): Promise<T> {
    let result: T;
    try {
      result = await work();
    } catch (error) {
      await this.settle("error", messageOf(error));
      throw error;
    }
    await this.settle(isError?.(result) ? "error" : "ok", result);
    return result;
  }
}

export function place(): { cwd: string; home: string } {
  return { cwd: process.cwd(), home: os().homedir() };
}

export async function gate(session: Session, tool: string, args: unknown, options: GateOptions): Promise<Permit> {
  const { toolCallId, idempotencyKey, holdMs = 0, signal, ...fields } = options;
  const once = idempotencyKey === undefined ? undefined : { key: idempotencyKey, same_args: true };
  const call = { ...place(), ...fields, tool, once, tool_call_id: toolCallId ? callId(toolCallId) : newId() };
  const { client } = session;
  let key = session.key;
  // Encoded anew each time, since the arguments may have changed during the wait.
  const decide = (approval_id = call.approval_id) =>
    session.begin((current) => {
      key = current;
      return client.request<Ruling>("gate", { ...key, ...call, approval_id }, argsMembers(args));
    });

  signal?.throwIfAborted();
  let ruling: Ruling;
  try {
    ruling = await decide();
  } catch (error) {
    if (await session.admits(error, call)) return new Permit(session, key);
    throw error;
  }
  await session.reportAdmitted();
  if (ruling.decision === "ask" && ruling.approval && holdMs > 0) {
    warn(`\`${tool}\` waits for a person: \`sealtrail approvals show ${ruling.approval.approval_id}\``);
    await waitForApproval(session, key, ruling.approval.approval_id, holdMs, signal);
    ruling = await decide(ruling.approval.approval_id);
  }
  if (ruling.decision === "allow") return new Permit(session, key, ruling, once !== undefined);
  throw new Denied(await client.ask("words", { run: key, ruling }), ruling);
}

export async function waitForApproval(
  { client }: Session,
  key: RunKey,
  approval_id: string,
  longestMs: number,
  signal?: AbortSignal,
): Promise<ApprovalStatus> {
  const deadline = performance.now() + longestMs;
  // Abandoning also ends the wait.
  const abandon = () => client.request("approval_abandon", { ...key, approval_id }).catch(() => {});
  signal?.addEventListener("abort", abandon);
  try {
    while (!signal?.aborted) {
      const timeout_ms = Math.ceil(Math.min(Math.max(deadline - performance.now(), 0), LONGEST_WAIT_MS));
      const wait = { ...key, approval_id, timeout_ms };
      const status = await client.request<ApprovalStatus>("approval_wait", wait, "", timeout_ms);
      if (!signal?.aborted && (status.state !== "requested" || performance.now() >= deadline)) return status;
    }
    await abandon();
    throw signal.reason;
  } finally {
    signal?.removeEventListener("abort", abandon);
  }
}
