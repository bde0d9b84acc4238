//! The two signed records of an exchange: its request and its answer.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use hyper::http::response::Parts;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{ModelFacts, Phase};
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::ModelEvent;
use sealtrail_protocol::new_id;
use sealtrail_text::redact;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Gateway;
use super::access::Secrets;
use super::api::{Answer, Api, Call, KeptCall, Prompt, Reader, clip};
use super::encoding::{Decoder, Encoding};
use super::provider::Provider;
use super::refusal::{Break, Refusal};
use super::relay::LARGEST_REQUEST;
use super::runs::{Claim, Target};

/// The format's limit. Further calls go into further records.
const MOST_CALLS_A_RECORD: usize = 128;
const UNKNOWN_MODEL: &str = "unknown";

/// A request that was admitted.
pub struct Arrival {
    pub provider: Provider,
    pub api: Option<Api>,
    pub operation: String,
    pub claim: Claim,
    pub secrets: Secrets,
    pub encoding: Encoding,
    /// Empty unless the API is understood.
    pub body: Bytes,
}

/// Its request is on the record, so it may be sent.
pub struct Exchange {
    api: Option<Api>,
    target: Arc<Target>,
    run: RunKey,
    secrets: Secrets,
    /// What both records say, and what is known of the answer so far.
    event: Box<ModelEvent>,
    sent_at: Instant,
}

pub enum Outcome {
    Unanswered(Break),
    Answered(Box<Reader>, Option<Break>),
}

/// What the content store keeps of a request: not its history, which earlier records have.
#[derive(Serialize)]
struct KeptRequest<'a> {
    digest: Hash,
    bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_message: Option<&'a str>,
}

#[derive(Serialize)]
struct KeptAnswer<'a> {
    tool_calls: Vec<KeptCall>,
    text: &'a str,
    digest: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl Exchange {
    pub fn open(gateway: &Gateway, arrival: Arrival) -> Result<Self, Refusal> {
        let (prompt, Arrival { provider, api, operation, claim, secrets, body, .. }) = (arrival.prompt(), arrival);
        let operation = clip(&redact(&secrets.remove_from(operation)).text, 256);
        let common = ModelEvent {
            provider: provider.name().to_owned(),
            model: clip(prompt.model.as_deref().unwrap_or(UNKNOWN_MODEL), 128),
            exchange_id: Some(new_id("ex")),
            streamed: prompt.streamed,
            trace_id: claim.trace_id.clone(),
            facts: Some(ModelFacts { operation: Some(operation), ..ModelFacts::default() }),
            ..ModelEvent::default()
        };
        let target = gateway.runs.target(claim)?;
        let kept =
            KeptRequest { digest: Hash::of(&body), bytes: body.len(), last_message: prompt.last_message.as_deref() };
        let (run, recorded) = target.record(&ModelEvent {
            phase: Phase::Request,
            body: api.and_then(|_| without_secrets(&kept, &secrets)),
            artifacts: prompt.artifacts.map(|sent| target.versions(sent)).unwrap_or_default(),
            tool_results_sent: prompt.results_sent,
            ..common.clone()
        })?;
        let mut exchange = Self { api, target, run, secrets, event: Box::new(common), sent_at: Instant::now() };
        let Some(reason) = recorded.refused else { return Ok(exchange) };
        let refusal = Refusal::Halted(reason);
        exchange.event.error = Some(clip(&refusal.to_string(), 1024));
        exchange.record(gateway, &exchange.event);
        Err(refusal)
    }

    pub fn reader(&mut self, head: &Parts) -> Reader {
        let reader = Reader::new(self.api, head, self.event.streamed);
        self.event.status = Some(head.status.as_u16());
        self.event.streamed |= reader.is_stream();
        reader
    }

    pub fn note_chunk(&mut self) {
        self.event.first_byte_ms = self.event.first_byte_ms.or_else(|| Some(self.elapsed_ms()));
    }

    /// Records the answer. A failure here never changes what the client gets.
    pub fn close(mut self, gateway: &Gateway, outcome: Outcome) {
        self.event.duration_ms = Some(self.elapsed_ms());
        let (answer, cause) = match outcome {
            Outcome::Unanswered(cause) => (Answer::default(), Some(cause)),
            Outcome::Answered(reader, cause) => (reader.finish(), cause),
        };
        self.describe(gateway, &answer, cause);
        let mut groups = answer.calls.chunks(MOST_CALLS_A_RECORD);
        self.record(gateway, &self.with_calls(&answer, groups.next().unwrap_or_default()));
        // Tokens and money are counted once.
        self.event.usage = None;
        self.event.facts.get_or_insert_default().cost_usd = None;
        groups.for_each(|calls| self.record(gateway, &self.with_calls(&answer, calls)));
    }

    fn describe(&mut self, gateway: &Gateway, answer: &Answer, cause: Option<Break>) {
        let in_clear = |text: &String, longest| clip(&self.secrets.remove_from(text.clone()), longest);
        let event = &mut *self.event;
        let facts = event.facts.get_or_insert_default();
        facts.aborted = cause.is_some() || answer.is_cut_short;
        facts.response_id = answer.id.as_ref().map(|id| in_clear(id, 256));
        // Providers answer with a dated name for the one that was asked for. Either may be in the table.
        let cost = |model: &String| gateway.prices.cost(model, answer.usage.filter(|_| !facts.aborted)?);
        let asked =
            Some(&event.model).filter(|asked| answer.model.as_ref().is_none_or(|name| name.starts_with(*asked)));
        facts.cost_usd = answer.model.iter().chain(asked).find_map(cost);
        if let Some(model) = &answer.model {
            event.model = in_clear(model, 128);
        }
        // A stream's first event may count no output yet, and that is not what it came to.
        event.usage = answer.usage.filter(|usage| !facts.aborted || usage.output_tokens > 0);
        event.stop_reason = answer.stop_reason.as_ref().map(|reason| in_clear(reason, 100));
        event.error =
            cause.map(|cause| cause.to_string()).or(answer.problem.clone()).map(|error| in_clear(&error, 1024));
    }

    fn with_calls(&self, answer: &Answer, calls: &[Call]) -> ModelEvent {
        let is_whole = !self.event.facts.as_ref().is_some_and(|facts| facts.aborted);
        let (tool_uses, tool_calls) = calls.iter().map(|call| call.assemble(is_whole)).unzip();
        let error = answer.error_message.as_deref();
        let kept = KeptAnswer { tool_calls, text: &answer.text, digest: answer.digest, error };
        ModelEvent { tool_uses, body: without_secrets(&kept, &self.secrets), ..(*self.event).clone() }
    }

    fn record(&self, gateway: &Gateway, event: &ModelEvent) {
        if let Err(error) = self.target.record_in(Some(&self.run), event) {
            (gateway.warn)(format!("an answer in the run `{}` was relayed but not recorded: {error}", self.run.run_id));
        }
    }

    fn elapsed_ms(&self) -> u64 {
        self.sent_at.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }
}

impl Arrival {
    /// A request that cannot be read is still recorded and sent: the provider judges it.
    fn prompt(&self) -> Prompt {
        let read = |api| match self.encoding {
            Encoding::Identity => Prompt::read(api, &self.body),
            encoding => Prompt::read(api, &Decoder::new(encoding, LARGEST_REQUEST).decode(&self.body).ok()?),
        };
        self.api.and_then(read).unwrap_or_default()
    }
}

fn without_secrets(kept: &impl Serialize, secrets: &Secrets) -> Option<Box<RawValue>> {
    RawValue::from_string(secrets.remove_from(serde_json::to_string(kept).ok()?)).ok()
}
