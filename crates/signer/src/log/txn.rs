//! One turn of the writer: the state, and the batch that will change the store.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use jiff::Timestamp;
use sealtrail_evidence::event::{Event, Ext, Facts, RunId, SCHEMA_VERSION};
use sealtrail_evidence::{Hash, json};
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::messages::RunState;
use sealtrail_protocol::{ErrorCode, random};

use super::answers::Stamp;
use super::ledger::Placed;
use super::state::State;
use super::trees::PendingLeaf;
use super::{Approval, Draft, Ledger, Log, Origin, RunInfo};
use crate::content::RunSecret;
use crate::store::{
    Batch, ContentRow, Fact, FactRow, LogNumber, OneLog, Position, Record, RunRow, StoreError, Turn, fleet_position,
};
use crate::{Result, clock};

/// A bundle's line holds 1 MiB, the signature and its wrapping included.
const LARGEST_EVENT: usize = (1 << 20) - 512;

pub struct Txn<'a> {
    pub log: &'a Log,
    pub now: Timestamp,
    /// Of the log that it is in now.
    pub(super) state: Box<State>,
    /// Of the other logs that it holds.
    #[expect(clippy::vec_box, reason = "each turn moves them out of their lanes and back")]
    pub(super) others: Vec<Box<State>>,
    pub(super) turn: RefCell<Box<dyn Turn + 'a>>,
    pub(super) batch: Batch,
    pub(super) leaves: Vec<PendingLeaf>,
    pub(super) stamp: Option<Stamp>,
    /// `now`, as records spell it.
    ts: String,
    changed_approvals: Vec<Approval>,
    allowed: super::allowed::Pending,
    /// Runs that are closed, whose ledgers need not outlive this turn.
    finished: Vec<Arc<RunInfo>>,
}

pub(super) struct Committed {
    pub state: Box<State>,
    #[expect(clippy::vec_box, reason = "as in `Txn`")]
    pub others: Vec<Box<State>>,
    pub wrote: bool,
    pub changed_approvals: Vec<Approval>,
}

impl<'a> Txn<'a> {
    /// Signs a record into the run, and gives its `run_seq`.
    pub fn append(&mut self, run: &Arc<RunInfo>, mut draft: Draft) -> Result<u64> {
        let ledger = self.unclosed_ledger(run)?;
        let (run_seq, run_prev_hash, content) = (ledger.next_seq, ledger.head, draft.content.take());
        let event = self.place(run, run_seq, run_prev_hash, draft);
        let bytes = json::to_canonical(&event).map_err(invalid)?;
        if bytes.len() > LARGEST_EVENT {
            return Err(ErrorCode::QuotaExceeded.because("one record may hold at most 1 MiB"));
        }

        // Nothing has changed up to here, and nothing fails from here on.
        let (hash, size, position) = (Hash::of(&bytes), bytes.len(), self.next_position());
        let signature = self.state.key.sign_record(&event.position(), &hash);
        self.batch.records.push(Record {
            position,
            seq: event.seq,
            run: run.number,
            run_seq,
            event: bytes,
            signature,
            answer: None,
        });
        self.batch.content.extend(content.map(|sealed| ContentRow { position, at: self.now, sealed }));
        (self.state.head, self.state.head_position) = (hash, position);
        self.grow_trees(&event, hash);
        self.follow(run, &event, Placed { position, hash, size, at: self.now })?;
        Ok(run_seq)
    }

    /// The run's state, replayed from its records on first use.
    pub fn ledger(&mut self, run: &Arc<RunInfo>) -> Result<&mut Ledger> {
        self.enter(run.log())?;
        Ok(match self.state.ledgers.entry(run.number) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(absent) => {
                let ledger = absent.insert(Ledger::replay(&self.log.store, run)?);
                self.finished.extend((ledger.state == RunState::Closed).then(|| Arc::clone(run)));
                ledger
            }
        })
    }

    /// Refuses a run that has its final record.
    pub fn unclosed_ledger(&mut self, run: &Arc<RunInfo>) -> Result<&mut Ledger> {
        let ledger = Some(self.ledger(run)?).filter(|ledger| ledger.state != RunState::Closed);
        ledger.ok_or_else(|| run.closed())
    }

    /// Makes room for a run. Its first record must be the next one appended.
    pub fn begin_run(&mut self, tenant: String, run_id: RunId, origin: Origin) -> Arc<RunInfo> {
        let (number, secret) = (self.next_position(), RunSecret(random()));
        let run = Arc::new(RunInfo { number, tenant, run_id, origin, secret });
        self.state.ledgers.insert(number, Ledger::new(self.now));
        run
    }

    /// Also finds a run that this turn began.
    pub fn run(&self, tenant: &str, run_id: &RunId) -> Result<Option<Arc<RunInfo>>> {
        let begun = self.batch.new_runs.iter().find(|row| row.tenant == tenant && row.run_id == *run_id);
        let known = begun.and_then(|row| {
            self.held()
                .find_map(|state| state.unfinished.get(&row.number))
                .or(self.finished.iter().find(|run| run.number == row.number))
        });
        known.map_or_else(|| self.log.run(tenant, run_id), |run| Ok(Some(Arc::clone(run))))
    }

    /// Sealed content, also of a record from this turn.
    pub fn content(&self, position: Position) -> Result<Option<Vec<u8>>> {
        match self.batch.content.iter().find(|own| own.position == position) {
            Some(own) => Ok(Some(own.sealed.clone())),
            None => Ok(self.log.store.content(position)?),
        }
    }

    pub fn is_replayed(&self, run: &RunInfo) -> bool {
        self.held().any(|state| state.ledgers.contains_key(&run.number))
    }

    pub fn forget_content(&mut self, run: &RunInfo) {
        self.batch.forgotten_content.push(run.number);
    }

    /// The number of records so far, which is the next `seq`.
    pub fn size(&self) -> u64 {
        self.state.tree.size()
    }

    pub fn next_position(&self) -> Position {
        match self.log.store.is_fleet() {
            true => fleet_position(self.state.log, self.state.head_position, self.now),
            false => self.size(),
        }
    }

    /// The log that it is in, as committed.
    pub fn stored(&self) -> OneLog<'a> {
        self.log.store.log(self.state.log)
    }

    pub fn ts(&self) -> &str {
        &self.ts
    }

    /// No other turn changes it before this one ends.
    pub fn fact<F: Fact>(&self, key: &str) -> Result<Option<F>> {
        let key = F::key(key);
        Ok(match self.batch.facts.get(&key) {
            Some(changed) => {
                changed.as_ref().map(|row| serde_json::from_str(&row.json)).transpose().map_err(StoreError::from)?
            }
            None => self.turn.borrow_mut().fact_json(&key)?.map_or(Ok(None), |json| F::current(&json, self.now))?,
        })
    }

    /// For a fact that only a turn of every log changes, so that readers need not take turns.
    pub fn steady_fact<F: Fact>(&self, key: &str) -> Result<Option<F>> {
        if self.batch.facts.contains_key(&F::key(key)) { self.fact(key) } else { Ok(self.log.store.fact(key)?) }
    }

    pub fn put<F: Fact>(&mut self, key: &str, fact: &F) -> Result<()> {
        let json = serde_json::to_string(fact).map_err(invalid)?;
        let row =
            FactRow { json, at: self.now, is_open: fact.is_open(), expires: fact.expires().filter(|_| F::IS_PRUNED) };
        self.batch.facts.insert(F::key(key), Some(row));
        Ok(())
    }

    pub fn remove<F: Fact>(&mut self, key: &str) {
        self.batch.facts.insert(F::key(key), None);
    }

    /// True the first time that this process meets the policy.
    pub fn is_new_policy(&mut self, hash: Hash) -> bool {
        self.state.policies.insert(hash)
    }

    /// `held` has each log to write to, with its state if that is loaded.
    pub(super) fn begin(log: &'a Log, held: Vec<(LogNumber, Option<Box<State>>)>) -> Result<Self, StoreError> {
        let seen: Vec<_> = held
            .iter()
            .map(|(number, state)| (*number, state.as_ref().map(|state| (state.tree.size(), state.head))))
            .collect();
        let mut turn = log.store.begin(&seen)?;
        let mut states = held.into_iter().map(|(number, state)| match state.zip(turn.news(number)) {
            Some((state, news)) => state.catch_up(log, news),
            None => State::load(log, number),
        });
        let state = states.next().ok_or_else(|| StoreError::damaged("it has no log"))??;
        let others = states.collect::<Result<_, _>>()?;
        let (batch, leaves, changed_approvals, allowed, finished) = Default::default();
        let (now, turn) = (turn.now(), turn.into());
        Ok(Self {
            log,
            now,
            state,
            others,
            turn,
            batch,
            leaves,
            stamp: None,
            ts: clock::spell(now),
            changed_approvals,
            allowed,
            finished,
        })
    }

    pub(super) fn commit(mut self) -> Result<Committed, StoreError> {
        self.grow_registries()?;
        for run in std::mem::take(&mut self.finished) {
            self.enter(run.log())?;
            self.state.ledgers.remove(&run.number);
            self.finished.push(run);
        }
        self.batch.changes_approvals = !self.changed_approvals.is_empty();
        self.turn.into_inner().commit(&self.batch)?;
        // In a fleet, another signer could add a record unseen.
        if !self.log.store.is_fleet() {
            self.log.just_allowed.add(self.allowed);
        }
        self.finished.iter().for_each(|run| self.log.directory.forget(run));
        let Self { state, others, batch, changed_approvals, .. } = self;
        Ok(Committed { state, others, wrote: !batch.is_empty(), changed_approvals })
    }

    fn place(&self, run: &RunInfo, run_seq: u64, run_prev_hash: Hash, draft: Draft) -> Event {
        let (log_id, seq) = (self.stored().id(), self.size());
        let stamp = self.stamp.as_ref().filter(|stamp| stamp.run == run.number);
        let counter = stamp.and_then(|stamp| stamp.counter.as_ref());
        let principal = run.origin.principal.clone().filter(|_| run_seq == 0);
        let source = draft.source(run.origin.source);
        let (tool_call_id, attempt) = draft.call.unzip();
        Event {
            schema_version: SCHEMA_VERSION.to_owned(),
            id: format!("{}{seq:016x}", &log_id[..16]),
            log_id: log_id.to_owned(),
            seq,
            prev_hash: self.state.head,
            ts: self.ts.clone(),
            tenant: run.tenant.clone(),
            run_id: run.run_id.clone(),
            run_seq,
            run_prev_hash,
            agent_id: run.origin.agent.clone(),
            parent_id: None,
            source,
            body: draft.body,
            tenant_attested: draft.tenant_attested,
            principal_attested: principal.as_ref().map(|_| false),
            principal,
            request_id: stamp.and_then(|stamp| stamp.request_id.clone()),
            stream: counter.map(|counter| counter.stream.clone()),
            client_seq: counter.map(|counter| counter.client_seq),
            tool_call_id,
            attempt,
            args_commitment: draft.args.and_then(|(_, commitment)| commitment),
            args_source: draft.args.map(|(source, _)| source),
            ext: (draft.facts != Facts::default()).then(|| Box::new(Ext { sealtrail: draft.facts })),
        }
    }

    /// Applies a new record to its ledger, and mirrors into the store what is looked up across runs.
    fn follow(&mut self, run: &Arc<RunInfo>, event: &Event, placed: Placed) -> Result<()> {
        self.log.just_allowed.follow(&mut self.allowed, run.number, event);
        if event.run_seq == 0 {
            let (tenant, run_id, origin) =
                (run.tenant.clone(), run.run_id.clone(), serde_json::to_string(&run.origin).map_err(invalid)?);
            self.batch.new_runs.push(RunRow {
                number: run.number,
                tenant,
                run_id,
                state: RunState::Open,
                origin,
                secret: Some(run.secret),
            });
            self.state.unfinished.insert(run.number, Arc::clone(run));
        }
        let ledger = self.ledger(run)?;
        let before = ledger.state;
        let approval = ledger.apply(run, event, placed).cloned();
        let state = ledger.state;
        if state != before {
            self.batch.run_states.push((run.number, state, self.now));
        }
        if state == RunState::Closed {
            self.finished.extend(self.state.unfinished.remove(&run.number));
        }
        if let Some(approval) = approval {
            self.put(&approval.detail.summary.approval_id, &approval)?;
            self.changed_approvals.push(approval);
        }
        Ok(())
    }
}
