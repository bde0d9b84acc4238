//! `sealtrail record model` and `record retrieval`

use sealtrail_evidence::event::{ModelFacts, Source, Trust, Usage};
use sealtrail_protocol::messages::{ModelEvent, Observe, RegisterRun};
use sealtrail_protocol::{Client, Request, Run};
use sealtrail_story::context::{self, Artifact};
use serde_json::json;

use crate::output::Output;

/// Only a run's own client can write to it, so each record gets a run, which a trace or a batch item joins to others.
#[derive(clap::Args)]
struct OwnRun {
    /// The name under which `runs` lists it
    #[arg(long, value_name = "NAME", default_value = "script")]
    agent: String,
    /// The trace that it is part of [default: from $TRACEPARENT]
    #[arg(long, value_name = "ID")]
    trace_id: Option<String>,
    /// A version that was in force, or NAME=@FILE for a file's digest; repeat for more
    #[arg(long, value_name = "NAME=VERSION")]
    artifact: Vec<Artifact>,
}

#[derive(clap::Args)]
pub struct Model {
    /// Who serves the model, such as openai or anthropic
    #[arg(long, value_name = "NAME")]
    provider: String,
    /// The model's id
    #[arg(long, value_name = "NAME")]
    model: String,
    /// What was asked of it: chat, embeddings or another
    #[arg(long, value_name = "NAME", default_value = "chat")]
    operation: String,
    /// The tokens that it read
    #[arg(long, value_name = "N", requires = "output_tokens")]
    input_tokens: Option<u64>,
    /// The tokens that it wrote
    #[arg(long, value_name = "N", requires = "input_tokens")]
    output_tokens: Option<u64>,
    /// How long it took
    #[arg(long, value_name = "N")]
    duration_ms: Option<u64>,
    /// It failed, with this message
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
    #[command(flatten)]
    run: OwnRun,
}

#[derive(clap::Args)]
pub struct Retrieval {
    /// The index or knowledge base that was searched
    #[arg(long, value_name = "NAME")]
    source: String,
    /// What was searched for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    query: String,
    /// The id of a document that was found; repeat for more
    #[arg(long = "document", value_name = "ID")]
    documents: Vec<String>,
    #[command(flatten)]
    run: OwnRun,
}

impl Model {
    pub fn record(self, signer: &Client, output: Output) -> anyhow::Result<()> {
        let Self { provider, model, operation, input_tokens, output_tokens, duration_ms, error, run } = self;
        let tokens = input_tokens.zip(output_tokens);
        let usage =
            tokens.map(|(input_tokens, output_tokens)| Usage { input_tokens, output_tokens, ..Usage::default() });
        let facts = Some(ModelFacts { operation: Some(operation), ..ModelFacts::default() });
        let event = ModelEvent { provider, model, usage, facts, duration_ms, error, ..ModelEvent::default() };
        run.holding(&event, signer, output)
    }
}

impl Retrieval {
    pub fn record(self, signer: &Client, output: Output) -> anyhow::Result<()> {
        let Self { source, query, documents, run } = self;
        let value = serde_json::value::to_raw_value(&documents)?;
        run.holding(&Observe { source, trust: Trust::Untrusted, value, query: Some(query), documents }, signer, output)
    }
}

impl OwnRun {
    fn holding(self, record: &impl Request, signer: &Client, output: Output) -> anyhow::Result<()> {
        // So that a refusal leaves no empty run.
        record.check().map_err(sealtrail_protocol::ClientError::from)?;
        let (trace_id, artifacts) = (self.trace_id, self.artifact.into_iter().collect());
        let template = RegisterRun { trace_id, artifacts, ..RegisterRun::new(&self.agent, Source::Sdk) };
        let run = Run::new(signer.clone(), context::from_env(template));
        let run_id = run.send(record)?.0.run_id;
        run.close()?;
        Ok(output.print(&json!({ "run_id": run_id }), |out| writeln!(out, "Recorded in {run_id}."))?)
    }
}
