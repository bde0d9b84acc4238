// A TRAIL log. The binary reads and writes it; no signer is needed.

import { resolve } from "node:path";
import { Companion } from "./companion.js";

export interface EntryOptions {
  details?: Record<string, unknown>;
  trace_id?: string;
  entry_id?: string;
  caused_by?: string;
  tags?: string[];
}

export interface TrailEntry extends EntryOptions {
  version: number;
  timestamp: string;
  content_id: string;
  action: string;
  requester: string;
  server?: string;
}

export interface TrailQuery {
  /** Exact, or a prefix that ends in `:`. */
  content_id?: string;
  action?: string | string[];
  requester?: string;
  trace_id?: string;
  server?: string;
  tags?: string[];
  since?: string | Date;
  until?: string | Date;
  /** 50 by default; 0 gives all. */
  limit?: number;
  offset?: number;
}

export interface TrailStats {
  total_entries: number;
  by_action: Record<string, number>;
  unique_content_ids: number;
  first_entry: string | null;
  last_entry: string | null;
}

export class Trail {
  readonly path: string;
  readonly #companion = Companion.for();

  /** The log is `trail.jsonl` in `folder`. Its entries name `server`. */
  constructor(
    folder: string,
    readonly server = "sealtrail",
  ) {
    this.path = resolve(folder, "trail.jsonl");
  }

  /** Resolves when the entry is on disk. */
  append(contentId: string, action: string, requester: string, options: EntryOptions = {}): Promise<TrailEntry> {
    return this.ask("mark_trail", { ...options, content_id: contentId, action, requester });
  }

  /** Newest first. `total` counts all that match. */
  query(query: TrailQuery = {}): Promise<{ entries: TrailEntry[]; total: number }> {
    return this.ask("query", query);
  }

  /** Whether it was posted, by anyone or by `requester`. */
  async isUsed(contentId: string, requester?: string): Promise<boolean> {
    return (await this.getUnusedIds([contentId], requester)).length === 0;
  }

  /** Those of `contentIds` that were not posted. */
  async getUnusedIds(contentIds: string[], requester?: string): Promise<string[]> {
    return (await this.ask<{ unused: string[] }>("get_unused_ids", { content_ids: contentIds, requester })).unused;
  }

  async getUsedIds(requester?: string): Promise<Set<string>> {
    return new Set(await this.ask<string[]>("used_ids", requester ?? null));
  }

  stats(requester?: string, since?: string | Date): Promise<TrailStats> {
    return this.ask("get_trail_stats", { requester, since });
  }

  /** @internal */
  ask<T>(method: string, params: unknown): Promise<T> {
    return this.#companion.ask("trail", { log: this.path, server: this.server, method, params });
  }
}
