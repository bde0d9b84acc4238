//! What each field may hold, and the nearest value that it could have held.

use sealtrail_text::redact;

use crate::Invalid;

const EXAMPLE_ID: &str = "civitai:image:12345";
/// With these, the fields other than `details` never fill half a line.
const LONGEST_STRAY_ID: usize = 2048;
const LONGEST_LABEL: usize = 256;
const MOST_TAGS: usize = 64;
const LONGEST_TAG_BYTES: usize = 192;

/// Makes a valid `server` of any name: `My Server_2` becomes `my-server-2`.
pub fn server_name(name: &str) -> String {
    slug(name, 64).unwrap_or_else(|| "server".into())
}

/// Returns a warning for an id that has a source but strays from the grammar.
pub fn content_id(id: &str) -> Result<Option<String>, Invalid> {
    let refuse = |problem: &str| Err(Invalid::new("content_id", problem, nearest_id(id)));
    let Some((source, rest)) = id.split_once(':') else { return refuse("must be `source:type:id`") };
    if !is_slug(source, 32) {
        return refuse("must start with a source of at most 32 lower-case letters, digits and hyphens");
    }
    if rest.trim().is_empty() || rest.ends_with(':') {
        return refuse("must be `source:type:id`, and ends before the id");
    }
    if id.contains(char::is_control) || id.chars().count() > LONGEST_STRAY_ID {
        return refuse(&format!("must be one line of at most {LONGEST_STRAY_ID} characters"));
    }
    let is_id = |id: &str| !id.contains(':') && id.chars().count() <= 256;
    let is_exact = rest.split_once(':').is_some_and(|(kind, id)| is_slug(kind, 32) && is_id(id));
    Ok((!is_exact).then(|| format!("`content_id` `{id}` is not `source:type:id`, like `{}`", nearest_id(id))))
}

pub fn action(action: &str) -> Result<(), Invalid> {
    let problem = "must be one lower-case or hyphenated word of at most 32 characters";
    let refusal = || Invalid::new("action", problem, slug(action, 32).unwrap_or_else(|| "posted".into()));
    (is_slug(action, 32) && !action.ends_with('-') && !action.contains("--")).then_some(()).ok_or_else(refusal)
}

pub fn server(server: &str) -> Result<(), Invalid> {
    let problem = "must be at most 64 lower-case letters, digits and hyphens";
    is_slug(server, 64).then_some(()).ok_or_else(|| Invalid::new("server", problem, server_name(server)))
}

/// A requester, a tag, or the id of a trace or an entry.
pub fn label(field: &'static str, text: &str) -> Result<(), Invalid> {
    let (length, longest, unit) = match field {
        "trace_id" => (text.chars().count(), 64, "characters"),
        "tags" => (text.len(), LONGEST_TAG_BYTES, "bytes each"),
        _ => (text.chars().count(), LONGEST_LABEL, "characters"),
    };
    let is_label = !text.trim().is_empty() && length <= longest && !text.contains(char::is_control);
    let refusal = || Invalid::new(field, format!("must be one line of 1 to {longest} {unit}"), example(field));
    is_label.then_some(()).ok_or_else(refusal)
}

pub fn tag_count(count: usize) -> Result<(), Invalid> {
    let refusal = || Invalid::new("tags", format!("must be at most {MOST_TAGS}"), r#"["nsfw", "priority:high"]"#);
    (count <= MOST_TAGS).then_some(()).ok_or_else(refusal)
}

/// A secret in an id is refused, not masked: a changed id would never be found again.
pub fn no_secret(field: &'static str, text: &str) -> Result<(), Invalid> {
    let refusal = |kind| Invalid::new(field, format!("holds a secret ({kind}); leave that out"), example(field));
    redact(text).kinds.first().map(refusal).map_or(Ok(()), Err)
}

fn example(field: &str) -> &'static str {
    match field {
        "content_id" => EXAMPLE_ID,
        "requester" => "daily-post",
        "trace_id" => "daily-2026-04-05-001",
        "tags" => "priority:high",
        _ => "019576a0-7c00-7000-8000-000000000001",
    }
}

fn nearest_id(id: &str) -> String {
    let (source, kind, item) = match id.split_once(':') {
        Some((_, rest)) if rest.starts_with("//") => ("web", "page", id),
        Some((source, rest)) => match rest.split_once(':').filter(|(_, item)| !item.starts_with("//")) {
            Some((kind, item)) => (source, kind, item),
            None => (source, "", rest),
        },
        None => ("", "", id),
    };
    let item: String = item.trim().chars().filter(|letter| !letter.is_control()).take(80).collect();
    let item = if item.is_empty() { "12345".into() } else { item.replace(':', "%3A") };
    let or = |text, default: &str| slug(text, 32).unwrap_or_else(|| default.into());
    format!("{}:{}:{item}", or(source, "custom"), or(kind, "item"))
}

fn is_slug(text: &str, longest: usize) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=longest).contains(&text.len()) && !text.starts_with('-') && text.bytes().all(is_allowed)
}

fn slug(text: &str, longest: usize) -> Option<String> {
    let words: Vec<_> =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(longest);
    Some(slug.trim_end_matches('-').to_owned()).filter(|slug| !slug.is_empty())
}
