// The signer's messages. `cargo xtask types` writes this file from the Rust types.
// biome-ignore-all format: generated

export interface RegisterRun {
  agent: Agent;
  run_id?: string | null;
  tenant?: string | null;
  principal?: string | null;
  source?: Source | null;
  analyzes?: string | null;
  parent?: RunKey | null;
  /** The closed run that this one takes over from. Its halts carry over. */
  continues?: RunKey | null;
  /** For clients that keep no state: gives the open run of this conversation, or one that continues it. */
  conversation?: string | null;
  /** Gives the conversation's latest run in whatever state, or `unknown_run`. It begins none. */
  only_find?: boolean;
  trace_id?: string | null;
  artifacts?: Record<string, string>;
  batch_item?: BatchItem | null;
}

export interface Agent {
  name: string;
  version?: string | null;
}

/** Who reported the event to the signer. */
export type Source = "sdk" | "hook" | "proxy" | "gateway" | "signer" | "transcript" | "migrated" | "import";

/** The right to write to one run. */
export interface RunKey {
  run_id: string;
  run_token: string;
}

/** The item of a sealed batch for which a run works. */
export interface BatchItem {
  run_id: string;
  item: string;
}

export interface Registered {
  run_id: string;
  run_token: string;
  tenant: string;
  tenant_attested: boolean;
  principal?: string | null;
  principal_attested: boolean;
  fail_modes: Record<string, FailMode>;
}

export type FailMode = "open" | "closed";

/** Decides a call in one round trip, with its arguments digested losslessly. */
export interface Gate {
  tool_call_id: string;
  attempt?: number;
  tool: string;
  args: unknown;
  args_source?: ArgsSource;
  tool_class_hint?: string | null;
  /** The caller's own folders, against which policy resolves paths. */
  cwd?: string | null;
  home?: string | null;
  project?: string | null;
  trace_id?: string | null;
  content_id?: string | null;
  /** Versions that changed since the run's last record. */
  artifacts?: Record<string, string>;
  once?: Once | null;
  /** The approval that this call was held for. No other will do. */
  approval_id?: string | null;
  /** The agent's own words, which an approver sees marked as unverified. */
  reason?: string | null;
}

export type ArgsSource = "parsed" | "coerced" | "raw";

/** Asks that the call act at most once for this key, within the tenant. */
export interface Once {
  key: string;
  /** The key stands for these exact arguments, so others are an error and not a repeat. */
  same_args?: boolean;
  /** Frees the key this long after the call was done. */
  window_secs?: number | null;
  /** The caller has other proof that it was done, such as a post in a TRAIL log. That counts unless the signer knows better, as after `effects release`. */
  done_elsewhere?: boolean;
  /** A second key, which stands for these exact arguments. The two are taken and freed together. */
  twin?: string | null;
}

export interface Ruling {
  /** `allow`, `deny` or `ask`. */
  decision: Decision;
  decision_id: string;
  /** For a repeat that met its approval, the id of the call that asked. */
  tool_call_id: string;
  rule_ids: Array<string>;
  reason?: string | null;
  remedy?: string | null;
  /** What the rules saw in the arguments. Not part of the signed log. */
  findings?: Array<string>;
  approval?: ApprovalOutcome | null;
  /** The earlier call that holds this one's idempotency key. */
  earlier?: EarlierEffect | null;
  run_seq: number;
}

export type Decision = "allow" | "ask" | "deny" | "flag";

export interface ApprovalOutcome {
  approval_id: string;
  state: ApprovalState;
  approver?: string | null;
}

export type ApprovalState = "requested" | "approved" | "rejected" | "expired" | "consumed" | "cancelled";

export interface EarlierEffect {
  state: EffectState;
  run_id: string;
  at: string;
  /** Its result, if the content store still has it whole and unredacted. */
  result?: unknown;
}

export type EffectState = "done" | "unknown" | "free";

/** Records how a permitted call ended. */
export interface Settle {
  outcome: Outcome;
  decision_id?: string | null;
  tool_call_id?: string | null;
  tool?: string | null;
  args?: unknown;
  /** The result, or the error. */
  result?: unknown;
  duration_ms?: number | null;
  entries?: Array<EntryLink>;
}

export type Outcome = "ok" | "error" | "not_done" | "unknown";

/** A TRAIL entry that was written for a call. */
export interface EntryLink {
  entry_id: string;
  /** Of the line, without its newline. */
  digest: Hash;
  server: string;
}

/** A SHA-256 digest, spelled `sha256:` and 64 lower-case hex digits. */
export type Hash = string;

/** Where in its run the record was written. */
export interface Recorded {
  run_seq: number;
}

export interface Decided {
  decision: Decision;
  decision_id: string;
  rule_ids: Array<string>;
  reason?: string | null;
  run_seq: number;
}

export interface ApprovalStatus {
  approval_id: string;
  state: ApprovalState;
  expires_at?: string | null;
  /** The approver's words. */
  reason?: string | null;
  self_approved?: boolean | null;
}

export interface Consumed {
  ok: boolean;
  rule_ids: Array<string>;
  approval_id?: string | null;
  reason?: string | null;
}

export interface ModelEvent {
  provider: string;
  model: string;
  phase: Phase;
  /** The same for a request and its response. */
  exchange_id?: string | null;
  streamed?: boolean;
  stop_reason?: string | null;
  error?: string | null;
  usage?: Usage | null;
  tool_uses?: Array<AskedCall>;
  tool_results_sent?: Array<string>;
  content_digest?: Hash | null;
  /** For the content store. */
  body?: unknown;
  status?: number | null;
  duration_ms?: number | null;
  first_byte_ms?: number | null;
  facts?: ModelFacts | null;
  trace_id?: string | null;
  artifacts?: Record<string, string>;
}

export type Phase = "request" | "response";

export interface Usage {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_tokens?: number | null;
  cache_write_tokens?: number | null;
  reasoning_tokens?: number | null;
}

export interface AskedCall {
  id: string;
  name: string;
  executed_by: Executor;
  args_source?: ArgsSource | null;
  args_digest?: Hash | null;
  args_unparseable?: boolean;
  id_synthetic?: boolean;
}

export type Executor = "client" | "provider";

export interface ModelFacts {
  /** As OpenTelemetry names it: `chat`, `embeddings` and so on. */
  operation?: string | null;
  response_id?: string | null;
  cost_usd?: number | null;
  /** The exchange broke off, so its usage is partial or unknown. */
  aborted?: boolean;
}

export interface ModelRecorded {
  run_seq: number;
  /** Why the request must not be sent: the run is halted. */
  refused?: string | null;
}

export interface RecordEval {
  /** A run id, or the start of one. */
  run: string;
  scenario: string;
  passed: boolean;
  score?: number | null;
}

export interface EvalRecorded {
  eval_id: string;
  run_id: string;
}

export interface RecordRollout {
  release: string;
  decision: RolloutDecision;
  artifacts?: Record<string, string>;
  /** Ids of runs and evals, or the start of each. */
  based_on: Array<string>;
  reason?: string | null;
}

export type RolloutDecision = "promote" | "hold" | "rollback";

export interface RolloutRecorded {
  rollout_id: string;
  /** The runs that it rests on, directly or through an eval. */
  runs: Array<string>;
}

export interface BatchStatus {
  run_id: string;
  status: Status;
  selected: number;
  completed: Array<string>;
  reused: Array<string>;
  failed: Array<FailedItem>;
  waived: Array<WaivedItem>;
  pending: Array<string>;
  bindings: Record<string, string>;
  resumes?: string | null;
  resumed_by?: string | null;
}

export type Status = "open" | "complete" | "partial" | "failed" | "skipped";

export interface FailedItem {
  item: string;
  class: FailureClass;
  detail?: string | null;
  /** It was in flight and never reported, so it may have acted. */
  interrupted?: boolean;
}

export type FailureClass = "provider" | "timeout" | "cancelled" | "configuration" | "input" | "budget" | "panic" | "unknown";

export interface WaivedItem {
  item: string;
  reason: string;
}

export interface Tally {
  status: Status;
  selected: number;
  completed: number;
  reused: number;
  failed: number;
  waived: number;
  pending: number;
}
