//! `policy check`: the verdict for one call, or for each line of standard input.

use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_policy::{Call, Policy, Verdict};
use sealtrail_text::{mend_surrogates, printable};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::surroundings::Surroundings;
use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Args)]
#[command(after_help = "With no --tool, it reads one call a line from standard input: {\"tool\", \"args\", \"cwd\"}.")]
pub struct Args {
    /// The tool's name, such as Bash or mcp:shop/refund
    #[arg(long)]
    tool: Option<String>,
    /// Its arguments
    #[arg(long, value_name = "JSON", requires = "tool")]
    args: Option<String>,
    /// Try this policy file instead of the home's
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    caller: Caller,
}

#[derive(clap::Args, Default, Deserialize)]
struct Caller {
    /// The caller's working folder [default: this one]
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
    /// The caller's home folder [default: yours]
    #[arg(long, value_name = "FOLDER")]
    home: Option<String>,
    /// The caller's project [default: its working folder]
    #[arg(long, value_name = "FOLDER")]
    project: Option<String>,
    /// The calling agent's name
    #[arg(long)]
    agent: Option<String>,
    /// Whom the agent acts for
    #[arg(long)]
    principal: Option<String>,
    /// The caller's tenant
    #[arg(long)]
    tenant: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `tool` and `args`")]
struct Line {
    tool: String,
    #[serde(default)]
    args: Value,
    #[serde(flatten)]
    caller: Caller,
}

struct Checker {
    policy: Policy,
    surroundings: Surroundings,
    /// From the command line. A line's own members come first.
    caller: Caller,
}

pub fn run(args: Args, output: Output) -> Outcome {
    let policy = super::load(args.policy.as_deref())?;
    let checker = Checker { policy, surroundings: Surroundings::of_this_process()?, caller: args.caller };
    let Some(tool) = args.tool else {
        ensure!(!io::stdin().is_terminal(), "give a call with `--tool` and `--args`, or pipe in one call a line");
        return checker.check_lines(output);
    };
    let args = parse(args.args.as_deref().unwrap_or("{}").as_bytes()).context("`--args` is not usable JSON")?;
    let verdict = checker.check(&Line { tool, args, caller: Caller::default() })?;
    output.print(&verdict, |out| describe(out, &verdict))?;
    answer(!verdict.decision.stops())
}

impl Checker {
    fn check<'a>(&'a self, line: &'a Line) -> Result<Verdict> {
        let field =
            |field: fn(&Caller) -> &Option<String>| field(&line.caller).as_deref().or(field(&self.caller).as_deref());
        let folder = |path: Option<&str>| -> Result<_> {
            let absolute = |path: &str| if path.starts_with('.') { std::path::absolute(path) } else { Ok(path.into()) };
            Ok(path.map(absolute).transpose()?.map(|path| path.to_string_lossy().into_owned()))
        };
        let (cwd, project) = (folder(field(|it| &it.cwd))?, folder(field(|it| &it.project))?);
        Ok(self.policy.evaluate(&self.surroundings.complete(Call {
            tool: &line.tool,
            args: &line.args,
            cwd: cwd.as_deref(),
            home: field(|it| &it.home),
            project: project.as_deref().or(cwd.as_deref()),
            agent: field(|it| &it.agent).unwrap_or_default(),
            principal: field(|it| &it.principal),
            tenant: field(|it| &it.tenant).unwrap_or_default(),
            ..Call::default()
        })))
    }

    /// A line that is no call still gets an answer, so that answers stay in step with calls.
    fn check_lines(&self, output: Output) -> Outcome {
        let (mut input, mut out) =
            (BufReader::with_capacity(1 << 16, io::stdin()), BufWriter::new(io::stdout().lock()));
        let (mut line, mut number, mut code) = (Vec::new(), 0, ExitCode::SUCCESS);
        while input.read_until(b'\n', &mut line)? > 0 {
            number += 1;
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            match (!text.is_empty()).then(|| self.check(&parse(text)?)) {
                None => {}
                Some(Ok(verdict)) if output.is_json() => writeln!(out, "{}", serde_json::to_string(&verdict)?)?,
                Some(Ok(verdict)) => write!(out, "line {number}: ").and_then(|()| describe(&mut out, &verdict))?,
                Some(Err(cause)) => {
                    let error = format!("line {number} is not a call: {cause:#}");
                    if output.is_json() {
                        writeln!(out, "{}", json!({"decision": "deny", "rule_ids": [], "error": error}))?;
                    }
                    warn(error);
                    code = ExitCode::from(2);
                }
            }
            line.clear();
            // Whoever feeds us may wait for this answer before sending more.
            if input.buffer().is_empty() {
                out.flush()?;
            }
        }
        Ok(code)
    }
}

/// Takes what the signer takes: half an emoji, but no repeated key.
fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let json = mend_surrogates(json);
    let parsed = serde_json::from_slice(&json)?;
    canonicalize(&json, Mode::Lossless)?;
    Ok(parsed)
}

fn describe(out: &mut dyn Write, verdict: &Verdict) -> io::Result<()> {
    let rules = if verdict.rule_ids.is_empty() { "no rule matches".to_owned() } else { verdict.rule_ids.join(", ") };
    writeln!(out, "{} ({})", verdict.decision, printable(&rules))?;
    let limits = verdict.charges.iter().map(|charge| {
        format!(
            "counts {} against `{}`, which allows {} per {}",
            charge.amount,
            charge.rule_id,
            charge.max,
            charge.per.as_str()
        )
    });
    let details = (verdict.findings.iter().cloned().chain(limits).map(|finding| ("call", finding)))
        .chain(verdict.reason.clone().map(|reason| ("reason", reason)))
        .chain(verdict.remedy.clone().map(|remedy| ("remedy", remedy)));
    details.into_iter().try_for_each(|(label, text)| writeln!(out, "  {label:<7} {}", printable(&text)))
}
