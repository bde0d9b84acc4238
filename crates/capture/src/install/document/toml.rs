//! Edits TOML in place, comments and all.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::{Members, differing};

/// `[mcp_servers]` and `[mcp_servers.NAME]` get headers. What lies deeper is written inline.
const HEADER_DEPTH: usize = 2;

pub fn read(text: &str) -> Result<Members, String> {
    Ok(members(parse(text)?.as_table()))
}

pub fn rewrite(text: &str, old: &Members, new: &Members) -> Result<String, String> {
    let mut document = parse(text)?;
    update_table(document.as_table_mut(), old, new, 0);
    // The library writes `\n` whatever it read.
    let written = document.to_string();
    Ok(if text.contains("\r\n") { written.replace("\r\n", "\n").replace('\n', "\r\n") } else { written })
}

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })
}

fn members(table: &dyn TableLike) -> Members {
    let member = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => plain(value),
        Item::Table(table) => members(table).into(),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| members(table)).collect(),
    };
    table.iter().map(|(name, item)| (name.to_owned(), member(item))).collect()
}

fn plain(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().replace("\r\n", "\n").into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(items) => items.iter().map(plain).collect(),
        Toml::InlineTable(table) => members(table).into(),
    }
}

fn update_table(table: &mut dyn TableLike, old: &Members, new: &Members, depth: usize) {
    old.keys().filter(|name| !new.contains_key(*name)).for_each(|name| drop(table.remove(name)));
    for (name, value) in new.iter().filter(|(name, value)| old.get(*name) != Some(value)) {
        match table.get_mut(name).zip(old.get(name)) {
            Some((present, was)) => update_item(present, was, value, depth + 1),
            None => drop(table.insert(name, item(value, depth + 1))),
        }
    }
}

fn update_item(present: &mut Item, old: &Value, new: &Value, depth: usize) {
    if let (Some(table), Value::Object(old), Value::Object(new)) = (present.as_table_like_mut(), old, new) {
        update_table(table, old, new, depth);
    } else if let (Some(array), Value::Array(old), Value::Array(new)) = (present.as_array_mut(), old, new) {
        update_array(array, old, new);
    } else {
        let mut replacement = inline(new);
        *replacement.decor_mut() = present.as_value().map(|value| value.decor().clone()).unwrap_or_default();
        *present = replacement.into();
    }
}

fn update_array(array: &mut Array, old: &[Value], new: &[Value]) {
    let is_one_line = !array.to_string().contains('\n');
    let (gone, come) = differing(old, new);
    gone.rev().for_each(|at| drop(array.remove(at)));
    come.for_each(|at| array.insert(at, inline(&new[at])));
    if is_one_line {
        array.fmt();
    }
}

fn item(value: &Value, depth: usize) -> Item {
    let Some(members) = value.as_object().filter(|_| depth <= HEADER_DEPTH) else { return inline(value).into() };
    let mut table: Table = members.iter().map(|(name, value)| (name, item(value, depth + 1))).collect();
    table.set_implicit(!members.is_empty());
    table.into()
}

fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(inline).collect::<Array>().into(),
        Value::Object(members) => {
            members.iter().map(|(name, value)| (name, inline(value))).collect::<InlineTable>().into()
        }
        Value::String(text) => text.into(),
        // Only text, and lists and tables of it, are ever written. `Document` refuses any other change.
        other => other.to_string().into(),
    }
}
