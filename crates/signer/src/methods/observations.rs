//! What a run reports besides its tool calls: model exchanges, inputs, saved state and links.

use sealtrail_evidence::event::{
    Body, Facts, Gap, GapKind, InputObserved, ModelExchange, Note, Phase, Redaction, Retrieval, StateWrite, ToolUse,
};
use sealtrail_protocol::messages::{Link, ModelEvent, ModelRecorded, Observe, Recorded, WriteState};
use sealtrail_protocol::new_id;

use super::runs::{artifacts_in_clear, require_open};
use super::{AGENTS, Context, Method, Serve, halts, method};
use crate::Result;
use crate::access::Role;
use crate::content::{Cleaned, in_clear};
use crate::log::Draft;

pub const METHODS: &[Method] = &[method::<ModelEvent>(), method::<Observe>(), method::<WriteState>(), method::<Link>()];

impl Serve for ModelEvent {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<ModelRecorded> {
        let run = context.run()?;
        let body = self.body.map(|body| Cleaned::of(body.get()).prepare(&run.secret, &context.signer.config.content));
        // Under the salt of the call itself, so that equal commitments show that what ran is what the model asked for.
        let tool_uses = self.tool_uses.into_iter().map(|asked| ToolUse {
            args_commitment: asked.args_digest.map(|digest| run.secret.commit_args(&asked.id, 0, &digest)),
            id: asked.id,
            name: in_clear(&asked.name, 256),
            executed_by: asked.executed_by,
            args_source: asked.args_source,
            args_unparseable: asked.args_unparseable,
            id_synthetic: asked.id_synthetic,
        });
        let mut exchange = ModelExchange {
            exchange_id: self.exchange_id.unwrap_or_else(|| new_id("ex")),
            phase: self.phase,
            model: Some(in_clear(&self.model, 128)),
            streamed: self.streamed,
            upstream: Some(in_clear(&self.provider, 64)),
            status: self.status,
            duration_ms: self.duration_ms,
            first_byte_ms: self.first_byte_ms,
            stop_reason: self.stop_reason,
            error: self.error.map(|error| in_clear(&error, 1024)),
            usage: self.usage,
            tool_uses: tool_uses.collect(),
            tool_results_sent: self.tool_results_sent,
            content_digest: None,
        };
        let trace_id = self.trace_id.map(|id| in_clear(&id, 128));
        let facts =
            Facts { model: self.facts, trace_id, artifacts: artifacts_in_clear(self.artifacts), ..Facts::default() };
        let digest = body.as_ref().map(|body| body.digest).or(self.content_digest);
        context.write_in(run, move |txn, run| {
            let mut refused = None;
            if exchange.phase == Phase::Request {
                require_open(txn, run)?;
                refused = halts::reason(txn.ledger(run)?);
                exchange.error = refused.clone().or(exchange.error);
            }
            let run_seq = txn.ledger(run)?.next_seq;
            exchange.content_digest = digest.map(|digest| run.secret.commit(run_seq, &digest));
            txn.append(
                run,
                Draft::new(Body::Model(exchange)).with_facts(facts).with_content(body.and_then(|body| body.sealed)),
            )?;
            Ok(ModelRecorded { run_seq, refused })
        })
    }
}

impl Serve for Observe {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Recorded> {
        let run = context.run()?;
        let cleaned = match &self.query {
            Some(query) => {
                Cleaned::of(&format!(r#"{{"query":{},"value":{}}}"#, serde_json::Value::from(&**query), self.value))
            }
            None => Cleaned::of(self.value.get()),
        };
        let rules = cleaned.kinds.iter().map(|kind| (*kind).to_owned()).collect();
        let redaction = Redaction { rules, count: cleaned.secrets_removed, client_claimed: false };
        let input = cleaned.prepare(&run.secret, &context.signer.config.content);
        let query = self.query.map(|query| Cleaned::of_text(&query).digest());
        let documents = self.documents.iter().map(|id| in_clear(id, 512)).collect();
        let source = in_clear(&self.source, 256);
        context.write_in(run, move |txn, run| {
            require_open(txn, run)?;
            let run_seq = txn.ledger(run)?.next_seq;
            let output = input.committed(&run.secret, run_seq);
            let observed = InputObserved { source, trust: self.trust, output, redaction, salt_id: run_seq.to_string() };
            let retrieval = query.map(|query| Retrieval { query: run.secret.commit(run_seq, &query), documents });
            let draft = Draft::new(Body::Input(observed)).with_facts(Facts { retrieval, ..Facts::default() });
            txn.append(run, draft.with_content(input.sealed)).map(|run_seq| Recorded { run_seq })
        })
    }
}

impl Serve for WriteState {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Recorded> {
        let key = in_clear(&self.key, 256);
        context.write_in(context.run()?, move |txn, run| {
            if let Some((found, (run_seq, written))) =
                self.prev_digest.zip(txn.ledger(run)?.saved_state.get(&key).copied())
                && found.map(|found| run.secret.commit(run_seq, &found)) != Some(written)
            {
                txn.append(
                    run,
                    Draft::gap(Gap::new(
                        GapKind::StateTamper,
                        format!("the state under {key} is not what record {run_seq} wrote"),
                    )),
                )?;
            }
            let run_seq = txn.ledger(run)?.next_seq;
            let commit = |digest| run.secret.commit(run_seq, &digest);
            let write = StateWrite {
                store: "agent".to_owned(),
                key,
                prev_digest: self.prev_digest.flatten().map(commit),
                digest: commit(self.value_digest),
            };
            txn.append(run, Draft::new(Body::StateWrite(write))).map(|run_seq| Recorded { run_seq })
        })
    }
}

impl Serve for Link {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Recorded> {
        let facts = Facts { entries: self.entries, artifacts: artifacts_in_clear(self.artifacts), ..Facts::default() };
        let draft =
            Draft { call: self.tool_call_id.map(|call| (call, 0)), ..Draft::new(Note::Facts).with_facts(facts) };
        context.write_in(context.run()?, move |txn, run| txn.append(run, draft).map(|run_seq| Recorded { run_seq }))
    }
}
