//! Writes the SDKs' types from the JSON Schema of the Rust ones.

use std::fs;

use anyhow::Result;
use schemars::generate::SchemaSettings;
use sealtrail_batch::BatchStatus;
use sealtrail_evidence::batch::Tally;
use sealtrail_protocol::messages::{
    ApprovalStatus, Consumed, Decided, EvalRecorded, Gate, ModelEvent, ModelRecorded, RecordEval, RecordRollout,
    Recorded, RegisterRun, Registered, RolloutRecorded, Ruling, Settle,
};
use serde_json::{Map, Value};

use crate::workspace::root;

const NOTICE: &str = "The signer's messages. `cargo xtask types` writes this file from the Rust types.";

#[derive(Clone, Copy)]
enum Language {
    TypeScript,
    Python,
}

struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    is_required: bool,
}

pub fn write() -> Result<()> {
    files().iter().try_for_each(|(path, text)| Ok(fs::write(root().join(path), text)?))
}

fn files() -> [(&'static str, String); 2] {
    let definitions = definitions();
    let all = |define: fn(&str, &Value) -> String| -> String {
        definitions.iter().map(|(name, schema)| define(name, schema)).collect()
    };
    let typescript = format!("// {NOTICE}\n// biome-ignore-all format: generated\n{}", all(define_in_typescript));
    let python = format!(
        "\"\"\"{NOTICE}\"\"\"\n\n# fmt: off\n# ruff: noqa\nfrom typing import Any, Literal, NotRequired, TypedDict\n\n{}",
        all(define_in_python)
    );
    [("sdk/typescript/src/protocol.ts", typescript), ("sdk/python/src/sealtrail/protocol.py", python)]
}

fn definitions() -> Map<String, Value> {
    let mut generator = SchemaSettings::default().into_generator();
    macro_rules! add {
        ($($message:ty),*) => {$(generator.subschema_for::<$message>();)*};
    }
    add!(RegisterRun, Registered, Gate, Ruling, Settle, Recorded, Decided, ApprovalStatus, Consumed);
    add!(ModelEvent, ModelRecorded, RecordEval, EvalRecorded, RecordRollout, RolloutRecorded, BatchStatus, Tally);
    generator.take_definitions(true)
}

fn define_in_typescript(name: &str, schema: &Value) -> String {
    let comment = |schema: &Value, indent: &str| {
        let summary = schema["description"].as_str().and_then(|text| text.split("\n\n").next());
        summary.map(|text| format!("{indent}/** {} */\n", text.replace('\n', " "))).unwrap_or_default()
    };
    let line = |Field { name, schema, is_required }| {
        let mark = if is_required { "" } else { "?" };
        format!("{}  {name}{mark}: {};\n", comment(schema, "  "), Language::TypeScript.spell(schema))
    };
    let definition = match fields(schema) {
        Some(fields) => format!("interface {name} {{\n{}}}", fields.map(line).collect::<String>()),
        None => format!("type {name} = {};", Language::TypeScript.spell(schema)),
    };
    format!("\n{}export {definition}\n", comment(schema, ""))
}

/// In the functional form, since a field may be named `class`.
fn define_in_python(name: &str, schema: &Value) -> String {
    let line = |Field { name, schema, is_required }| match (Language::Python.spell(schema), is_required) {
        (spelled, true) => format!("    \"{name}\": \"{spelled}\",\n"),
        (spelled, false) => format!("    \"{name}\": NotRequired[\"{spelled}\"],\n"),
    };
    match fields(schema) {
        Some(fields) => format!("{name} = TypedDict(\"{name}\", {{\n{}}})\n", fields.map(line).collect::<String>()),
        None => format!("{name} = {}\n", Language::Python.spell(schema)),
    }
}

fn fields(schema: &Value) -> Option<impl Iterator<Item = Field<'_>>> {
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let properties = schema["properties"].as_object()?.iter();
    Some(properties.map(move |(name, schema)| Field { name, schema, is_required: is_required(name) }))
}

impl Language {
    fn spell(self, schema: &Value) -> String {
        let union = |spelled: Vec<String>| spelled.join(" | ");
        if let Some(reference) = schema["$ref"].as_str() {
            return reference.trim_start_matches("#/$defs/").to_owned();
        }
        if let Some(literals) = literals(schema) {
            return self.either(union(literals.clone()), format!("Literal[{}]", literals.join(", ")));
        }
        match (schema["anyOf"].as_array(), schema["type"].as_array()) {
            (Some(choices), _) => union(choices.iter().map(|choice| self.spell(choice)).collect()),
            (_, Some(kinds)) => union(kinds.iter().map(|kind| self.spell_kind(kind, schema)).collect()),
            _ => self.spell_kind(&schema["type"], schema),
        }
    }

    fn spell_kind(self, kind: &Value, schema: &Value) -> String {
        match kind.as_str() {
            Some("string") => self.either("string", "str"),
            Some("integer") => self.either("number", "int"),
            Some("number") => self.either("number", "float"),
            Some("boolean") => self.either("boolean", "bool"),
            Some("null") => self.either("null", "None"),
            Some("array") => {
                let item = self.spell(&schema["items"]);
                self.either(format!("Array<{item}>"), format!("list[{item}]"))
            }
            Some("object") => {
                let value = self.spell(&schema["additionalProperties"]);
                self.either(format!("Record<string, {value}>"), format!("dict[str, {value}]"))
            }
            _ => self.either("unknown", "Any"),
        }
    }

    fn either<T: Into<String>>(self, typescript: T, python: T) -> String {
        match self {
            Self::TypeScript => typescript.into(),
            Self::Python => python.into(),
        }
    }
}

/// An enum's values. Variants with a doc comment are listed apart from the rest.
fn literals(schema: &Value) -> Option<Vec<String>> {
    match (schema["oneOf"].as_array(), schema["enum"].as_array()) {
        (Some(groups), _) => groups.iter().map(literals).collect::<Option<Vec<_>>>().map(|groups| groups.concat()),
        (_, Some(values)) => Some(values.iter().map(Value::to_string).collect()),
        _ => schema.get("const").map(|value| vec![value.to_string()]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sdks_have_the_current_types() {
        for (path, text) in files() {
            assert!(fs::read_to_string(root().join(path)).unwrap() == text, "{path} is stale; run `cargo xtask types`");
        }
    }
}
