//! The part of a decision that needs no state, done before the writer's turn: digest, policy and redaction.

use std::sync::Arc;

use sealtrail_evidence::event::{ArgsSource, CallId, Facts};
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_evidence::{Commitment, Hash, args_digest};
use sealtrail_policy::{Call, Decision, Verdict};
use sealtrail_protocol::messages::{Gate, Place, rules};
use sealtrail_text::mend_surrogates;
use serde_json::value::RawValue;

use super::effects::Claim;
use super::handover;
use super::runs::artifacts_in_clear;
use crate::Signer;
use crate::content::{Cleaned, in_clear};
use crate::log::RunInfo;
use crate::policies::Loaded;

pub struct Judged {
    pub call_id: CallId,
    pub attempt: u32,
    pub tool: String,
    pub args_source: ArgsSource,
    /// `None` if the arguments could not be read.
    pub digest: Option<Hash>,
    pub verdict: Verdict,
    pub policy: Arc<Loaded>,
    pub facts: Facts,
    /// The sealed arguments.
    pub content: Option<Vec<u8>>,
    pub claim: Option<Claim>,
    pub handover: Option<Commitment>,
}

pub fn judge(signer: &Signer, run: &RunInfo, call: Gate, mode: Mode) -> Judged {
    let policy = signer.policies.current();
    let canonical = canonical_args(&call.args, call.args_source, mode);
    let evaluated =
        canonical.as_ref().map_err(String::clone).and_then(|args| evaluate(signer, run, &policy, &call, args));
    let verdict = evaluated.unwrap_or_else(|cause| {
        denial(
            rules::ARGS_INVALID,
            &format!("The arguments are not usable JSON: {cause}."),
            "Send them again as plain JSON, with each key once.",
        )
    });
    let canonical = canonical.ok();
    let digest = canonical.as_ref().map(|args| args_digest(&call.tool, args.as_bytes()));

    let cleaned = canonical.as_deref().map_or_else(|| Cleaned::of(call.args.get()), Cleaned::of_canonical);
    let redacted_digest = (cleaned.secrets_removed > 0).then(|| args_digest(&call.tool, cleaned.json.as_bytes()));
    // An approver sees the whole call, whatever the content store's limits.
    let may_ask =
        verdict.decision == Decision::Ask || verdict.charges.iter().any(|charge| charge.decision == Decision::Ask);
    let limits = &signer.config.content;
    let most_bytes = if may_ask { Some(usize::MAX) } else { limits.keep.then_some(limits.max_item_bytes) };
    let place = Place { cwd: call.cwd, home: call.home, project: call.project };

    let facts = Facts {
        trace_id: call.trace_id.map(|id| in_clear(&id, 128)),
        content_id: call.content_id.map(|id| in_clear(&id, 4096)),
        artifacts: artifacts_in_clear(call.artifacts),
        redacted_args: redacted_digest.map(|digest| run.secret.commit_args(&call.tool_call_id, call.attempt, &digest)),
        ..Facts::default()
    };
    let keys = &signer.log.keys;
    Judged {
        content: cleaned.prepare_within(&run.secret, most_bytes, Some(place)).sealed,
        claim: call.once.zip(digest).map(|(once, digest)| Claim::new(keys, &run.tenant, once, &digest)),
        handover: canonical
            .filter(|_| may_ask || !verdict.charges.is_empty())
            .and_then(|args| handover::key(keys, run, &call.tool, &args)),
        call_id: call.tool_call_id,
        attempt: call.attempt,
        tool: in_clear(&call.tool, 256),
        args_source: call.args_source,
        digest,
        verdict,
        policy,
        facts,
    }
}

pub fn digest_of(tool: &str, args: &RawValue, source: ArgsSource, mode: Mode) -> Option<Hash> {
    canonical_args(args, source, mode).ok().map(|args| args_digest(tool, args.as_bytes()))
}

pub fn mode(lossless: bool) -> Mode {
    if lossless { Mode::Lossless } else { Mode::Strict }
}

/// A denial by one of the signer's own rules.
pub fn denial(rule: &str, reason: &str, remedy: &str) -> Verdict {
    Verdict {
        decision: Decision::Deny,
        rule_ids: vec![rule.to_owned()],
        reason: Some(reason.to_owned()),
        remedy: Some(remedy.to_owned()),
        findings: Vec::new(),
        class: "other",
        charges: Vec::new(),
    }
}

fn canonical_args(args: &RawValue, source: ArgsSource, mode: Mode) -> Result<String, String> {
    let canonical = match source {
        ArgsSource::Raw => canonicalize(
            serde_json::from_str::<String>(args.get()).map_err(|error| error.to_string())?.as_bytes(),
            mode,
        ),
        ArgsSource::Parsed | ArgsSource::Coerced => canonicalize(args.get().as_bytes(), mode),
    };
    // The code alone, since the cause goes into the signed log and a message may quote the arguments.
    String::from_utf8(canonical.map_err(|error| error.code().replace('_', " "))?).map_err(|error| error.to_string())
}

fn evaluate(signer: &Signer, run: &RunInfo, policy: &Loaded, call: &Gate, canonical: &str) -> Result<Verdict, String> {
    let policy = match policy {
        Loaded::Readable { policy, .. } => policy,
        Loaded::Broken { cause } => {
            let verdict = denial(
                rules::POLICY_UNREADABLE,
                "The policy cannot be read, so no call is allowed.",
                "Ask the user to fix the policy file.",
            );
            return Ok(Verdict { findings: vec![cause.clone()], ..verdict });
        }
    };
    let args = serde_json::from_slice(&mend_surrogates(canonical.as_bytes())).map_err(|error| error.to_string())?;
    Ok(policy.evaluate(&Call {
        tool: &call.tool,
        args: &args,
        class_hint: call.tool_class_hint.as_deref(),
        cwd: call.cwd.as_deref(),
        home: call.home.as_deref(),
        project: call.project.as_deref(),
        sealtrail_home: signer.home.root().to_str(),
        agent: &run.origin.agent,
        principal: run.origin.principal.as_deref(),
        tenant: &run.tenant,
    }))
}
