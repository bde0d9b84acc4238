//! Which run an exchange belongs to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use hyper::HeaderMap;
use parking_lot::Mutex;
use sealtrail_evidence::event::{Artifacts, Event, Source, is_id};
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::{ModelEvent, ModelRecorded, ReadOwnRun, ReadRecords, RegisterRun};
use sealtrail_protocol::{Client, ClientError, ErrorCode, Run};
use sealtrail_story::context;

use super::refusal::Refusal;

const RUN_HEADERS: [&str; 2] = ["x-sealtrail-run", "x-tracekit-run"];
/// The signer knows each conversation's run, so forgetting one costs only a request.
const MOST_REMEMBERED: usize = 4096;

/// What a request says of its run.
pub struct Claim {
    pub trace_id: Option<String>,
    client: String,
    choice: Choice,
}

pub struct Runs {
    client: Client,
    /// What the gateway's own environment says of every run.
    surroundings: RegisterRun,
    known: Mutex<HashMap<(String, Choice), Arc<Target>>>,
}

/// A run, and those that continue it.
pub struct Target {
    /// The client's own run, which is used for as long as it is open.
    given: Option<RunKey>,
    own: Run,
    /// The artifacts whose versions the client named itself.
    declared: BTreeSet<String>,
    observed: Mutex<BTreeSet<String>>,
}

#[derive(Clone, Eq, Hash, PartialEq)]
enum Choice {
    /// `RUN_ID.RUN_TOKEN`
    Key(String),
    Name(String),
    Trace(String),
    Unsaid,
}

impl Claim {
    /// Removes the run's headers, since the provider must not get its token.
    pub fn take(headers: &mut HeaderMap, client: &str) -> Result<Self, Refusal> {
        let given = RUN_HEADERS.map(|name| headers.remove(name)).into_iter().flatten().find(|value| !value.is_empty());
        let trace_id = headers.get("traceparent").and_then(|value| context::trace_id(value.to_str().ok()?));
        let choice = match given.as_ref().map(|value| value.to_str().unwrap_or_default()) {
            Some(key) if key.contains('.') => Choice::Key(key.to_owned()),
            Some(name) if is_id(name) => Choice::Name(name.to_owned()),
            Some(_) => return Err(Refusal::RunHeader),
            None => trace_id.clone().map_or(Choice::Unsaid, Choice::Trace),
        };
        Ok(Self { trace_id, client: client.to_owned(), choice })
    }
}

impl Runs {
    pub fn new(client: Client) -> Self {
        Self { client, surroundings: context::from_env(RegisterRun::new("", Source::Gateway)), known: Mutex::default() }
    }

    pub fn target(&self, claim: Claim) -> Result<Arc<Target>, Refusal> {
        let place = (claim.client, claim.choice);
        if let Some(target) = self.known.lock().get(&place) {
            return Ok(Arc::clone(target));
        }
        let mut template = self.surroundings.clone();
        template.agent.name.clone_from(&place.0);
        let target = match &place.1 {
            Choice::Key(header) => self.join(header, template)?,
            Choice::Name(name) => self.name(name, template)?,
            Choice::Trace(id) => {
                self.begin(RegisterRun { conversation: Some(id.clone()), trace_id: Some(id.clone()), ..template })
            }
            Choice::Unsaid => self.begin(template),
        };
        let mut known = self.known.lock();
        if known.len() >= MOST_REMEMBERED {
            known.retain(|(_, choice), _| *choice == Choice::Unsaid);
        }
        Ok(Arc::clone(known.entry(place).or_insert_with(|| Arc::new(target))))
    }

    /// Closes the runs that last as long as this process. Another gateway may still use the others.
    pub fn close(&self) -> Result<(), ClientError> {
        let known = self.known.lock();
        known.iter().filter(|((_, choice), _)| *choice == Choice::Unsaid).try_for_each(|(_, target)| target.own.close())
    }

    fn begin(&self, template: RegisterRun) -> Target {
        let own = Run::new(self.client.clone(), template);
        Target { given: None, own, declared: BTreeSet::new(), observed: Mutex::default() }
    }

    /// The name is the id of the first run, so that `explain` and `halt` take it.
    fn name(&self, name: &str, template: RegisterRun) -> Result<Target, Refusal> {
        let template = RegisterRun { conversation: Some(name.to_owned()), ..template };
        let first = self.begin(RegisterRun { run_id: Some(name.into()), ..template.clone() });
        match first.own.key() {
            Ok(_) => Ok(first),
            Err(error) if error.code() != Some(ErrorCode::RunExists) => Err(error.into()),
            // Recording elsewhere would slip past a halt of the run that was meant.
            Err(_) if !self.is_from_a_gateway(name, template.tenant.clone()) => Err(Refusal::RunNeedsToken),
            Err(_) => Ok(self.begin(RegisterRun { trace_id: Some(name.to_owned()), ..template })),
        }
    }

    /// A gateway that may not read can tell only by the form of the ids that the signer makes.
    fn is_from_a_gateway(&self, run: &str, tenant: Option<String>) -> bool {
        match self.first_event(run, tenant) {
            Some(first) => first.source == Source::Gateway,
            None => !run.starts_with("run-"),
        }
    }

    fn join(&self, header: &str, mut template: RegisterRun) -> Result<Target, Refusal> {
        let (key, agent) = self.prove(header)?;
        // A halt of that agent must also hold a run that continues this one.
        template.agent.name = agent.unwrap_or(template.agent.name);
        let successor = RegisterRun {
            conversation: Some(key.run_id.to_string()),
            continues: Some(key.clone()),
            tenant: None,
            ..template
        };
        Ok(Target { declared: self.declared_by(&key), given: Some(key), ..self.begin(successor) })
    }

    /// The key in the header, and its run's agent. Both halves may hold dots, so the signer says where they part.
    fn prove(&self, header: &str) -> Result<(RunKey, Option<String>), Refusal> {
        const MOST_DOTS_IN_A_TENANT: usize = 8;
        let mut refusal = Refusal::RunHeader;
        let halves = header.rmatch_indices('.').skip(1).map(|(at, _)| (&header[..at], &header[at + 1..]));
        for (run_id, token) in halves.take(1 + MOST_DOTS_IN_A_TENANT).filter(|(run_id, _)| is_id(run_id)) {
            let key = RunKey { run_id: run_id.into(), run_token: token.to_owned() };
            match self.client.call_in(&key, &ReadOwnRun { from_seq: 0, limit: Some(1) }) {
                Ok(run) => {
                    let agent = run.events.first().and_then(|first| first.data["agent"]["name"].as_str());
                    return Ok((key, agent.map(str::to_owned)));
                }
                Err(error @ ClientError::Refused(_)) => refusal = error.into(),
                Err(error) => return Err(error.into()),
            }
        }
        Err(refusal)
    }

    fn declared_by(&self, key: &RunKey) -> BTreeSet<String> {
        match self.first_event(&key.run_id, None) {
            Some(first) => first.facts().into_iter().flat_map(|facts| facts.artifacts.keys().cloned()).collect(),
            // A gateway that may not read must assume so.
            None => super::api::ARTIFACTS.map(str::to_owned).into(),
        }
    }

    fn first_event(&self, run: &str, tenant: Option<String>) -> Option<Event> {
        let first = ReadRecords { run: run.to_owned(), tenant, limit: Some(1), ..ReadRecords::default() };
        Some(self.client.call(&first).ok()?.records.into_iter().next()?.event)
    }
}

impl Target {
    pub fn record(&self, event: &ModelEvent) -> Result<(RunKey, ModelRecorded), ClientError> {
        self.record_in(self.given.as_ref(), event)
    }

    /// In `run`, unless that has been closed.
    pub fn record_in(&self, run: Option<&RunKey>, event: &ModelEvent) -> Result<(RunKey, ModelRecorded), ClientError> {
        let Some(run) = run else { return self.own.send(event) };
        match self.own.client().call_in(run, event) {
            Err(error) if error.code() == Some(ErrorCode::RunClosed) => self.own.send(event),
            reply => reply.map(|reply| (run.clone(), reply)),
        }
    }

    /// A version stays in force until the next, so one that a request no longer has becomes `none`.
    /// The client's own names for its versions are left as they are.
    pub fn versions(&self, mut sent: Artifacts) -> Artifacts {
        let mut observed = self.observed.lock();
        for name in observed.iter() {
            sent.entry(name.clone()).or_insert_with(|| "none".to_owned());
        }
        observed.extend(sent.keys().cloned());
        let free_name = |name| if self.declared.contains(&name) { format!("{name}_sent") } else { name };
        sent.into_iter().map(|(name, version)| (free_name(name), version)).collect()
    }
}
