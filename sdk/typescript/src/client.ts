// The signer's client: begins runs, and asks what is not bound to one.

import { resolve } from "node:path";
import { Batch, type BatchOptions } from "./batch.js";
import { Companion } from "./companion.js";
import { newId } from "./encode.js";
import type { EvalRecorded, RecordEval, RecordRollout, RegisterRun, RolloutRecorded } from "./protocol.js";
import { RunHandle } from "./run.js";
import { register } from "./session.js";

export type RunOptions = Omit<RegisterRun, "agent">;

/** As `sealtrail explain --json` prints it. */
// biome-ignore lint/suspicious/noExplicitAny: a story is documented as JSON, and grows
export type Story = { runs: any[]; trail: any[]; missing: string[]; [more: string]: any };

export class Client {
  /** @internal */
  readonly companion: Companion;
  readonly #pending = new Set<Promise<unknown>>();

  /** `signer` is a socket path, `tcp://` or `https://`. The default is `$SEALTRAIL_SIGNER`, else the personal signer. */
  constructor({ signer }: { signer?: string } = {}) {
    this.companion = Companion.for(signer);
  }

  async registerRun(agent: string | RegisterRun["agent"], options: RunOptions = {}): Promise<RunHandle> {
    const template = { ...options, agent: typeof agent === "string" ? { name: agent } : agent };
    return new RunHandle(this, await register(this, { template }), { template });
  }

  /** The story of any id, or `null` if nothing has it. `read` names more TRAIL logs. */
  explain(id: string, { read = [] }: { read?: string[] } = {}): Promise<Story | null> {
    return this.ask("explain", { id, read: read.map((path) => resolve(path)) });
  }

  recordEval(evaluation: RecordEval): Promise<EvalRecorded> {
    return this.request("record_eval", evaluation);
  }

  recordRollout(rollout: RecordRollout): Promise<RolloutRecorded> {
    return this.request("record_rollout", rollout);
  }

  /** Signs a batch's items before any work on them. */
  async sealBatch(name: string, items: Iterable<string>, options: BatchOptions = {}): Promise<Batch> {
    const { retryInterrupted, ...rest } = options;
    const sealing = { ...rest, name, items: [...items], retry_interrupted: retryInterrupted };
    return new Batch(this, await this.ask("batch_seal", sealing));
  }

  /** Sends any method of the RPC. `encoded` holds further members, already as JSON. */
  async request<T>(method: string, fields: object = {}, encoded = "", waitsMs = 0): Promise<T> {
    const line = JSON.stringify({ method, request_id: newId(), ...fields });
    const whole = encoded ? `${line.slice(0, -1)},${encoded}}\n` : `${line}\n`;
    const answer = this.companion.send<T>(whole, waitsMs);
    return waitsMs ? answer : this.waitUntil(answer);
  }

  /** @internal */
  ask<T>(method: string, params: unknown): Promise<T> {
    return this.waitUntil(this.companion.ask(method, params));
  }

  /** Makes `flush` wait for this work too. */
  waitUntil<T>(work: Promise<T>): Promise<T> {
    const forget = () => this.#pending.delete(work);
    this.#pending.add(work);
    work.then(forget, forget);
    return work;
  }

  /** Resolves when nothing is in flight. Await it before a serverless host freezes the process. */
  async flush(): Promise<void> {
    do {
      await Promise.allSettled(this.#pending);
      // Work that ends often begins its next request.
      await new Promise((turn) => setImmediate(turn));
    } while (this.#pending.size > 0);
  }

  /** Waits for what is in flight. Connections are shared by all clients, and keep no process alive. */
  close(): Promise<void> {
    return this.flush();
  }
}
