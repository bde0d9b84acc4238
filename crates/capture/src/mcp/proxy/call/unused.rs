//! `exclude_used`: leaves the items that were already posted out of a source's result.

use std::collections::HashSet;

use serde_json::Value;
use serde_json::value::RawValue;

use super::Call;
use super::ending::blocks;
use crate::mcp::proxy::Proxy;
use crate::mcp::proxy::settings::ExcludeUsed;
use crate::mcp::wire::{self, Object, lenient, splice};

impl Call {
    /// `None` if nothing is left out. Servers give the list twice, as structured content and as text.
    pub(super) fn without_used(&self, proxy: &Proxy, result: &Object) -> Option<String> {
        let rule = proxy.settings.tool(&self.tool).exclude_used.as_ref().filter(|_| !result.is_true("isError"))?;
        let structured = result.get("structuredContent").map(RawValue::get);
        let structured = structured.and_then(|json| Some((json, filter(proxy, rule, json)?)));
        let texts = blocks(result).filter_map(|block| {
            let filtered = filter(proxy, rule, &block.string("text")?)?;
            Some((block.get("text")?.get(), Value::from(filtered).to_string()))
        });
        let mut edits: Vec<_> = texts.chain(structured).collect();
        // From the last to the first, so that the places of the others hold.
        edits.sort_by_key(|(old, _)| std::cmp::Reverse(old.as_ptr()));
        let mut filtered = result.text().to_owned();
        edits.iter().for_each(|(old, new)| filtered.replace_range(wire::place(result.text(), old), new));
        (!edits.is_empty()).then_some(filtered)
    }
}

fn filter(proxy: &Proxy, rule: &ExcludeUsed, json: &str) -> Option<String> {
    let root: &RawValue = serde_json::from_str(json).ok()?;
    let list = rule.items.names().try_fold(root, |value, name| match Object::parse(value.get()) {
        Some(object) => object.get(&name),
        None => wire::items(value)?.get(name.parse::<usize>().ok()?).copied(),
    })?;
    let content_id =
        |item: &RawValue| Some(rule.prefix.clone() + &super::details::text(rule.id.get(&lenient(item.get())?)?)?);
    let items: Vec<_> = wire::items(list)?.into_iter().map(|item| (item.get(), content_id(item))).collect();
    let candidates = items.iter().filter_map(|(_, id)| id.clone()).collect();
    let unused: HashSet<_> =
        proxy.note("cannot tell which items are used", proxy.all_logs.unused(candidates, None))?.into_iter().collect();
    let kept: Vec<_> = items
        .iter()
        .filter(|(_, id)| id.as_ref().is_none_or(|id| unused.contains(id)))
        .map(|(item, _)| *item)
        .collect();
    (kept.len() < items.len()).then(|| splice(json, list.get(), &wire::batch(&kept)))
}
