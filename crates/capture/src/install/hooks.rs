//! Adds `sealtrail hook` to a host's hooks, after the user's own.

use std::time::Duration;

use serde_json::{Value, json};

use super::launcher::{Launcher, is_sealtrail};
use super::members::{self, Members, take_from};
use crate::hooks::{DEFAULT_HOLD, Host, Moment, deadline};

/// Between the hook's own deadline and the host's, after which some hosts run the tool.
const MARGIN: Duration = Duration::from_secs(15);
/// Shown while the hook runs, which is noticeable only while it holds a call.
const STATUS: &str = "Sealtrail is deciding; a held call waits in `sealtrail approvals list`";

pub(super) fn install(
    host: Host,
    settings: &mut Members,
    launcher: &Launcher,
    hold: Option<Duration>,
    notes: &mut Vec<String>,
) -> Result<(), String> {
    if host == Host::Cursor {
        settings.entry("version").or_insert(1.into());
    }
    let hooks = members::object(settings, "hooks")?;
    for &(event, moment) in host.events() {
        let (list, wanted) = (members::list(hooks, event)?, handler(host, moment, launcher, hold));
        let ours = list.iter_mut().flat_map(handlers_mut).find(|handler| is_ours(handler));
        match ours.and_then(Value::as_object_mut) {
            Some(ours) => ours.extend(wanted),
            None if host == Host::Cursor => list.push(wanted.into()),
            None => list.push(json!({ "hooks": [wanted] })),
        }
    }
    let is_off = settings.get("disableAllHooks").is_some_and(|off| off == true)
        || settings.get("hooksConfig").is_some_and(|config| config["enabled"] == false);
    if is_off {
        notes.push("These settings switch all hooks off, so no call is checked until you switch them on.".into());
    }
    if host == Host::Codex {
        notes.push("Codex silently skips hooks that you have not trusted. Start it and trust them in `/hooks`.".into());
    }
    Ok(())
}

pub(super) fn uninstall(host: Host, settings: &mut Members) {
    let had_hooks = settings.contains_key("hooks");
    take_from(settings, "hooks", |hooks| {
        let Some(hooks) = hooks.as_object_mut() else { return };
        hooks.keys().cloned().collect::<Vec<_>>().iter().for_each(|event| take_from(hooks, event, remove_ours));
    });
    if host == Host::Cursor && had_hooks && settings.keys().eq(["version"]) {
        settings.clear();
    }
}

pub(super) fn summary(settings: &Members) -> Vec<String> {
    let mut lines = Vec::new();
    let mut hooks = settings.get("hooks").and_then(Value::as_object).cloned().unwrap_or_default();
    for (event, list) in &mut hooks {
        let ours = list.as_array_mut().into_iter().flatten().flat_map(handlers_mut).filter(|handler| is_ours(handler));
        lines.extend(ours.filter_map(|handler| Some(format!("hook {event}: {}", handler["command"].as_str()?))));
    }
    lines
}

fn handler(host: Host, moment: Moment, launcher: &Launcher, hold: Option<Duration>) -> Members {
    let seconds = hold.filter(|_| moment == Moment::Before).map(|hold| hold.as_secs_f64().to_string());
    let option = seconds.iter().flat_map(|seconds| ["--hold", seconds]);
    let command = launcher.command_line(&["hook", host.name()].into_iter().chain(option).collect::<Vec<_>>());
    let mut members = Vec::from_iter((host != Host::Cursor).then(|| ("type", json!("command"))));
    members.push(("command", command.into()));
    if moment == Moment::Before {
        let timeout = (deadline(hold.unwrap_or(DEFAULT_HOLD)) + MARGIN).as_secs();
        members.extend(match host {
            Host::Gemini => vec![("timeout", json!(timeout * 1000))],
            Host::Cursor => vec![("timeout", json!(timeout)), ("failClosed", json!(true))],
            Host::ClaudeCode | Host::Codex => {
                vec![("timeout", json!(timeout)), ("onFailure", json!("block")), ("statusMessage", json!(STATUS))]
            }
        });
    }
    members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// An item of an event's list is a group of handlers, or in Cursor one handler.
fn handlers_mut(item: &mut Value) -> &mut [Value] {
    match item.get("hooks").is_some_and(Value::is_array) {
        true => item["hooks"].as_array_mut().map_or(&mut [], Vec::as_mut_slice),
        false => std::slice::from_mut(item),
    }
}

fn remove_ours(list: &mut Value) {
    let Some(items) = list.as_array_mut() else { return };
    items.retain_mut(|item| {
        let Some(group) = item.as_object_mut().filter(|group| group.contains_key("hooks")) else {
            return !is_ours(item);
        };
        take_from(group, "hooks", remove_ours);
        group.contains_key("hooks")
    });
}

/// Only the plain command: a user's script around it is theirs.
fn is_ours(handler: &Value) -> bool {
    let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let words: Vec<_> =
        words.iter().map(String::as_str).skip_while(|word| *word == "env" || word.starts_with("SEALTRAIL_")).collect();
    matches!(words[..], [program, "hook", _] | [program, "hook", _, "--hold", _] if is_sealtrail(program))
}
