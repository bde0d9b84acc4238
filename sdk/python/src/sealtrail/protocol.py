"""The signer's messages. `cargo xtask types` writes this file from the Rust types."""

# fmt: off
# ruff: noqa
from typing import Any, Literal, NotRequired, TypedDict

RegisterRun = TypedDict("RegisterRun", {
    "agent": "Agent",
    "run_id": NotRequired["str | None"],
    "tenant": NotRequired["str | None"],
    "principal": NotRequired["str | None"],
    "source": NotRequired["Source | None"],
    "analyzes": NotRequired["str | None"],
    "parent": NotRequired["RunKey | None"],
    "continues": NotRequired["RunKey | None"],
    "conversation": NotRequired["str | None"],
    "only_find": NotRequired["bool"],
    "trace_id": NotRequired["str | None"],
    "artifacts": NotRequired["dict[str, str]"],
    "batch_item": NotRequired["BatchItem | None"],
})
Agent = TypedDict("Agent", {
    "name": "str",
    "version": NotRequired["str | None"],
})
Source = Literal["sdk", "hook", "proxy", "gateway", "signer", "transcript", "migrated", "import"]
RunKey = TypedDict("RunKey", {
    "run_id": "str",
    "run_token": "str",
})
BatchItem = TypedDict("BatchItem", {
    "run_id": "str",
    "item": "str",
})
Registered = TypedDict("Registered", {
    "run_id": "str",
    "run_token": "str",
    "tenant": "str",
    "tenant_attested": "bool",
    "principal": NotRequired["str | None"],
    "principal_attested": "bool",
    "fail_modes": "dict[str, FailMode]",
})
FailMode = Literal["open", "closed"]
Gate = TypedDict("Gate", {
    "tool_call_id": "str",
    "attempt": NotRequired["int"],
    "tool": "str",
    "args": "Any",
    "args_source": NotRequired["ArgsSource"],
    "tool_class_hint": NotRequired["str | None"],
    "cwd": NotRequired["str | None"],
    "home": NotRequired["str | None"],
    "project": NotRequired["str | None"],
    "trace_id": NotRequired["str | None"],
    "content_id": NotRequired["str | None"],
    "artifacts": NotRequired["dict[str, str]"],
    "once": NotRequired["Once | None"],
    "approval_id": NotRequired["str | None"],
    "reason": NotRequired["str | None"],
})
ArgsSource = Literal["parsed", "coerced", "raw"]
Once = TypedDict("Once", {
    "key": "str",
    "same_args": NotRequired["bool"],
    "window_secs": NotRequired["int | None"],
    "done_elsewhere": NotRequired["bool"],
    "twin": NotRequired["str | None"],
})
Ruling = TypedDict("Ruling", {
    "decision": "Decision",
    "decision_id": "str",
    "tool_call_id": "str",
    "rule_ids": "list[str]",
    "reason": NotRequired["str | None"],
    "remedy": NotRequired["str | None"],
    "findings": NotRequired["list[str]"],
    "approval": NotRequired["ApprovalOutcome | None"],
    "earlier": NotRequired["EarlierEffect | None"],
    "run_seq": "int",
})
Decision = Literal["allow", "ask", "deny", "flag"]
ApprovalOutcome = TypedDict("ApprovalOutcome", {
    "approval_id": "str",
    "state": "ApprovalState",
    "approver": NotRequired["str | None"],
})
ApprovalState = Literal["requested", "approved", "rejected", "expired", "consumed", "cancelled"]
EarlierEffect = TypedDict("EarlierEffect", {
    "state": "EffectState",
    "run_id": "str",
    "at": "str",
    "result": NotRequired["Any"],
})
EffectState = Literal["done", "unknown", "free"]
Settle = TypedDict("Settle", {
    "outcome": "Outcome",
    "decision_id": NotRequired["str | None"],
    "tool_call_id": NotRequired["str | None"],
    "tool": NotRequired["str | None"],
    "args": NotRequired["Any"],
    "result": NotRequired["Any"],
    "duration_ms": NotRequired["int | None"],
    "entries": NotRequired["list[EntryLink]"],
})
Outcome = Literal["ok", "error", "not_done", "unknown"]
EntryLink = TypedDict("EntryLink", {
    "entry_id": "str",
    "digest": "Hash",
    "server": "str",
})
Hash = str
Recorded = TypedDict("Recorded", {
    "run_seq": "int",
})
Decided = TypedDict("Decided", {
    "decision": "Decision",
    "decision_id": "str",
    "rule_ids": "list[str]",
    "reason": NotRequired["str | None"],
    "run_seq": "int",
})
ApprovalStatus = TypedDict("ApprovalStatus", {
    "approval_id": "str",
    "state": "ApprovalState",
    "expires_at": NotRequired["str | None"],
    "reason": NotRequired["str | None"],
    "self_approved": NotRequired["bool | None"],
})
Consumed = TypedDict("Consumed", {
    "ok": "bool",
    "rule_ids": "list[str]",
    "approval_id": NotRequired["str | None"],
    "reason": NotRequired["str | None"],
})
ModelEvent = TypedDict("ModelEvent", {
    "provider": "str",
    "model": "str",
    "phase": "Phase",
    "exchange_id": NotRequired["str | None"],
    "streamed": NotRequired["bool"],
    "stop_reason": NotRequired["str | None"],
    "error": NotRequired["str | None"],
    "usage": NotRequired["Usage | None"],
    "tool_uses": NotRequired["list[AskedCall]"],
    "tool_results_sent": NotRequired["list[str]"],
    "content_digest": NotRequired["Hash | None"],
    "body": NotRequired["Any"],
    "status": NotRequired["int | None"],
    "duration_ms": NotRequired["int | None"],
    "first_byte_ms": NotRequired["int | None"],
    "facts": NotRequired["ModelFacts | None"],
    "trace_id": NotRequired["str | None"],
    "artifacts": NotRequired["dict[str, str]"],
})
Phase = Literal["request", "response"]
Usage = TypedDict("Usage", {
    "input_tokens": NotRequired["int"],
    "output_tokens": NotRequired["int"],
    "cache_read_tokens": NotRequired["int | None"],
    "cache_write_tokens": NotRequired["int | None"],
    "reasoning_tokens": NotRequired["int | None"],
})
AskedCall = TypedDict("AskedCall", {
    "id": "str",
    "name": "str",
    "executed_by": "Executor",
    "args_source": NotRequired["ArgsSource | None"],
    "args_digest": NotRequired["Hash | None"],
    "args_unparseable": NotRequired["bool"],
    "id_synthetic": NotRequired["bool"],
})
Executor = Literal["client", "provider"]
ModelFacts = TypedDict("ModelFacts", {
    "operation": NotRequired["str | None"],
    "response_id": NotRequired["str | None"],
    "cost_usd": NotRequired["float | None"],
    "aborted": NotRequired["bool"],
})
ModelRecorded = TypedDict("ModelRecorded", {
    "run_seq": "int",
    "refused": NotRequired["str | None"],
})
RecordEval = TypedDict("RecordEval", {
    "run": "str",
    "scenario": "str",
    "passed": "bool",
    "score": NotRequired["float | None"],
})
EvalRecorded = TypedDict("EvalRecorded", {
    "eval_id": "str",
    "run_id": "str",
})
RecordRollout = TypedDict("RecordRollout", {
    "release": "str",
    "decision": "RolloutDecision",
    "artifacts": NotRequired["dict[str, str]"],
    "based_on": "list[str]",
    "reason": NotRequired["str | None"],
})
RolloutDecision = Literal["promote", "hold", "rollback"]
RolloutRecorded = TypedDict("RolloutRecorded", {
    "rollout_id": "str",
    "runs": "list[str]",
})
BatchStatus = TypedDict("BatchStatus", {
    "run_id": "str",
    "status": "Status",
    "selected": "int",
    "completed": "list[str]",
    "reused": "list[str]",
    "failed": "list[FailedItem]",
    "waived": "list[WaivedItem]",
    "pending": "list[str]",
    "bindings": "dict[str, str]",
    "resumes": NotRequired["str | None"],
    "resumed_by": NotRequired["str | None"],
})
Status = Literal["open", "complete", "partial", "failed", "skipped"]
FailedItem = TypedDict("FailedItem", {
    "item": "str",
    "class": "FailureClass",
    "detail": NotRequired["str | None"],
    "interrupted": NotRequired["bool"],
})
FailureClass = Literal["provider", "timeout", "cancelled", "configuration", "input", "budget", "panic", "unknown"]
WaivedItem = TypedDict("WaivedItem", {
    "item": "str",
    "reason": "str",
})
Tally = TypedDict("Tally", {
    "status": "Status",
    "selected": "int",
    "completed": "int",
    "reused": "int",
    "failed": "int",
    "waived": "int",
    "pending": "int",
})
