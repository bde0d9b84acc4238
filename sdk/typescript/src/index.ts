// Sealtrail for TypeScript and JavaScript.

export { Batch, type BatchOptions } from "./batch.js";
export { binaryPath } from "./binary.js";
export { argsDigest, canonicalize, strictParse } from "./canonical.js";
export { Client, type RunOptions, type Story } from "./client.js";
export { Denied, Incompatible, RPCError, SealtrailError, SignerUnavailable } from "./errors.js";
export { type GateOptions, Permit } from "./gate.js";
export { type Instrumented, type InstrumentOptions, instrument } from "./instrument.js";
export type * from "./protocol.js";
export { currentRun, type Decided, type ModelFields, RunHandle, type ToolUse, withRun } from "./run.js";
export { type EntryOptions, Trail, type TrailEntry, type TrailQuery, type TrailStats } from "./trail.js";
