// Which run a handle writes to: the one that it began in, or the linked one that follows an idle close.

import type { Client } from "./client.js";
import { newId } from "./encode.js";
import { hasCode, SignerUnavailable, warn } from "./errors.js";
import type { Gate, Registered, RegisterRun, RunKey } from "./protocol.js";

export type Resumable = RunKey & Partial<Registered>;

/** How to register the run, and so its successor. */
export interface Origin {
  template: RegisterRun;
  closeAtExit?: boolean;
}

/** Counts events that go one after another, so that the signer notices a lost one. */
interface Counter {
  stream: string;
  client_seq: number;
}

export function register(client: Client, { template, closeAtExit = false }: Origin): Promise<Registered> {
  const isContext = ([name]: [string, unknown]) => /^(TRACEPARENT|SEALTRAIL_(PRINCIPAL|TENANT|BATCH_.*))$/.test(name);
  const environment = Object.fromEntries(Object.entries(process.env).filter(isContext));
  return client.ask("register", { run: template, environment, close_at_exit: closeAtExit });
}

export class Session {
  key: RunKey;
  readonly #failModes?: Registered["fail_modes"];
  #origin?: Origin;
  #counters: Counter[] = [];
  #hasUnreportedCalls = false;

  constructor(
    readonly client: Client,
    { run_id, run_token, fail_modes }: Resumable,
    origin?: Origin,
  ) {
    this.key = { run_id, run_token };
    this.#failModes = fail_modes;
    this.#origin = origin;
  }

  /** Sends what begins something, in a linked run if the signer has closed this one. */
  async begin<T>(send: (key: RunKey) => Promise<T>): Promise<T> {
    const { key } = this;
    try {
      return await send(key);
    } catch (error) {
      if (!hasCode(error, "run_closed") || !this.#origin) throw error;
      if (this.key === key) await this.#renew(key, this.#origin);
      return send(this.key);
    }
  }

  /** Sends an event whose loss nothing else would show. */
  count<T>(method: string, fields: object, encoded?: string): Promise<T> {
    return this.begin(async (key) => {
      const counters = this.#counters;
      const counter = counters.pop() ?? { stream: newId(), client_seq: -1 };
      counter.client_seq++;
      return this.client.request<T>(method, { ...key, ...counter, ...fields }, encoded).finally(() => {
        counters.push(counter);
      });
    });
  }

  /** Whether the call that met `error` may run undecided. If so, it is on disk to be reported. */
  async admits(error: unknown, call: Omit<Gate, "args">): Promise<boolean> {
    if (!(error instanceof SignerUnavailable)) return false;
    const undecided = { fail_modes: this.#failModes, call: { ...call, args: null } };
    const isAdmitted = await this.client.ask<boolean>("admit", undecided);
    this.#hasUnreportedCalls ||= isAdmitted;
    return isAdmitted;
  }

  /** Has the calls that ran undecided signed as a gap, now that the signer is back. */
  async reportAdmitted(): Promise<void> {
    if (!this.#hasUnreportedCalls) return;
    this.#hasUnreportedCalls = false;
    await this.client.ask("report_admitted", this.key).catch(() => warn("undecided calls are not reported yet"));
  }

  async close(reason?: string): Promise<void> {
    this.#origin = undefined;
    await this.reportAdmitted();
    try {
      await this.client.request("close_run", { ...this.key, reason, last_client_seq: this.#counters.slice(0, 64) });
    } catch (error) {
      if (!hasCode(error, "run_closed")) throw error;
    }
  }

  async #renew(closed: RunKey, origin: Origin): Promise<void> {
    // As one conversation, all the calls that meet the closed run get the same successor.
    const successor = { continues: closed, run_id: undefined, parent: undefined };
    const template = { conversation: closed.run_id, ...origin.template, ...successor };
    const { run_id, run_token } = await register(this.client, { ...origin, template });
    if (this.key !== closed) return;
    warn(`the run ${closed.run_id} was closed, so its work goes on in ${run_id}`);
    this.key = { run_id, run_token };
    this.#counters = [];
  }
}
