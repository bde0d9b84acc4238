//! The fields of every event of format v2, including the types that our signer never writes.
//!
//! Where the verifier does not check what a record means, the bundle is UNVERIFIABLE whatever the record
//! holds, so its shape is left open here.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Misfit;
use super::Shape::{self, Any, Boolean, Integer, List, Literal, Number, OneOf, Text};
use super::spellings::*;
use crate::json::Json;

/// Event types, each with the members of its `data`.
macro_rules! types {
    ($($($name:literal)+ => $members:tt)*) => { vec![$($(($name, object! $members)),+),*] };
}

type Types = Vec<(&'static str, Shape)>;

static ENVELOPE: LazyLock<Shape> = LazyLock::new(envelope);

static DATA: LazyLock<HashMap<&str, Shape>> = LazyLock::new(|| {
    let groups = [log(), runs(), calls(), approvals(), models(), containment(), observers(), first_format()];
    groups.into_iter().flatten().collect()
});

const SCHEME: Shape = OneOf("uid harness token k8s_sa mtls oidc");
const ARGS_SOURCE: Shape = OneOf("raw parsed coerced");
const LAYER: Shape = OneOf("L1 L2 L3 L4 L5 L6");
const HOST: Shape = Text(1, 253);

pub(crate) fn check_event(event: Json<'_>) -> Result<(), Misfit> {
    ENVELOPE.check(event)?;
    if let Some((name, _)) = event.get("ext").members().find(|(name, _)| !is_ext_name(name)) {
        return Err(Misfit::new("is not a valid name").inside(name).inside("ext"));
    }
    let data = DATA.get(event.get("type").text()).ok_or_else(|| Misfit::new("is not a known type").inside("type"))?;
    data.check(event.get("data")).map_err(|misfit| misfit.inside("data"))
}

fn envelope() -> Shape {
    object! {
        schema_version: OneOf("tracekit.event.v2"), id: HEX_32, type: LABEL, data: Any, ts: TIME,
        log_id: HEX_32, seq: COUNT, prev_hash: HASH, tenant: ID, run_id: RUN_ID, run_seq: COUNT, run_prev_hash: HASH,
        source: OneOf("sdk proxy hook signer gateway transcript migrated import"),
        agent_id: RUN_ID, parent_id: text(200).or_null(), ext?: object! { ; ..Any },
        request_id?: ID, stream?: ID, client_seq?: COUNT, tool_call_id?: ID, attempt?: COUNT, step?: COUNT,
        args_commitment?: COMMITMENT, args_source?: ARGS_SOURCE, engine?: ENGINE,
        tenant_attested?: Boolean, principal?: NAME, principal_attested?: Boolean,
        tier?: OneOf("T1 T2 T3"), capture_layer?: LAYER, span_id?: HEX_16, ts_signed?: TIME,
        transcript?: object! {
            path: TEXT, length: COUNT, hash: COMMITMENT, missing?: Boolean,
            prefix_length?: COUNT.or_null(), prefix_hash?: COMMITMENT.or_null()
        }
    }
}

fn log() -> Types {
    let gap_kinds = OneOf(
        "approval_expired args_coerced class_mismatch client_counter_gap clock_skew concurrent_run constraint_refused
        decided_not_completed decision_flip decision_mismatch degraded_unanchored effect_outside_run
        executed_against_policy format_upgrade held_call_unresolved identity_refused key_retired key_revoked
        late_activity log_closed observer_lost policy_timeout quota_refused reask_after_reject reconcile.args_mismatch
        reconcile.fabricated reconcile.hook_missing reconcile.result_without_call reconcile.unexplained_effect
        result_unchecked retry_conflict rollback run_abandoned signer_unavailable state_tamper tailer_lost
        tailer_redelegated witness_failed witness_late",
    );
    types! {
        "signer.epoch" => {
            keys: object! { kid: HASH, alg: OneOf("ed25519"), spki: TEXT, cert?: Any }.up_to(16),
            bridge?: object! { v1_kid: V1_KID, v1_last_seq: COUNT, v1_head: HEX_64 }
        }
        "key.retire" => { kid: HASH, last_seq: COUNT }
        "log.closed" => { final_seq: COUNT }
        "capture.gap" => {
            reason: TEXT, kind?: gap_kinds, tenant_level?: Boolean, run_id?: ID, tool_use_id?: TEXT.or_null(),
            from_ts?: TEXT.or_null(), to_ts?: TEXT.or_null(), missed_events?: INTEGER.or_null(), sensor?: sensor()
        }
        "trace.tamper" => {
            path: TEXT, kind?: OneOf("deleted truncated edited prefix_unverifiable rollback"), tenant_level?: Boolean,
            before: object! { hash?: HASH, length?: INTEGER; ..Any },
            after: object! { hash?: TEXT.or_null(), length?: INTEGER.or_null(); ..Any }
        }
        "refusal.summary" => { code: LABEL, count: POSITIVE, from_ts: TIME, to_ts: TIME, identity?: NAME }
        "content.accessed" => { principal: NAME, run_id: text(128), seqs: COUNT.up_to(1000), purpose: text(512) }
        "content.erased" => { run_id: text(128), reason: REASON, by: NAME }
        "ext" => { name: EXT_NAME; ..Any }
    }
}

fn runs() -> Types {
    let gate = || OneOf("enforced open");
    let class =
        || object! { status: OneOf("enforced observed reported none"), layers: text(32).up_to(8), asserted?: TRUE };
    types! {
        "run.registered" => {
            agent: object! { name: Text(1, 128), version?: LABEL },
            identity: object! { scheme: SCHEME, subject: NAME, attested: Boolean, person?: NAME },
            signer_isolation?: OneOf("same-user separate-user remote unknown"),
            fail_modes?: object! { ; ..OneOf("open closed") },
            parent_run?: ID, session?: ID, analyzes?: ID, replay_of?: ID, investigation?: ID, fidelity?: OneOf("none"),
            harness?: object! { name: LABEL, exe: TEXT, pid: POSITIVE, start_time: INTEGER.or_null(), attested: TRUE },
            posture?: object! { network: gate(), tool_calls: gate(), gateway_mandatory: Boolean, attested: FALSE }
        }
        "run.child" => { run_id: ID }
        "run.closing" => { reason: OneOf("close_run idle_timeout quarantine") }
        "run.final" => {
            head_run_seq: COUNT, head_hash: HASH, provider_executed?: POSITIVE, paired_by_args?: POSITIVE,
            coverage?: object! {
                layers: LAYER.up_to(6), reconciled: COUNT,
                unreconciled: object! {
                    args_mismatch?: POSITIVE, args_unparseable?: POSITIVE, fabricated?: POSITIVE, hook_missing?: POSITIVE,
                    result_mismatch?: POSITIVE, result_without_call?: POSITIVE, unexplained_effect?: POSITIVE
                }
            },
            matrix?: object! {
                model_calls: class(), tool_calls: class(), network: class(), processes: class(), services: class()
            }
        }
        "review" => { reviewer: TEXT, verdict: object! { ; ..Any }; ..Any }
        "why.finding" => { ; ..Any }
    }
}

fn calls() -> Types {
    let provenance = object! {
        field: NAME, kind: OneOf("email url host path digits string"),
        source: object! { run_seq: COUNT, tool?: NAME, tool_call_id?: ID }
    };
    let detection = object! {
        state: OneOf("complete unavailable"), rule_ids?: NAME.up_to(1024),
        sequences: object! { id: NAME, step: POSITIVE }.up_to(1024),
        limits: object! { id: NAME, count: INTEGER, window_start: TIME }.up_to(1024),
        sums?: object! { ; ..List(2, 2, Box::new(INTEGER.or(text(16)))) }
    };
    types! {
        "policy.decision" => {
            tool_use_id: TEXT, decision: OneOf("allow deny flag ask"), rule_ids: TEXT.up_to(1024), tool?: NAME,
            decision_id?: ID, args_commitment?: COMMITMENT, policy_hash?: HASH, engine?: LABEL, nonce?: HEX_32,
            expires_at?: TIME, reasons?: TEXT.up_to(1024), policy_version?: TEXT, nondeterministic?: Boolean,
            incident_id?: ID, via?: NAME, caller?: NAME, detect?: detection, provenance?: provenance.up_to(16),
            provenance_state?: OneOf("complete partial truncated unavailable timeout"), provenance_reason?: NAME
        }
        "tool.result" => {
            tool_use_id: TEXT, ok: Boolean, output: content(), decision_id?: ID, salt_id?: ID,
            redaction?: redaction(), duration_ms?: INTEGER.or_null(), via?: NAME
        }
        "input.observed" => {
            source: NAME, trust: OneOf("trusted untrusted"), output: content(), redaction: redaction(), salt_id: ID, via?: NAME
        }
        "state.write" => { store: NAME, key: NAME, digest: COMMITMENT, prev_digest?: COMMITMENT.or_null(), salt_id?: ID }
        "policy.external" => {
            system: Text(1, 64), tool_use_id: ID, tool: Text(1, 256), decision: OneOf("allow deny ask"),
            rule_ids: rule_ids(), reason?: TEXT, signature: OneOf("verified unverified"), salt_id: ID,
            record: object! { hash: COMMITMENT, size: COUNT },
            identity: object! { scheme: SCHEME, subject: NAME, attested: Boolean }
        }
        "constraint.added" => {
            kind: OneOf("keep_away only_change read_only no_push no_network"), object_commitment?: COMMITMENT, salt_id?: ID
        }
    }
}

fn approvals() -> Types {
    let identity = || object! { scheme: text(32), subject: NAME, attested: Boolean, person?: NAME };
    let model = || object! { attested: FALSE, model?: text(128), version?: LABEL, prompt_hash?: HASH };
    types! {
        "approval.request" => {
            approval_id: ID, decision_id: ID, policy_hash: HASH, rule_ids: rule_ids(), expires_at: TIME,
            requester: NAME, requester_person?: NAME, binding_digest: HASH, salt_id?: ID,
            binding: object! {
                v: Literal("1"), approval_id: ID, tenant: ID, run_id: ID, tool_call_id: ID, attempt: COUNT, tool: NAME,
                args_commitment: COMMITMENT, args_source: ARGS_SOURCE, policy_hash: HASH, nonce: HEX_32, expires_at: TIME
            },
            incident_id?: ID, executor?: OneOf("t1 t2"), via?: NAME, passkey?: TRUE,
            agent?: object! {
                eligible: Boolean, reason: REASON, rules: rule_ids(), conditions_hash: HASH, args_key: COMMITMENT
            }
        }
        "approval" => {
            tool_use_id: TEXT, decision: OneOf("approve reject timeout self_approval_refused"), approver: TEXT,
            channel: TEXT, approval_id?: ID, reason?: REASON, approver_identity?: identity(), person?: TEXT,
            self_approved?: Boolean, break_glass?: Boolean, incident_id?: ID, via?: identity(), groups?: LABEL.up_to(32),
            approver_uid?: INTEGER.or_null(), wait_ms?: INTEGER.or_null(), same_user?: Boolean.or_null(),
            passkey?: object! { credential_id: TEXT, user_verified: TRUE },
            approver_kind?: OneOf("agent"), asserted?: model(), spent?: object! { ; ..INTEGER },
            not_before?: TIME, consume_by?: TIME
        }
        "approval.consumed" => { approval_id: ID }
        "approval.expired" => { approval_id: ID, reason?: OneOf("ttl run_final consume_window hold quarantine") }
        "approval.abandoned" => { approval_id: ID, reason?: REASON }
        "approval.refused" => { tool_use_id: ID, rule_ids: rule_ids(), reason: REASON, approval_id?: ID }
        "approval.binding_mismatch" => {
            approval_id: ID, tool_use_id: ID, approved_commitment: COMMITMENT, args_commitment: COMMITMENT,
            decision_id?: ID, salt_id?: ID
        }
        "approval.escalated" => { approval_id: ID, by: OneOf("agent signer"), reason?: REASON, approver_identity?: identity() }
        "approval.revoked" => { approval_id: ID, by: NAME, reason?: REASON }
        "approval.suggested" => {
            approval_id: ID, tool_use_id: ID, decision: OneOf("approve reject escalate"), reason?: REASON, channel: LABEL,
            approver: NAME, approver_identity: identity(), approver_kind: OneOf("agent"), asserted?: model()
        }
        "approval.agents" => { enabled: Boolean, by: NAME, reason?: REASON }
    }
}

fn models() -> Types {
    let tool_use = object! {
        id: TEXT, name: TEXT, executed_by?: OneOf("client provider"), args_commitment?: COMMITMENT,
        args_source?: ARGS_SOURCE, args_unparseable?: TRUE, id_synthetic?: TRUE
    };
    let usage = object! {
        input_tokens: COUNT, output_tokens: COUNT, reasoning_tokens?: COUNT.or_null(),
        cache_read_tokens?: COUNT.or_null(), cache_write_tokens?: COUNT.or_null()
    };
    types! {
        "model.exchange" => {
            exchange_id: TEXT, phase: OneOf("request response"), streamed: Boolean, model?: TEXT.or_null(), upstream?: TEXT,
            request?: content(), response?: content(), content_digest?: COMMITMENT, salt_id?: ID,
            status?: INTEGER.or_null(), stop_reason?: TEXT.or_null(), error?: TEXT.or_null(), usage?: usage,
            tool_uses?: tool_use.up_to(1024), tool_results_sent?: TEXT.up_to(1024), said_only?: TRUE,
            duration_ms?: INTEGER.or_null(), first_byte_ms?: INTEGER.or_null(),
            added_latency_ms?: Number(f64::MIN, f64::MAX).or_null(), attribution?: OneOf("metadata tool_use_id none")
        }
    }
}

fn containment() -> Types {
    let trigger = || {
        OneOf(
            "operator sequence limit denied_calls provenance class_mismatch executed_against_policy refusal_burst tamper
            detector_unavailable unexplained_effect",
        )
    };
    let scope = || object! { kind: OneOf("run session owner principal"), id: NAME };
    let cites = || object! { run_id: RUN_ID, run_seq: COUNT }.up_to(64);
    let in_flight = || object! { run_id: RUN_ID, tool_call_id: ID, decision_id: ID }.up_to(1024);
    types! {
        "run.held" "run.quarantined" => {
            incident_id: ID, scope: scope(), by: NAME, reason: REASON, in_flight?: in_flight(),
            inherited?: TRUE, inherit_until?: TIME
        }
        "run.resumed" => { incident_id: ID, by: NAME, person: NAME, held_by: ID.up_to(1024), reason?: REASON, break_glass?: TRUE }
        "incident.opened" => {
            incident_id: ID, trigger: trigger(), scope: scope(), rule_ids: NAME.up_to(1024), cites: cites(),
            mode: OneOf("shadow enforce"), actions: OneOf("notify hold quarantine").up_to(3),
            would: OneOf("notify hold quarantine suspend").up_to(4), reason?: REASON, in_flight?: in_flight()
        }
        "incident.updated" => { incident_id: ID, cites: cites() }
        "incident.capped" => { cap: OneOf("run tenant"), max: POSITIVE, trigger: trigger(), reason: text(512) }
        "incident.resolved" => {
            incident_id: ID, by: NAME, person: NAME, reason?: REASON, break_glass?: TRUE, resumed?: text(200).up_to(4096)
        }
        "incident.response" => { enabled: Boolean, by: NAME, reason?: REASON }
        "identity.suspension" => { identity: NAME, state: OneOf("suspended enforced lifted"), by: NAME, reason?: REASON }
    }
}

fn observers() -> Types {
    let attribution = || OneOf("token identity");
    let word = || Integer(0, u32::MAX.into());
    let traffic = object! {
        observer: NAME, kind: OneOf("net"), host: HOST, port: Integer(1, 65535), connections: COUNT, bytes_in: COUNT,
        bytes_out: COUNT, first_ts: TIME, last_ts: TIME, attribution: attribution(), explained_by?: OneOf("call explains")
    };
    let process = object! {
        observer: NAME, sensor: sensor(), kind: OneOf("exec exit connect file"), ts: TIME, attribution: attribution(),
        pid: word(), binary: Text(1, 4096), exec_id?: Text(1, 256), parent_exec_id?: Text(1, 256), tool_call_id?: ID,
        args_commitment?: COMMITMENT, salt_id?: ID, status?: word(), signal?: text(32), path?: Text(1, 4096),
        host?: HOST, port?: Integer(0, 65535), denied?: TRUE
    };
    let mut all = types! {
        "reconcile.args_mismatch" "reconcile.args_unparseable" "reconcile.fabricated" "reconcile.hook_missing"
        "reconcile.result_mismatch" "reconcile.result_without_call" => { layers: LAYER.up_to(6), detail?: REASON }
        "reconcile.unexplained_effect" => {
            layers: LAYER.up_to(6), detail?: REASON, observer: NAME, kind: OneOf("net"), host: HOST, port?: Integer(1, 65535)
        }
    };
    all.push(("effect.observed", traffic.or(process)));
    all
}

/// The types of format v1, which imported and migrated runs still hold.
fn first_format() -> Types {
    let maybe = || TEXT.or_null();
    types! {
        "run.start" => {
            agent: object! { name: TEXT, version?: maybe(); ..Any }, policy: object! { version: TEXT, hash: HASH },
            host: TEXT, os_user: TEXT, os_user_attested?: Boolean, model?: maybe(), repo?: maybe(), commit?: maybe(),
            cwd?: maybe(), fail_mode: OneOf("open closed"), sandbox: OneOf("none unknown self-reported-active"),
            capture_sources: OneOf("hook proxy transcript sdk").up_to(1024), content_capture: OneOf("hashed full"),
            reasoning_capture?: Boolean, signer_isolation: OneOf("separate-user same-user"),
            harness?: object! { name: TEXT, exe: TEXT, pid: INTEGER, start_time?: INTEGER.or_null(), attested: Boolean }
        }
        "run.end" => { reason: TEXT }
        "tool.call" => { tool_use_id: TEXT, name: TEXT, input: object! { ; ..content() }, salt_id?: ID }
        "user.prompt" => { content: content() }
        "model.message" => { kind: OneOf("text thinking thinking_withheld"), content: content(), message_id?: maybe() }
        "checkpoint" => { head_seq: INTEGER, head_hash: HEX_64, kid: TEXT, witnesses: TEXT.up_to(1024) }
        "error" => { message: TEXT; ..Any }
    }
}

fn content() -> Shape {
    object! { hash: COMMITMENT, size: COUNT, redacted: Boolean }.or(object! { value: Any, redacted: Boolean })
}

fn redaction() -> Shape {
    object! {
        rules: LABEL.up_to(64), count: COUNT, client_claimed: Boolean, client_redaction_incomplete?: TRUE,
        client?: object! { rules?: rule_ids(), count?: COUNT }
    }
}

fn rule_ids() -> Shape {
    LABEL.up_to(32)
}

fn sensor() -> Shape {
    OneOf("tetragon falco openshell")
}
