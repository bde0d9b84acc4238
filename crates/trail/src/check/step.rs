//! What an entry says about where its content stands in a pipeline.

use std::borrow::Cow;
use std::path::Path;

use crate::line::{Fields, Scanner, members};

/// The members of `details` by which servers name where on a platform a post went.
const AUDIENCES: [&str; 16] = [
    "chat_id",
    "chat",
    "channel_id",
    "channel",
    "message_thread_id",
    "thread_id",
    "room_id",
    "peer_id",
    "owner_id",
    "group_id",
    "page_id",
    "account_id",
    "subreddit",
    "destination",
    "recipient",
    "to",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Most candidates go no further.
    Candidate,
    Underway,
    /// Something must follow, even after a post elsewhere.
    Failing,
    /// It was posted or turned down, or the action is a custom one, of which we know nothing.
    Ended,
}

impl Step {
    pub fn of(fields: &Fields) -> Self {
        let is_rejected = |name| text(&members(fields.details), name).is_some_and(|verdict| verdict == "reject");
        match &*fields.action {
            "fetched" => Self::Candidate,
            "failed" | "retrying" => Self::Failing,
            "moderated" if is_rejected("result") => Self::Ended,
            "acknowledged" if is_rejected("decision") => Self::Ended,
            "guarded" if members(fields.details).contains(&("passed".into(), "false")) => Self::Ended,
            "selected" | "transformed" | "delegated" | "received" | "evaluated" | "moderated" | "guarded"
            | "acknowledged" => Self::Underway,
            _ => Self::Ended,
        }
    }
}

/// Where a post went, such as `telegram, chat_id -100123`. Unless it names both, its server or log stands in.
pub fn destination(fields: &Fields, log: &Path) -> String {
    let details = members(fields.details);
    let audience = |name: &&str| text(&details, name).map(|value| format!("{name} {value}"));
    let audiences: Vec<_> = AUDIENCES.iter().filter_map(audience).collect();
    let platform = text(&details, "platform").map(Cow::into_owned);
    let writer = (platform.is_none() || audiences.is_empty()).then(|| match &*fields.server {
        "" => log.display().to_string(),
        server => server.to_owned(),
    });
    let platform = platform.filter(|platform| writer.as_ref() != Some(platform));
    writer.into_iter().chain(platform).chain(audiences).collect::<Vec<_>>().join(", ")
}

/// A number reads as its digits, since servers write one chat's id both ways.
fn text<'a>(details: &[(Cow<str>, &'a str)], wanted: &str) -> Option<Cow<'a, str>> {
    Scanner::new(details.iter().rfind(|(name, _)| name == wanted)?.1).text().filter(|text| !text.is_empty())
}
