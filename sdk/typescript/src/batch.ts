// A sealed batch: each of its items ends once, and closing it shows what was left undone.

import type { Client } from "./client.js";
import type { BatchStatus, FailureClass, Tally } from "./protocol.js";

export interface BatchOptions {
  /** What a resumption must match, such as a model or a prompt version. */
  bindings?: Record<string, string>;
  /** One for each item. A resumption reuses an item only if its fingerprint is the same. */
  fingerprints?: string[];
  /** The closed batch that this one resumes. */
  resume?: string;
  retryInterrupted?: boolean;
}

export class Batch {
  /** Any process of the same identity can make one from the id, and report. */
  constructor(
    readonly client: Client,
    readonly runId: string,
  ) {}

  /** Every item by its outcome. `pending` is what remains to do. */
  status(): Promise<BatchStatus> {
    return this.client.ask("batch_status", this.runId);
  }

  /** Says that work begins, so that after a crash the item is not repeated unasked. */
  start(item: string): Promise<Tally> {
    return this.client.request("batch_report", { run: this.runId, started: [item] });
  }

  complete(item: string): Promise<Tally> {
    return this.#end(item, { outcome: "completed" });
  }

  fail(item: string, failure: FailureClass = "unknown", detail?: string): Promise<Tally> {
    return this.#end(item, { outcome: "failed", class: failure, detail });
  }

  waive(item: string, reason: string): Promise<Tally> {
    return this.#end(item, { outcome: "waived", reason });
  }

  /** Marks every unreported item failed. `cause` says that the run itself failed. */
  close(cause?: FailureClass): Promise<Tally> {
    return this.client.request("batch_close", { run: this.runId, cause });
  }

  #end(item: string, outcome: object): Promise<Tally> {
    return this.client.request("batch_report", { run: this.runId, ended: [{ ...outcome, items: [item] }] });
  }
}
