// Node's slower modules, loaded at first use so that importing the SDK stays quick.

import { createRequire } from "node:module";

export const load = createRequire(import.meta.url);

function lazily<T>(name: string): () => T {
  let loaded: T | undefined;
  return () => (loaded ??= load(name) as T);
}

export const childProcess = lazily<typeof import("node:child_process")>("node:child_process");
export const crypto = lazily<typeof import("node:crypto")>("node:crypto");
export const fs = lazily<typeof import("node:fs")>("node:fs");
export const net = lazily<typeof import("node:net")>("node:net");
export const os = lazily<typeof import("node:os")>("node:os");
export const util = lazily<typeof import("node:util")>("node:util");
