//! Finds the specification's standard details in a result, where the settings point or where servers usually put them.

use sealtrail_text::redact;
use serde_json::{Value, json};

use super::ending::{Ending, blocks};
use crate::mcp::proxy::settings::{Pointer, ToolSettings};
use crate::mcp::wire::lenient;

/// The objects in which APIs wrap an answer.
const WRAPPERS: [&str; 5] = ["", "/result", "/data", "/error", "/parameters"];
const IDS: [&str; 6] = ["platform_id", "message_id", "messageId", "post_id", "postId", "id"];
const URLS: [&str; 4] = ["permalink", "html_url", "url", "link"];
/// A larger result is a document, not a receipt.
const LARGEST_RECEIPT: usize = 1 << 20;
const LONGEST_MESSAGE: usize = 1000;

/// The specification's error types with their signs, the most specific first. A sign is a run of whole words.
const ERROR_TYPES: [(&str, &[&str]); 6] = [
    ("rate_limit", &["429", "rate limit", "rate limited", "ratelimited", "too many requests", "flood", "quota"]),
    (
        "auth",
        &[
            "401",
            "403",
            "auth",
            "unauthorized",
            "forbidden",
            "authentication",
            "access denied",
            "permission denied",
            "eacces",
            "invalid token",
            "api key",
        ],
    ),
    ("timeout", &["408", "504", "timeout", "timed out", "etimedout"]),
    ("network", &["network", "connect", "connection", "econnrefused", "econnreset", "enotfound", "fetch failed"]),
    ("server", &["500", "502", "503", "server", "internal error", "bad gateway", "unavailable"]),
    ("validation", &["400", "422", "invalid", "validation", "required", "bad request", "too long", "unknown tool"]),
];

pub fn of_success(ending: &Ending, settings: &ToolSettings, is_post: bool) -> Value {
    let payload = payload(ending);
    let url = find(&payload, settings.url.as_ref(), &URLS).or_else(|| is_post.then(|| only_link(ending)).flatten());
    json!({ "platform_id": find(&payload, settings.platform_id.as_ref(), &IDS), "url": url })
}

pub fn of_error(ending: &Ending, settings: &ToolSettings) -> Value {
    let (payload, words) = (payload(ending), ending.words());
    // Redacted before it is cut, or half a secret would pass.
    let message: String = redact(&words).text.chars().take(LONGEST_MESSAGE).collect();
    let stated = find(&payload, settings.retry_after.as_ref(), &["retry_after", "retryAfter"])
        .and_then(|text| text.parse().ok());
    let retry_after = match ending {
        Ending::Lost(loss) => loss.retry_after,
        _ => stated.or_else(|| seconds_to_wait(&message)).map(|seconds: f64| seconds.ceil() as u64),
    };
    let kind = find(&payload, settings.error_type.as_ref(), &["type"]).as_deref().and_then(error_type);
    let kind = kind.or_else(|| error_type(&message)).or(retry_after.map(|_| "rate_limit"));
    let mut error = json!({ "type": kind.unwrap_or("unknown"), "message": message });
    if let Some(seconds) = retry_after {
        error["retry_after"] = seconds.into();
    }
    error
}

/// A string or a number, as text.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// What pointers point into: the structured content, else the first text that is JSON, or an error's data.
fn payload(ending: &Ending) -> Value {
    let read = |json: &str| (json.len() <= LARGEST_RECEIPT).then(|| lenient::<Value>(json)).flatten();
    let payload = match ending {
        Ending::Result(result) => {
            let structured = result.get("structuredContent").and_then(|json| read(json.get()));
            // SDKs wrap a tool's plain string, JSON or not, in an object of one member.
            let is_wrapped_text = |value: &Value| {
                value["result"].is_string() && value.as_object().is_some_and(|members| members.len() == 1)
            };
            let in_text = || blocks(result).find_map(|block| read(&block.string("text")?));
            if structured.as_ref().is_some_and(is_wrapped_text) {
                in_text().or(structured)
            } else {
                structured.or_else(in_text)
            }
        }
        Ending::Error(error) => error.get("data").and_then(|json| read(json.get())),
        Ending::Lost(_) => None,
    };
    payload.unwrap_or_default()
}

fn find(payload: &Value, pointer: Option<&Pointer>, usual_names: &[&str]) -> Option<String> {
    let under_name = |name: &&str| WRAPPERS.iter().find_map(|wrapper| text(payload.pointer(wrapper)?.get(name)?));
    match pointer {
        Some(pointer) => text(pointer.get(payload)?),
        None => usual_names.iter().find_map(under_name),
    }
}

/// The link in a receipt such as `Posted: https://…`, unless there are several.
fn only_link(ending: &Ending) -> Option<String> {
    let words =
        Some(ending.words()).filter(|words| words.len() <= LONGEST_MESSAGE && !words.starts_with(['{', '[']))?;
    let mut links = words.split_whitespace().filter(|word| word.starts_with("https://") || word.starts_with("http://"));
    let link = links.next().filter(|_| links.next().is_none())?;
    Some(link.trim_end_matches(['.', ',', ')']).to_owned())
}

fn error_type(message: &str) -> Option<&'static str> {
    let words = format!(" {} ", message.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), " "));
    let shows = |signs: &[&str]| signs.iter().any(|sign| words.contains(&format!(" {sign} ")));
    ERROR_TYPES.into_iter().find(|(_, signs)| shows(signs)).map(|(kind, _)| kind)
}

fn seconds_to_wait(message: &str) -> Option<f64> {
    let message = message.to_lowercase().replace(['_', '-'], " ");
    let (_, rest) =
        ["retry after", "retry in", "try again in", "flood wait"].iter().find_map(|sign| message.split_once(sign))?;
    let rest = rest.trim_start_matches([' ', ':', '=', '"']);
    let (number, unit) =
        rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(rest.len()));
    let units = [("ms", 0.001), ("milli", 0.001), ("min", 60.0), ("hour", 3600.0)];
    let scale = units.into_iter().find(|(name, _)| unit.trim_start().starts_with(name)).map_or(1.0, |(_, scale)| scale);
    Some(number.trim_end_matches('.').parse::<f64>().ok()? * scale)
}

#[cfg(test)]
mod tests {
    use super::{error_type, seconds_to_wait};

    #[test]
    fn an_error_is_read_by_whole_words() {
        assert_eq!(error_type("Error 429: Too Many Requests"), Some("rate_limit"));
        assert_eq!(error_type("connect ECONNREFUSED"), Some("network"));
        assert_eq!(error_type("the author of post 14290 left"), None);
    }

    #[test]
    fn a_wait_is_read_in_its_unit() {
        for (message, seconds) in
            [("Retry-After: 30.", 30.0), ("try again in 2 minutes", 120.0), ("retry in 500ms", 0.5)]
        {
            assert_eq!(seconds_to_wait(message), Some(seconds));
        }
        assert_eq!(seconds_to_wait("retry after lunch"), None);
    }
}
