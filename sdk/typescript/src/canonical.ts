// Strict and canonical JSON, by the signer's own code as WebAssembly.

import { fs } from "./builtins.js";
import { Core } from "./core.js";
import { toJson } from "./encode.js";

let loaded: Core | undefined;

/** @internal */
export function core(): Core {
  const wasm = () => fs().readFileSync(new URL("sealtrail.wasm", import.meta.url)) as BufferSource;
  loaded ??= new Core(new WebAssembly.Instance(new WebAssembly.Module(wasm())));
  return loaded;
}

/** The value in the form of RFC 8785. */
export function canonicalize(value: unknown): string {
  return core().canonicalize(toJson(value));
}

/** Refuses duplicate keys, lone surrogates and integers past 2^53 - 1, with an error whose `code` says which. */
export function strictParse(json: string): unknown {
  core().canonicalize(json);
  return JSON.parse(json);
}

/** `sha256:…` of a call. `args` is the model's own text, or a parsed value. */
export function argsDigest(tool: string, args: unknown): string {
  return core().argsDigest(tool, typeof args === "string" ? args : toJson(args));
}
