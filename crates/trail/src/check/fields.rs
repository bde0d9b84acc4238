//! What is wrong with one line, judged by the rules that the writer keeps.

use memchr::memmem;
use sealtrail_text::redact_json;

use crate::line::{self, Fields, Stray};
use crate::time;
use crate::write::{grammar, standard};

/// The specification's 64 KB, read generously.
const LONGEST_LINE: usize = 64 << 10;

/// Why a line was skipped.
pub fn stray(line: &[u8], stray: Stray) -> String {
    let line = line::trim(line);
    let holds_entry = || memmem::rfind(line, br#"{"version""#).is_some_and(|at| Fields::parse(&line[at..]).is_ok());
    let cause = match stray {
        Stray::Missing(field) => &format!("it has no `{field}`"),
        _ if line.trim_ascii().is_empty() => "it is blank",
        _ if line.starts_with(b"[") => {
            "it is a JSON array, where a log has one object a line (`jq -c '.[]'` makes one)"
        }
        _ if memmem::find(line, b"}\r{").is_some() => "its entries end in a bare carriage return, not a newline",
        _ if holds_entry() => "an entry was appended to a torn line; put a line break between the two to get it back",
        Stray::NotUtf8 => "it is not UTF-8",
        Stray::NotAnObject if line.starts_with(b"{") => "it is torn, or not valid JSON",
        Stray::NotAnObject => "it is not a JSON object",
    };
    format!("the line is skipped: {cause}")
}

/// The kind and message of each problem in an entry.
pub fn problems(fields: &Fields) -> Vec<(&'static str, String)> {
    let mut messages = Vec::new();
    if !fields.version.parse::<u64>().is_ok_and(|version| version >= 2) {
        messages.push("`version` must be a whole number from 2".to_owned());
    }
    messages.extend(timestamp(fields));
    messages.extend(grammar::content_id(&fields.content_id).unwrap_or_else(|invalid| Some(invalid.to_string())));
    let optional = [("trace_id", &fields.trace_id), ("entry_id", &fields.entry_id), ("caused_by", &fields.caused_by)];
    let labels = optional.into_iter().filter(|(_, text)| !text.is_empty()).chain([("requester", &fields.requester)]);
    let server = (!fields.server.is_empty()).then(|| grammar::server(&fields.server));
    let verdicts = labels.map(|(field, text)| grammar::label(field, text)).chain(server);
    messages.extend(
        verdicts.chain([grammar::action(&fields.action)]).filter_map(|verdict| Some(verdict.err()?.to_string())),
    );
    let is_list = || fields.tags.starts_with('[') && line::items(fields.tags).iter().all(|tag| tag.starts_with('"'));
    if is_given(fields.tags) && !is_list() {
        messages.push("`tags` must be an array of strings".into());
    }
    if is_given(fields.details) && !fields.details.starts_with('{') {
        messages.push("`details` must be an object".into());
    }
    messages.extend(standard::misfits(fields.details));
    if fields.line.len() > LONGEST_LINE {
        messages.push(format!("the line has {} bytes, and may have 64 KB", fields.line.len()));
    }
    let secrets = redact_json(fields.details).kinds.into_iter();
    let secrets = secrets.map(|kind| ("secret", format!("`details` holds a secret ({kind}); revoke it")));
    messages.into_iter().map(|message| ("bad-field", message)).chain(secrets).collect()
}

fn timestamp(fields: &Fields) -> Option<String> {
    let problem = if fields.time() == time::UNKNOWN {
        "is no ISO 8601 time, so the entry counts as the oldest and no time filter finds it"
    } else if !fields.timestamp.ends_with('Z') && fields.timestamp.parse::<jiff::Timestamp>().is_err() {
        "has no offset, and is read as UTC"
    } else {
        return None;
    };
    Some(format!("`timestamp` `{:.64}` {problem}", fields.timestamp))
}

fn is_given(json: &str) -> bool {
    !json.is_empty() && json != "null"
}
