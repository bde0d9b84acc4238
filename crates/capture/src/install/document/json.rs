//! Edits JSON in place, comments and all.

use std::borrow::Cow;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use sealtrail_text::mend_surrogates;
use serde_json::Value;

use super::{Members, differing};

/// Stands for the `\u` of half an emoji, which JavaScript writes and the parser refuses. Unicode never assigns it.
const HALF: char = '\u{10ffff}';

pub fn read(text: &str) -> Result<Members, String> {
    match parse(&hide_halves(text))?.to_serde_value() {
        None => Ok(Members::new()),
        Some(Value::Object(members)) => Ok(members),
        Some(_) => Err("it must hold one JSON object".to_owned()),
    }
}

pub fn rewrite(text: &str, old: &Members, new: &Members) -> Result<String, String> {
    let hidden = hide_halves(text);
    let root = parse(&hidden)?;
    update_object(&root.object_value_or_set(), old, new);
    Ok(if hidden == text { root.to_string() } else { root.to_string().replace(HALF, r"\u") })
}

/// Takes no more than the hosts do, so that a file which they cannot read is reported.
fn parse(text: &str) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text, &options).map_err(|error| format!("line {}: {}", error.line_display(), error.kind()))
}

fn hide_halves(text: &str) -> Cow<'_, str> {
    let Cow::Owned(mended) = mend_surrogates(text.as_bytes()) else { return text.into() };
    let (mut hidden, mut copied) = (String::new(), 0);
    for (at, _) in
        text.match_indices(r"\u").filter(|(at, _)| text.as_bytes().get(*at..at + 6) != mended.get(*at..at + 6))
    {
        hidden.push_str(&text[copied..at]);
        hidden.push(HALF);
        copied = at + 2;
    }
    (hidden + &text[copied..]).into()
}

fn update_object(object: &CstObject, old: &Members, new: &Members) {
    let named = |name: &str| {
        let mut properties = object.properties();
        properties.retain(|property| property.decoded_name().as_deref() == Some(name));
        properties
    };
    for (name, value) in new.iter().filter(|(name, value)| old.get(*name) != Some(value)) {
        // Of a name that is there twice, the hosts read the last.
        match named(name).pop().zip(old.get(name)) {
            Some((property, was)) if property.value().is_some_and(|node| update_within(&node, was, value)) => {}
            Some((property, _)) => property.set_value(input(value)),
            None => drop(object.append(name, input(value))),
        }
    }
    old.keys().filter(|name| !new.contains_key(*name)).flat_map(|name| named(name)).for_each(|gone| gone.remove());
}

fn update_array(array: &CstArray, old: &[Value], new: &[Value]) {
    let ((gone, come), elements) = (differing(old, new), array.elements());
    if gone == come && gone.clone().all(|at| old[at].is_object() && new[at].is_object()) {
        return gone.for_each(|at| _ = update_within(&elements[at], &old[at], &new[at]));
    }
    come.for_each(|at| drop(array.insert(at, input(&new[at]))));
    elements[gone].iter().cloned().for_each(CstNode::remove);
}

/// False if the node has to be replaced whole.
fn update_within(node: &CstNode, old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => node.as_object().map(|object| update_object(&object, old, new)),
        (Value::Array(old), Value::Array(new)) => node.as_array().map(|array| update_array(&array, old, new)),
        _ => None,
    }
    .is_some()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}
