//! Makes `details` fit to store: on one line, without secrets or listed fields, and within a size.

use sealtrail_text::{mend_surrogates, redact_json};
use serde_json::Value;

use super::standard::is_standard;
use crate::line::{Scanner, items, members};

/// The link to the signed record, which nothing here may remove.
const LINK: &str = "sealtrail";
const CUT: &str = "…[truncated]";
/// With many members, it is more use to keep some of them legible than a sliver of each.
const LEAST_SHARE: usize = 1024;

/// The details to store in `room` bytes. What is lost on the way is added to `warnings`.
pub fn prepare(details: &str, redact_fields: &[String], room: usize, warnings: &mut Vec<String>) -> String {
    let paths: Vec<_> = redact_fields.iter().map(|field| field.strip_prefix("details.").unwrap_or(field)).collect();
    let compact = strip(&String::from_utf8_lossy(&mend_surrogates(details.as_bytes())), "", &paths);
    let redacted = redact_json(&compact);
    if redacted.count > 0 {
        warnings.push(format!("removed secrets from `details`: {}", redacted.kinds.join(", ")));
    }
    let size = redacted.text.len();
    if size <= room {
        return redacted.text.into_owned();
    }
    warnings.push(format!("shortened `details` from {size} bytes, as a line holds at most 64 KB"));
    let mark = format!(r#""_truncated":true,"_original_bytes":{size}"#);
    let mut kept = shrink_members(&redacted.text, room - mark.len() - 1);
    kept.push(mark);
    format!("{{{}}}", kept.join(","))
}

/// The value without white space, and without each member whose path ends in one of `fields`.
fn strip(json: &str, path: &str, fields: &[&str]) -> String {
    let member = |(name, value): (std::borrow::Cow<str>, &str)| {
        let fields = if path.is_empty() && name == LINK { &[] } else { fields };
        let path = format!("{path}.{name}");
        let is_listed = |field: &&str| path.strip_suffix(field).is_some_and(|before| before.ends_with('.'));
        (!fields.iter().any(is_listed)).then(|| format!("{}:{}", quote(&name), strip(value, &path, fields)))
    };
    match json.as_bytes().first() {
        Some(b'{') => format!("{{{}}}", members(json).into_iter().filter_map(member).collect::<Vec<_>>().join(",")),
        Some(b'[') => {
            format!("[{}]", items(json).into_iter().map(|item| strip(item, path, fields)).collect::<Vec<_>>().join(","))
        }
        _ => json.to_owned(),
    }
}

/// As much of the value as fits in `room` bytes, if anything does.
fn shrink(json: &str, room: usize) -> Option<String> {
    if json.len() <= room {
        return Some(json.to_owned());
    }
    let inside = room.checked_sub(CUT.len() + 8)?;
    Some(match json.as_bytes().first()? {
        b'{' => format!("{{{}}}", shrink_members(json, room).join(",")),
        b'[' => shrink_items(json, inside),
        _ => {
            let mut left = inside;
            let fits = |letter: &char| {
                let spelled = if *letter < ' ' { 6 } else { letter.len_utf8() + usize::from("\"\\".contains(*letter)) };
                left.checked_sub(spelled).map(|rest| left = rest).is_some()
            };
            quote(&(Scanner::new(json).text()?.chars().take_while(fits).collect::<String>() + CUT))
        }
    })
}

fn shrink_items(array: &str, mut room: usize) -> String {
    let mut kept = String::from("[");
    for item in items(array) {
        let Some(item) = room.checked_sub(1).and_then(|room| shrink(item, room)) else { break };
        room -= item.len() + 1;
        kept = kept + &item + ",";
    }
    kept + &quote(CUT) + "]"
}

/// Small members stay whole and large ones share what is left. The link and the standard members are served first.
fn shrink_members(object: &str, room: usize) -> Vec<String> {
    let mut members: Vec<_> = members(object).into_iter().enumerate().collect();
    let (mut room, mut kept) = (room - 2, Vec::new());
    let share = fair_share(members.iter().map(|(_, (name, value))| name.len() + value.len() + 4).collect(), room);
    members.sort_by_cached_key(|(_, (name, value))| (name != LINK, !is_standard(name), value.len()));
    for (place, (name, value)) in members {
        let name = quote(&name);
        if let Some(value) = share.min(room).checked_sub(name.len() + 2).and_then(|room| shrink(value, room)) {
            room -= name.len() + value.len() + 2;
            kept.push((place, format!("{name}:{value}")));
        }
    }
    kept.sort();
    kept.into_iter().map(|(_, member)| member).collect()
}

/// The size to cut the largest of `sizes` to, so that all fit in `room`.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (served, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - served);
        if *size > share {
            return share.max(LEAST_SHARE);
        }
        room -= size;
    }
    usize::MAX
}

pub fn quote(text: &str) -> String {
    Value::from(text).to_string()
}
