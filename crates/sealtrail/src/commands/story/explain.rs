//! `sealtrail explain`

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use sealtrail_evidence::verify::{self, Options};
use sealtrail_narrative::render::{Terminal, markdown};
use sealtrail_narrative::{Material, Story, Subject, Telling};
use sealtrail_protocol::Client;
use sealtrail_story::explain::{Explained, Sources};
use sealtrail_story::shipping;
use sealtrail_text::printable;

use super::runs::write_table;
use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Args)]
pub struct Explain {
    /// A run, call, decision, approval, content, trace, entry, eval or batch item id, an idempotency key, or a
    /// FILE.tkb. A rule, principal, artifact version, scenario or release lists its runs
    id: String,
    /// Another TRAIL log, or a folder of logs, to read; repeat for more
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Write Markdown, for an incident report
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl Explain {
    pub fn run(self, output: Output) -> Outcome {
        let explained =
            if self.id.ends_with(".tkb") && Path::new(&self.id).is_file() { self.of_bundle()? } else { self.of_id()? };
        output.print(&explained, |out| match &explained {
            Explained::Story(story) => out.write_all(self.told(story).as_bytes()),
            Explained::Listing { subject, runs } => {
                let which = if runs.next.is_some() { "These are the newest; `sealtrail runs` has all. " } else { "" };
                let (kind, id) = (&subject.kind, printable(&subject.id));
                writeln!(out, "Several runs have the {kind} {id}. {which}Explain one by its id.\n")?;
                write_table(out, &runs.runs)
            }
            Explained::Candidates(_) | Explained::Nothing => Ok(()),
        })?;
        match (explained.why_not(&self.id), &explained) {
            (None, _) => answer(true),
            (Some(why), Explained::Candidates(_)) => Err(anyhow!(why)),
            (Some(why), _) => {
                warn(format_args!("{why}; `sealtrail runs` lists runs, and `--read PATH` adds a log"));
                answer(false)
            }
        }
    }

    fn of_id(&self) -> anyhow::Result<Explained> {
        let signer = Client::from_env()?;
        let logs = shipping::with_usual_logs(&signer, &self.read)?;
        Ok(Sources { signer: &signer, logs: &logs, tenant: None }.explain(&self.id)?)
    }

    fn of_bundle(&self) -> anyhow::Result<Explained> {
        let file = File::open(&self.id).with_context(|| format!("cannot read `{}`", self.id))?;
        let bundle = verify::open(file, Options::default())
            .map_err(|report| anyhow!("`{}` is not intact, so its story cannot be believed:\n{report}", self.id))?;
        warn("this bundle is intact, but only `sealtrail verify --trust FILE` shows whose keys signed it");
        let subject = Subject { kind: "bundle".to_owned(), id: self.id.clone() };
        Ok(Explained::Story(Box::new(Story::new(Material::from_events(subject, bundle.events)))))
    }

    fn told(&self, story: &Story) -> String {
        let telling = Telling::of(story);
        if self.markdown { markdown(&telling) } else { terminal().show(&telling) }
    }
}

/// How standard output is to be laid out.
pub fn terminal() -> Terminal {
    let stdout = io::stdout();
    let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let width = terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0));
    Terminal { colour: wants_colour && stdout.is_terminal(), width }
}
