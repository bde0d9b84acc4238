//! The key under which a call acts at most once. The signer keeps the keys.

use sealtrail_evidence::Hash;
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_protocol::messages::Once;
use sealtrail_trail::{Entry, Paging};
use serde_json::Value;

use super::Call;
use crate::mcp::proxy::{OnceRule, Proxy};
use crate::mcp::wire::{self, Object, lenient};

/// With no content id, the same arguments are a retry for this long. Tomorrow they are a new message.
const WINDOW_SECONDS: u32 = 600;

impl Call {
    /// The operator's key for a piece of content holds beside the caller's, or a fresh one would post it again.
    pub(super) fn once(&self, proxy: &Proxy) -> Result<Option<Once>, sealtrail_trail::Error> {
        let scope = || format!("{}/{}", proxy.name, self.tool);
        Ok(match (proxy.settings.once_rule(&self.tool), &self.context.content_id, &self.context.idempotency_key) {
            (Some(rule), Some(content_id), twin) => {
                let key = format!("{}/{content_id}{}", scope(), self.named_arguments(rule));
                let done_elsewhere = self.is_in_log(proxy, rule, &key)?;
                Some(Once { key, done_elsewhere, twin: twin.clone(), ..Once::default() })
            }
            (_, _, Some(key)) => Some(Once { key: key.clone(), same_args: true, ..Once::default() }),
            (Some(_), None, None) => {
                let key = scope() + &suffix(self.gate.args.get());
                Some(Once { key, window_secs: Some(WINDOW_SECONDS), ..Once::default() })
            }
            (None, _, None) => None,
        })
    }

    fn arguments(&self) -> Object<'_> {
        Object::parse(self.gate.args.get()).unwrap_or_default()
    }

    fn named_arguments(&self, rule: &OnceRule) -> String {
        let arguments = self.arguments();
        // A model writes the same chat as 42 and as "42".
        let value = |name: &String| match arguments.get(name).map_or("null", |value| value.get()) {
            number if number.parse::<i128>().is_ok() => format!("\"{number}\""),
            other => other.to_owned(),
        };
        let values: Vec<_> = rule.arguments.iter().map(value).collect();
        if values.is_empty() { String::new() } else { suffix(&wire::batch(&values)) }
    }

    fn is_in_log(&self, proxy: &Proxy, rule: &OnceRule, key: &str) -> Result<bool, sealtrail_trail::Error> {
        let entries = self.earlier_entries(proxy, &[&self.usual_action], Paging::ALL)?;
        Ok(entries.iter().any(|entry| !self.is_other_effect(entry, rule, key)))
    }

    /// An entry that does not say where the content went counts as this post: a double post is the worse mistake.
    fn is_other_effect(&self, entry: &Entry, rule: &OnceRule, key: &str) -> bool {
        let (details, arguments) = (entry.details(), self.arguments());
        let named_part = key.rfind('#').filter(|_| !rule.arguments.is_empty()).map(|at| &key[..=at]);
        let logged_key = details.get("idempotency_key").and_then(Value::as_str);
        let has_other_key =
            logged_key.zip(named_part).is_some_and(|(logged, start)| logged.starts_with(start) && logged != key);
        let differs = |name: &String| {
            let given: Option<Value> = arguments.get(name).and_then(|value| lenient(value.get()));
            let texts =
                details.get(name).and_then(super::details::text).zip(given.as_ref().and_then(super::details::text));
            texts.is_some_and(|(logged, given)| logged != given && !logged.contains("[redacted]"))
        };
        has_other_key || logged_key != Some(key) && rule.arguments.iter().any(differs)
    }
}

/// Stands for the JSON in a key, which people see: arguments may be long or secret.
pub(super) fn suffix(json: &str) -> String {
    let canonical = canonicalize(json.as_bytes(), Mode::Lossless).unwrap_or_else(|_| json.into());
    format!("#{}", &Hash::of(&canonical).hex()[..32])
}
