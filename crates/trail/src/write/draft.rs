//! An entry that is not yet written.

use serde::Serialize;
use serde_json::value::RawValue;

use super::grammar;
use crate::Invalid;
use crate::line::Scanner;

/// Deep enough for any real details, and shallow enough for every JSON reader of the line.
const DEEPEST_DETAILS: usize = 64;

/// What a caller says about an entry. The writer adds the version and the time.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// `source:type:id`
    pub content_id: String,
    /// One of [`ACTIONS`](crate::ACTIONS), or a lower-case word of your own.
    pub action: String,
    /// The workflow or person that asked.
    pub requester: String,
    /// A JSON object, kept as text so that large integers stay exact. Its `sealtrail` member always survives.
    pub details: Option<Box<RawValue>>,
    /// The pipeline run.
    pub trace_id: Option<String>,
    /// Give one to make a retry safe. The default is a new UUIDv7.
    pub entry_id: Option<String>,
    /// The `entry_id` of the entry that led to this one.
    pub caused_by: Option<String>,
    /// Free labels.
    pub tags: Vec<String>,
    /// The default is the writer's server.
    pub server: Option<String>,
}

impl Draft {
    /// A draft with the required fields.
    pub fn new(content_id: impl Into<String>, action: impl Into<String>, requester: impl Into<String>) -> Self {
        Self { content_id: content_id.into(), action: action.into(), requester: requester.into(), ..Self::default() }
    }

    /// Sets `details`. A value that is no JSON object is refused when the draft is validated.
    pub fn with_details(self, details: &(impl Serialize + ?Sized)) -> Self {
        let details = serde_json::value::to_raw_value(details).unwrap_or_else(|_| RawValue::FALSE.to_owned());
        Self { details: Some(details), ..self }
    }

    /// Whether a writer would take this draft. Returns warnings about what it would store as given.
    pub fn validate(&self) -> Result<Vec<String>, Invalid> {
        self.texts().try_for_each(|(field, text)| grammar::no_secret(field, text))?;
        let mut warnings = Vec::from_iter(grammar::content_id(&self.content_id)?);
        grammar::action(&self.action)?;
        self.server.as_deref().map(grammar::server).transpose()?;
        self.texts().skip(1).try_for_each(|(field, text)| grammar::label(field, text))?;
        grammar::tag_count(self.tags.len())?;
        if let Some(details) = self.details_json() {
            if !details.starts_with('{') || Scanner::at_most(details, DEEPEST_DETAILS).skip().is_none() {
                let problem = format!("must be a JSON object, at most {DEEPEST_DETAILS} levels deep");
                return Err(Invalid::new("details", problem, r#"{"platform": "telegram", "platform_id": "42"}"#));
            }
            warnings.extend(super::standard::misfits(details));
        }
        Ok(warnings)
    }

    pub(super) fn details_json(&self) -> Option<&str> {
        self.details.as_deref().map(RawValue::get).filter(|json| *json != "null")
    }

    /// The free-text fields, `content_id` first.
    fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let optional = [("trace_id", &self.trace_id), ("entry_id", &self.entry_id), ("caused_by", &self.caused_by)];
        [("content_id", &*self.content_id), ("requester", &*self.requester)]
            .into_iter()
            .chain(optional.into_iter().filter_map(|(field, text)| Some((field, text.as_deref()?))))
            .chain(self.tags.iter().map(|tag| ("tags", &**tag)))
    }
}
