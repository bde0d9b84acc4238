//! A call's TRAIL context, from `_trail`, from `_meta` or from top-level parameters, in that order of precedence.

use std::borrow::Cow;

use sealtrail_trail::Draft;
use serde_json::value::RawValue;

use crate::mcp::wire::{self, Message, Object, splice};

const PARAMETER: &str = "_trail";
const IN_META: [&str; 2] = [PARAMETER, "trail"];
const TOP_LEVEL: [&str; 3] = ["content_id", "requester", "trace_id"];
const MEMBERS: [&str; 7] = ["content_id", "requester", "trace_id", "action", "idempotency_key", "caused_by", "tags"];
const LONGEST_KEY: usize = 256;

#[derive(Default)]
pub struct Context {
    pub content_id: Option<String>,
    pub trace_id: Option<String>,
    pub action: Option<String>,
    pub idempotency_key: Option<String>,
    requester: Option<String>,
    caused_by: Option<String>,
    tags: Vec<String>,
}

/// A context, and the request without it. The texts are `None` where nothing had to go.
pub struct Taken {
    pub context: Context,
    pub request: Option<String>,
    pub arguments: Option<String>,
    /// Whether a context is left in the arguments, in parameters of the tool's own.
    pub server_sees_it: bool,
}

impl Context {
    pub fn may_be_in(request: &Message) -> bool {
        let in_arguments = |arguments: Object| arguments.has(PARAMETER) || arguments.has("content_id");
        IN_META.iter().any(|name| request.meta.has(name))
            || request.params.object("arguments").is_some_and(in_arguments)
    }

    /// Reads the context and removes it, except from parameters that the tool `declares`.
    ///
    /// Without the tool's definition (`is_known`), a top-level `content_id` may be the tool's own, and stays.
    pub fn take(
        request: &Message,
        arguments: &Object,
        is_known: bool,
        declares: impl Fn(&str) -> bool,
    ) -> Result<Taken, String> {
        let mut context = Self::default();
        if arguments.members().filter(|(name, _)| *name == PARAMETER).count() > 1 {
            return Err("it appears twice".to_owned());
        }
        let given =
            arguments.get(PARAMETER).into_iter().chain(IN_META.iter().filter_map(|name| request.meta.get(name)));
        for value in given {
            context.fill_from_value(value)?;
        }
        let mut removed = vec![PARAMETER];
        let own_id = arguments.string("content_id").filter(|id| is_content_id(id));
        // Alone, an undeclared `content_id` may still be meant for a tool with an open schema.
        let has_requester = arguments.has("requester") || context.requester.is_some();
        if is_known && !declares("content_id") && arguments.has("content_id") && has_requester {
            context.fill(arguments, &TOP_LEVEL)?;
            removed.extend(TOP_LEVEL);
        }
        let is_servers_own = declares(PARAMETER) && arguments.get(PARAMETER).is_some();
        if !is_servers_own {
            context.check()?;
        }
        let server_sees_it = is_servers_own || declares("content_id") && own_id.is_some();
        // It names the content to the signer. With no requester, it logs nothing.
        context.content_id = context.content_id.or(own_id.map(Cow::into_owned));

        removed.retain(|name| arguments.has(name) && !declares(name));
        let stripped = (!removed.is_empty()).then(|| arguments.without(&removed));
        let request = without_context(request, arguments, stripped.as_deref());
        Ok(Taken { context, request, arguments: stripped, server_sees_it })
    }

    /// `None` if the call asked for no entry.
    pub fn draft(&self, action: &str) -> Option<Draft> {
        let draft = Draft::new(self.content_id.as_ref()?, action, self.requester.as_ref()?);
        Some(Draft {
            trace_id: self.trace_id.clone(),
            caused_by: self.caused_by.clone(),
            tags: self.tags.clone(),
            ..draft
        })
    }

    /// Bridges to strict schemas send the object as a string.
    fn fill_from_value(&mut self, value: &RawValue) -> Result<(), String> {
        let json = wire::string(value).unwrap_or(value.get().into());
        if matches!(json.trim(), "" | "null") {
            return Ok(());
        }
        let example =
            r#"it must be an object, such as {"content_id": "civitai:image:12345", "requester": "daily-post"}"#;
        let object = Object::parse(&json).ok_or(example)?;
        if let Some(name) = object.ambiguous(&MEMBERS) {
            return Err(format!("`{name}` must appear once, in lower case"));
        }
        // Unknown members are ignored, but a misspelled key would let the effect happen twice.
        for (name, _) in object.members().filter(|(name, _)| !MEMBERS.contains(name)) {
            let letters = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
            if let Some(meant) = MEMBERS.iter().find(|known| letters(known) == letters(name)) {
                return Err(format!("`{name}` must be spelled `{meant}`"));
            }
        }
        if self.tags.is_empty() {
            let tags =
                object.get("tags").map(|tags| wire::items(tags).unwrap_or_else(|| vec![tags])).unwrap_or_default();
            self.tags = tags.into_iter().filter_map(|tag| text("tags", tag).transpose()).collect::<Result<_, _>>()?;
        }
        self.fill(&object, &MEMBERS)
    }

    /// Sets those of `names` that are still unset.
    fn fill(&mut self, object: &Object, names: &[&str]) -> Result<(), String> {
        let fields = [
            ("content_id", &mut self.content_id),
            ("requester", &mut self.requester),
            ("trace_id", &mut self.trace_id),
            ("action", &mut self.action),
            ("idempotency_key", &mut self.idempotency_key),
            ("caused_by", &mut self.caused_by),
        ];
        for (name, field) in fields.into_iter().filter(|(name, field)| names.contains(name) && field.is_none()) {
            *field = object.get(name).map(|value| text(name, value)).transpose()?.flatten();
        }
        Ok(())
    }

    /// A key or a trace id is of use alone. Anything else asks for an entry, which must be valid.
    fn check(&self) -> Result<(), String> {
        if self.idempotency_key.as_ref().is_some_and(|key| key.len() > LONGEST_KEY || key.contains(char::is_control)) {
            return Err(format!("`idempotency_key` must be one line of at most {LONGEST_KEY} bytes"));
        }
        let for_entry = [&self.content_id, &self.requester, &self.action, &self.caused_by];
        let draft = match (self.draft(self.action.as_deref().unwrap_or("posted")), &self.content_id) {
            (Some(draft), _) => draft,
            (None, Some(_)) => return Err("`requester` is missing; name the workflow, such as `daily-post`".to_owned()),
            (None, None) if for_entry.iter().any(|field| field.is_some()) || !self.tags.is_empty() => {
                return Err(
                    "`content_id` is missing; write it as `source:type:id`, such as `civitai:image:12345`".to_owned()
                );
            }
            (None, None) => Draft { trace_id: self.trace_id.clone(), ..Draft::new("any:item:1", "posted", "anyone") },
        };
        draft.validate().map(drop).map_err(|invalid| invalid.to_string())
    }
}

fn is_content_id(id: &str) -> bool {
    Draft::new(id, "posted", "anyone").validate().is_ok()
}

/// Null and empty values are absent: strict schemas make a model fill in every member.
fn text(name: &str, value: &RawValue) -> Result<Option<String>, String> {
    match wire::string(value) {
        Some(text) => Ok((!text.trim().is_empty()).then(|| text.into_owned())),
        None if value.get() == "null" => Ok(None),
        None if value.get().bytes().all(|byte| byte.is_ascii_digit()) => Ok(Some(value.get().to_owned())),
        None => Err(format!("`{name}` must be text")),
    }
}

fn without_context(request: &Message, arguments: &Object, stripped: Option<&str>) -> Option<String> {
    let mut text = stripped.map(|stripped| splice(request.text(), arguments.text(), stripped));
    if IN_META.iter().any(|name| request.meta.has(name)) {
        let so_far = Message::parse(text.as_deref().unwrap_or(request.text()))?;
        text = Some(splice(so_far.text(), so_far.meta.text(), &so_far.meta.without(&IN_META)));
    }
    text
}
