//! A call as rules see it, and the variables that it gives to their conditions.

use std::cell::OnceCell;
use std::collections::HashMap;

use cel::{Context, Value};
use serde_json::Value as Json;

use super::Conditions;
use crate::Call;
use crate::actions::{Access, Actions, Command};

pub(super) const VARIABLES: &[&str] = &[
    "args",
    "tool",
    "class",
    "agent",
    "principal",
    "tenant",
    "commands",
    "reads",
    "writes",
    "deletes",
    "sql",
    "hosts",
];

/// As deep as `serde_json` parses.
const MAX_DEPTH: usize = 128;

pub(crate) struct Subject<'a> {
    pub call: &'a Call<'a>,
    pub actions: &'a Actions,
    conditions: &'a Conditions,
    /// Built only once a rule with a condition selects the tool.
    scope: OnceCell<Context<'a, 'static>>,
}

impl<'a> Subject<'a> {
    pub fn new(call: &'a Call<'a>, actions: &'a Actions, conditions: &'a Conditions) -> Self {
        Self { call, actions, conditions, scope: OnceCell::new() }
    }

    pub(super) fn scope(&self) -> &Context<'a, 'static> {
        self.scope.get_or_init(|| {
            let mut scope = self.conditions.root.new_inner_scope();
            for &name in &self.conditions.variables {
                scope.add_variable_from_value(name, self.variable(name));
            }
            scope
        })
    }

    fn variable(&self, name: &str) -> Value {
        let Self { call, actions, .. } = self;
        match name {
            "args" if call.args.is_null() => HashMap::<String, Value>::new().into(),
            "args" => from_json(call.args, 0),
            "tool" => call.tool.into(),
            "class" => actions.class.into(),
            "agent" => call.agent.into(),
            "principal" => call.principal.unwrap_or_default().into(),
            "tenant" => call.tenant.into(),
            "commands" => actions.commands.iter().map(command).collect::<Vec<_>>().into(),
            "reads" => self.paths(&[Access::Read, Access::Upload]),
            "writes" => self.paths(&[Access::Write]),
            "deletes" => self.paths(&[Access::Delete, Access::Wipe]),
            "sql" => actions.sql.clone().into(),
            "hosts" => actions.hosts.clone().into(),
            _ => Value::Null,
        }
    }

    fn paths(&self, accesses: &[Access]) -> Value {
        let files = self.actions.files.iter().filter(|(access, _)| accesses.contains(access));
        files.map(|(_, path)| path.to_string()).collect::<Vec<_>>().into()
    }
}

fn command(command: &Command) -> Value {
    HashMap::from([("program", Value::from(command.program.as_str())), ("args", command.args.clone().into())]).into()
}

/// Whole numbers become signed, as CEL's literals are.
fn from_json(json: &Json, depth: usize) -> Value {
    match json {
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => (number.as_i64().map(Value::Int))
            .or_else(|| number.as_u64().map(Value::UInt))
            .or_else(|| number.as_f64().map(Value::Float))
            .unwrap_or(Value::Null),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) if depth < MAX_DEPTH => {
            items.iter().map(|item| from_json(item, depth + 1)).collect::<Vec<_>>().into()
        }
        Json::Object(members) if depth < MAX_DEPTH => {
            let members = members.iter().map(|(key, value)| (key.clone(), from_json(value, depth + 1)));
            members.collect::<HashMap<_, _>>().into()
        }
        _ => Value::Null,
    }
}
