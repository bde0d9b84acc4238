//! A batch's items by name, sorted by outcome, for people and orchestrators.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Coverage, Failure, ItemState, Outcome, Status};

const MOST_NAMED: usize = 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Report {
    pub completed: Vec<String>,
    pub reused: Vec<String>,
    pub failed: Vec<FailedItem>,
    pub waived: Vec<WaivedItem>,
    pub pending: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct FailedItem {
    pub item: String,
    #[serde(flatten)]
    pub failure: Failure,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct WaivedItem {
    pub item: String,
    pub reason: String,
}

impl Report {
    pub fn append(&mut self, later: Self) {
        self.completed.extend(later.completed);
        self.reused.extend(later.reused);
        self.failed.extend(later.failed);
        self.waived.extend(later.waived);
        self.pending.extend(later.pending);
    }
}

impl<'a> FromIterator<(&'a str, ItemState<'a>)> for Report {
    fn from_iter<I: IntoIterator<Item = (&'a str, ItemState<'a>)>>(items: I) -> Self {
        let mut report = Self::default();
        for (item, state) in items {
            let item = item.to_owned();
            match state {
                ItemState::Waiting | ItemState::InFlight => report.pending.push(item),
                ItemState::Ended(Outcome::Completed) => report.completed.push(item),
                ItemState::Ended(Outcome::Reused) => report.reused.push(item),
                ItemState::Ended(Outcome::Failed(failure)) => {
                    report.failed.push(FailedItem { item, failure: failure.clone() });
                }
                ItemState::Ended(Outcome::Waived { reason }) => {
                    report.waived.push(WaivedItem { item, reason: reason.clone() });
                }
            }
        }
        report
    }
}

impl ItemState<'_> {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Ended(Outcome::Completed | Outcome::Reused))
    }
}

impl std::fmt::Display for ItemState<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Waiting => formatter.write_str("pending"),
            Self::InFlight => formatter.write_str("in flight"),
            Self::Ended(outcome) => outcome.fmt(formatter),
        }
    }
}

impl Coverage {
    /// Unless the batch is complete: its tally, and the first items that were not done, by name.
    pub fn shortfall(&self) -> Option<String> {
        let tally = self.tally();
        let undone = self.items(0).filter(|(_, state)| !state.is_done());
        let named = undone.take(MOST_NAMED).map(|(item, state)| format!("`{item}` {state}"));
        let rest = ((tally.failed + tally.waived + tally.pending) as usize).saturating_sub(MOST_NAMED);
        let parts = [tally.to_string()].into_iter().chain(named).chain((rest > 0).then(|| format!("and {rest} more")));
        (tally.status != Status::Complete).then(|| parts.collect::<Vec<_>>().join("; "))
    }
}
