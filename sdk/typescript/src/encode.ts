// Arguments, results and ids as the signer takes them.

import { crypto, util } from "./builtins.js";
import { messageOf } from "./errors.js";

const LARGEST_RESULT_SENT = 1 << 20;
const LARGE_RESULT = "sealtrail/large-result";
/** Wraps a result that JSON changes, so that it is not handed out again as if it were the original. */
const CONVERTED = "sealtrail/converted";

export function newId(): string {
  return crypto().randomUUID();
}

/** A framework's own call id, or the stand-in that the binary gives one which the format cannot hold. */
export function callId(id: string): string {
  return /^[\w.:-]{1,128}$/.test(id) ? id : `call-${sha256(id).slice(0, 32)}`;
}

/** A string is the model's own text. Any other value is already parsed. */
export function argsMembers(args: unknown): string {
  return `"args_source":"${typeof args === "string" ? "raw" : "parsed"}","args":${toJson(args ?? {})}`;
}

/** Unlike `JSON.stringify`, it hides nothing from the policy as `{}` or `null`. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, visible) ?? "null";
}

export function resultJson(result: unknown, mayBeReplayed: boolean): string {
  let json: string;
  try {
    json = toJson(result);
  } catch (error) {
    return JSON.stringify({ [CONVERTED]: `not JSON: ${messageOf(error)}` });
  }
  const bytes = Buffer.byteLength(json);
  if (bytes > LARGEST_RESULT_SENT) {
    return JSON.stringify({ [LARGE_RESULT]: { bytes, digest: `sha256:${sha256(json)}` } });
  }
  return mayBeReplayed && !util().isDeepStrictEqual(JSON.parse(json), result) ? `{"${CONVERTED}":${json}}` : json;
}

/** What the first call returned, if the signer's copy is the very same. */
export function replayed(stored: unknown): { result: unknown } | undefined {
  if (stored === undefined) return undefined;
  if (typeof stored !== "object" || stored === null || !(CONVERTED in stored)) return { result: stored };
  return stored[CONVERTED] === null ? { result: undefined } : undefined;
}

function visible(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`JSON cannot hold ${value}`);
  if (typeof value !== "object") return value;
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error || value instanceof RegExp ? String(value) : value;
}

function sha256(text: string): string {
  return crypto().createHash("sha256").update(text).digest("hex");
}
