//! A story in words: the answer, the facts behind it, and a timeline. Recorded text is still raw here.

mod answer;
mod facts;
mod phrases;
mod timeline;

use jiff::Timestamp;
use serde::Serialize;

use crate::words::{count, name};
use crate::{Basis, Run, Story, Subject};

#[derive(Debug, Serialize)]
pub struct Telling {
    pub subject: Subject,
    /// What happened, in a few sentences.
    pub answer: Vec<Line>,
    pub facts: Vec<Fact>,
    /// Each run's id, agent, state, and the rest.
    pub runs: Vec<[String; 4]>,
    pub timeline: Vec<Moment>,
    pub missing: Vec<String>,
    pub cut: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Fact {
    pub label: &'static str,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    /// Background, such as arguments and ids.
    Quiet,
    Good,
    Notice,
    Bad,
}

#[derive(Debug, Serialize)]
pub struct Moment {
    pub at: Timestamp,
    pub basis: Basis,
    /// An agent, a server or a person.
    pub actor: String,
    /// A word or two: `ok`, `denied`, `posted`.
    pub verdict: Line,
    pub what: String,
    pub notes: Vec<Line>,
    #[serde(skip)]
    pub about: About,
}

/// The part of the story that a moment tells.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum About {
    /// By its `seq`, as is a model call.
    Call(u64),
    Model(u64),
    /// By its place in `trail`.
    Entry(usize),
    Other,
}

impl Telling {
    pub fn of(story: &Story) -> Self {
        Self {
            subject: story.subject.clone(),
            answer: answer::sentences(story),
            facts: facts::all(story),
            runs: story.runs.iter().map(run_row).collect(),
            timeline: timeline::moments(story),
            missing: story.missing.clone(),
            cut: story.cut.clone(),
        }
    }
}

impl Tone {
    pub fn says(self, text: impl Into<String>) -> Line {
        Line { tone: self, text: text.into() }
    }
}

fn run_row(run: &Run) -> [String; 4] {
    let calls = run.calls.len() as u64 + run.calls_left_out;
    let about = [
        (calls > 0).then(|| count(calls, "call")),
        (run.calls_left_out > 0).then(|| format!("{} of them in this story", run.calls.len())),
        (!run.models.is_empty()).then(|| count(run.models.len(), "model call")),
        run.batch.as_ref().map(|batch| format!("a batch of {}", count(batch.tally.selected, "item"))),
        run.batch.as_ref().and_then(|batch| batch.resumes.as_ref()).map(|parent| format!("resumes {parent}")),
        run.batch_item.as_ref().map(|batch| format!("for item {}", batch.item)),
        run.parent.as_ref().map(|parent| format!("child of {parent}")),
        run.continues.as_ref().map(|earlier| format!("continues {earlier}")),
        run.analyzes.as_ref().map(|other| format!("analyzes {other}")),
    ];
    let about: Vec<_> = about.into_iter().flatten().collect();
    [run.run_id.to_string(), run.agent.clone(), name(&run.state), about.join(", ")]
}
