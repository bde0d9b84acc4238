//! Puts `wrap` in front of each MCP server of a list, and adds the one server of the TRAIL tools.
//!
//! A wrapped entry holds all of the original, so unwrapping needs no copy of it.

use std::path::Path;

use serde_json::{Value, json};

use super::launcher::{Launcher, VARIABLES, command_line, is_sealtrail};
use super::members::{self, Members, items, keep_names, take_from, text};
use super::{Host, Options, remote};

const TRAIL_SERVER: &str = "sealtrail";
const TRAIL_ARGUMENTS: [&str; 2] = ["mcp", "--read-all"];
const NO_TRAIL_TOOLS: &str = "--no-trail-tools";

#[derive(PartialEq)]
enum Kind {
    Foreign,
    Wrapped,
    TrailServer,
    /// Sealtrail, as the user wrote it.
    ByHand,
}

pub(super) fn install(
    host: Host,
    settings: &mut Members,
    launcher: &Launcher,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<(), String> {
    let mut moved_logs = Vec::new();
    members::object(settings, host.servers_key())?;
    for (name, entry) in entries(host, settings) {
        let mut changed = entry.clone();
        let wrapped = match kind(entry) {
            Kind::Foreign => wrap(host, name, &mut changed, options),
            Kind::Wrapped => Ok(()),
            Kind::TrailServer | Kind::ByHand => continue,
        };
        match wrapped.and_then(|()| start_with(launcher, &mut changed)) {
            Ok(()) => *entry = changed,
            Err(cause) => notes.push(format!("The server `{name}` is not wrapped: {cause}.")),
        }
        moved_logs.extend(moved_log(entry).filter(|log| !moved_logs.contains(log)));
    }
    serve_trail_tools(host, members::object(settings, host.servers_key())?, launcher, &moved_logs)
}

pub(super) fn uninstall(host: Host, settings: &mut Members) {
    for (_, entry) in entries(host, settings).filter(|(_, entry)| kind(entry) == Kind::Wrapped) {
        unwrap(host, entry);
    }
    take_from(settings, host.servers_key(), |list| {
        let is_ours = |entry: &Value| entry.as_object().is_some_and(|entry| kind(entry) == Kind::TrailServer);
        list.as_object_mut().into_iter().for_each(|list| list.retain(|_, entry| !is_ours(entry)));
    });
}

/// What each entry starts. Its own variables and headers are left out, since they hold secrets.
pub(super) fn summary(host: Host, settings: &Members) -> Vec<String> {
    let line = |(name, entry): (&str, &mut Members)| {
        let ours = VARIABLES.iter().filter_map(|name| Some(format!("{name}={} ", entry.get("env")?[name].as_str()?)));
        let start = ["command", "url", "httpUrl"].iter().find_map(|name| text(entry, name));
        let words = start.into_iter().chain(items(entry, "args").iter().filter_map(Value::as_str));
        format!("server {name}: {}{}", ours.collect::<String>(), command_line(words))
    };
    entries(host, &mut settings.clone()).map(line).collect()
}

/// Claude Code keeps a further list for each project in the user's file.
fn entries(host: Host, settings: &mut Members) -> impl Iterator<Item = (&str, &mut Members)> {
    let lists = settings.iter_mut().flat_map(move |(name, member)| match name.as_str() {
        "projects" if host == Host::ClaudeCode => {
            let projects = member.as_object_mut().into_iter().flat_map(Members::values_mut);
            projects.filter_map(|project| project.get_mut(host.servers_key())).collect()
        }
        name => Vec::from_iter((name == host.servers_key()).then_some(member)),
    });
    let entries = lists.filter_map(Value::as_object_mut).flatten();
    entries.filter_map(|(name, entry)| Some((name.as_str(), entry.as_object_mut()?)))
}

fn kind(entry: &Members) -> Kind {
    let words: Vec<_> = items(entry, "args").iter().map(|word| word.as_str().unwrap_or_default()).collect();
    match &words[..] {
        _ if !text(entry, "command").is_some_and(is_sealtrail) => Kind::Foreign,
        ["wrap", "--name", _, NO_TRAIL_TOOLS, ..] => Kind::Wrapped,
        words if words.starts_with(&TRAIL_ARGUMENTS) => Kind::TrailServer,
        _ => Kind::ByHand,
    }
}

fn wrap(host: Host, name: &str, entry: &mut Members, options: &Options) -> Result<(), String> {
    if name.starts_with('-') || !crate::mcp::proxy::is_name(name) {
        return Err("give it a name of 1 to 100 characters that does not begin with `-`".into());
    }
    let target = match text(entry, "command").filter(|command| !command.is_empty()) {
        // Cursor takes a whole command line here.
        Some(line) if host == Host::Cursor && line.contains(' ') && !line.starts_with('$') && !is_path(line) => {
            [vec!["--".into()], shlex::split(line).ok_or("its `command` has an open quote")?].concat()
        }
        Some(program) => vec!["--".into(), program.into()],
        None => remote::wrap(host, entry, options.all_remote)?,
    };
    entry.insert("command".into(), Value::Null);
    let ours = ["wrap", "--name", name, NO_TRAIL_TOOLS].map(String::from);
    members::list(entry, "args")?.splice(..0, ours.into_iter().chain(target).map(Value::from));
    Ok(())
}

fn is_path(line: &str) -> bool {
    Path::new(line).exists()
}

fn unwrap(host: Host, entry: &mut Members) {
    let words = items(entry, "args").to_vec();
    match words.iter().position(|word| word == "--").and_then(|end| words[end + 1..].split_first()) {
        Some((program, arguments)) => {
            entry.insert("command".into(), program.clone());
            take_from(entry, "args", |ours| *ours = arguments.into());
        }
        None if words.iter().any(|word| word == "--url") => {
            entry.retain(|name, _| name != "command" && name != "args");
            remote::unwrap(host, entry, &words.iter().filter_map(Value::as_str).collect::<Vec<_>>());
        }
        None => return,
    }
    take_from(entry, "env", |variables| keep_names(variables, |name| !VARIABLES.contains(&name)));
}

fn start_with(launcher: &Launcher, entry: &mut Members) -> Result<(), String> {
    entry.insert("command".into(), launcher.program.as_str().into());
    launcher.variables.iter().try_for_each(|(name, value)| {
        members::object(entry, "env")?.entry(*name).or_insert_with(|| value.as_str().into());
        Ok(())
    })
}

/// A log that `TRAIL_PATH` moves out of the home.
fn moved_log(entry: &Members) -> Option<String> {
    let log = entry.get("env")?["TRAIL_PATH"].as_str().filter(|log| !log.is_empty())?;
    let folder = text(entry, "cwd").filter(|_| !log.starts_with('$')).unwrap_or_default();
    Path::new(folder).join(log).to_str().map(str::to_owned)
}

fn serve_trail_tools(host: Host, list: &mut Members, launcher: &Launcher, logs: &[String]) -> Result<(), String> {
    let serves_them =
        |entry: &Members| kind(entry) != Kind::Foreign && items(entry, "args").first() == Some(&json!("mcp"));
    let present = list.iter().find(|(_, entry)| entry.as_object().is_some_and(serves_them));
    let mut name = present.map_or(TRAIL_SERVER, |(name, _)| name).to_owned();
    if present.is_none() {
        while list.contains_key(&name) {
            name += "-trail";
        }
        let mut entry = json!({ "type": "stdio", "command": launcher.program, "args": TRAIL_ARGUMENTS });
        keep_names(&mut entry, |name| name != "type" || matches!(host, Host::ClaudeCode | Host::VsCode));
        list.insert(name.clone(), entry);
    }
    let entry = members::object(list, &name)?;
    if kind(entry) == Kind::ByHand {
        return Ok(());
    }
    let arguments = members::list(entry, "args")?;
    for log in logs {
        if !arguments.iter().any(|word| word == log) {
            arguments.extend([json!("--read"), json!(log)]);
        }
    }
    start_with(launcher, entry)
}
