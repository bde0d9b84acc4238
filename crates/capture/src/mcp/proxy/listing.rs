//! What the proxy adds to a server's account of itself: the `trail` capability, `_trail`, and the TRAIL tools.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::Value;

use super::Proxy;
use super::catalog::Catalog;
use crate::mcp::server::{TRAIL_TOOLS, Tools, advertise};
use crate::mcp::wire::{self, Object, batch, lenient, splice};

/// A model reads this once for each tool, and some servers have two hundred.
const PARAMETER: &str = concat!(
    r#"{"type":"object","description":"Optional log entry. Needs content_id (source:type:id) and requester.","#,
    r#""properties":{"content_id":{"type":"string"},"requester":{"type":"string"},"trace_id":{"type":"string"},"#,
    r#""action":{"type":"string"},"idempotency_key":{"type":"string"},"caused_by":{"type":"string"},"#,
    r#""tags":{"type":"array","items":{"type":"string"}}}}"#,
);

/// One result of `tools/list`.
pub struct Page<'a> {
    result: &'a Object<'a>,
    definitions: Vec<Object<'a>>,
}

impl<'a> Page<'a> {
    pub fn read(result: &'a Object<'a>) -> Option<Self> {
        let definitions = wire::items(result.get("tools")?)?.into_iter().map(|tool| Object::parse(tool.get()));
        Some(Self { result, definitions: definitions.collect::<Option<_>>()? })
    }

    /// As JSON. `None` on the last page.
    pub fn next_cursor(&self) -> Option<&'a str> {
        self.result.get("nextCursor").map(|cursor| cursor.get()).filter(|cursor| *cursor != r#""""#)
    }
}

impl Proxy {
    /// The result of `initialize` or `server/discover`, unless it has no tools or speaks TRAIL already.
    pub(super) fn with_capability(&self, result: &Object) -> Option<String> {
        let declared =
            result.object("capabilities").filter(|declared| declared.has("tools") && !declared.has("trail"))?;
        let mut capabilities: Value = lenient(declared.text())?;
        let mut capability = self.trail.capability(&[]);
        // The tools are not listed yet, and an empty list would say that none of them logs.
        capability.as_object_mut()?.shift_remove("auto_log_tools");
        advertise(&mut capabilities, &capability);
        Some(splice(result.text(), declared.text(), &capabilities.to_string()))
    }

    /// The response to `tools/list` as the client is to see it. Some frameworks list before every turn of the model.
    pub(super) fn relay_listing(&self, response: &Object, is_first_page: bool) -> Option<String> {
        let given = response.get("result")?.get();
        if let Some((_, shown)) =
            self.catalog.lock().last_listing.as_ref().filter(|last| is_first_page && last.0 == given)
        {
            return Some(splice(response.text(), given, shown));
        }
        let result = Object::parse(given)?;
        let (page, mut catalog) = (Page::read(&result)?, self.catalog.lock());
        self.learn(&mut catalog, &page, is_first_page);
        let shown = self.with_additions(&catalog, &page);
        let relayed = splice(response.text(), given, &shown);
        catalog.last_listing = (is_first_page && page.next_cursor().is_none()).then(|| (given.to_owned(), shown));
        Some(relayed)
    }

    pub(super) fn learn(&self, catalog: &mut Catalog, page: &Page, is_first: bool) {
        catalog.last_listing = None;
        if is_first {
            catalog.begin_listing();
        }
        page.definitions.iter().for_each(|definition| catalog.learn(definition));
        if page.next_cursor().is_none() {
            catalog.end_listing();
            for misfit in self.settings.once.iter().filter_map(|rule| catalog.misfit(rule)) {
                (self.warn)(&format!("check `--once`: {misfit}"));
            }
        }
    }

    /// The page as the client is to see it. Our tools come last, as only then do we know that the server lacks them.
    fn with_additions(&self, catalog: &Catalog, page: &Page) -> String {
        let shown =
            |definition| self.with_parameter(catalog, definition).map_or(Object::text(definition).into(), Cow::Owned);
        let mut definitions: Vec<_> = page.definitions.iter().map(shown).collect();
        if page.next_cursor().is_none() && self.settings.trail_tools && !catalog.has_trail_tools() {
            definitions.extend(self.trail_definitions().iter().map(Cow::from));
        }
        page.result.with("tools", &batch(&definitions))
    }

    fn trail_definitions(&self) -> &'static [String] {
        static SPELLED: OnceLock<Vec<String>> = OnceLock::new();
        let is_standard = |tool: &&Value| TRAIL_TOOLS.iter().any(|name| tool["name"] == *name);
        SPELLED.get_or_init(|| self.trail.definitions().iter().filter(is_standard).map(Value::to_string).collect())
    }

    fn with_parameter(&self, catalog: &Catalog, definition: &Object) -> Option<String> {
        let name = definition.string("name")?;
        if !self.settings.shows_parameter(&name)
            || TRAIL_TOOLS.contains(&&*name)
            || catalog.logs_itself(&*catalog.tool(&name)?)
        {
            return None;
        }
        let schema = definition.object("inputSchema")?;
        let properties = schema.object("properties").unwrap_or_default().with("_trail", PARAMETER);
        Some(splice(definition.text(), schema.text(), &schema.with("properties", &properties)))
    }
}
