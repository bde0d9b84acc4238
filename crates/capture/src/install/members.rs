//! Small steps on the members of settings.

use serde_json::{Map, Value};

pub(super) type Members = Map<String, Value>;

/// The object under this name, made if it is absent.
pub(super) fn object<'a>(parent: &'a mut Members, name: &str) -> Result<&'a mut Members, String> {
    or_else(parent, name, Members::new().into()).as_object_mut().ok_or_else(|| format!("`{name}` must be an object"))
}

/// The list under this name, made if it is absent.
pub(super) fn list<'a>(parent: &'a mut Members, name: &str) -> Result<&'a mut Vec<Value>, String> {
    or_else(parent, name, Value::Array(Vec::new())).as_array_mut().ok_or_else(|| format!("`{name}` must be a list"))
}

/// Lets `take` remove things from a member, and removes the member too if that empties it.
pub(super) fn take_from(parent: &mut Members, name: &str, take: impl FnOnce(&mut Value)) {
    if let Some(member) = parent.get_mut(name).filter(|member| !is_empty(member)) {
        take(member);
        if is_empty(member) {
            parent.shift_remove(name);
        }
    }
}

/// Keeps the members of an object whose names pass.
pub(super) fn keep_names(object: &mut Value, keep: impl Fn(&str) -> bool) {
    object.as_object_mut().into_iter().for_each(|members| members.retain(|name, _| keep(name)));
}

pub(super) fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

pub(super) fn text<'a>(parent: &'a Members, name: &str) -> Option<&'a str> {
    parent.get(name)?.as_str()
}

pub(super) fn items<'a>(parent: &'a Members, name: &str) -> &'a [Value] {
    parent.get(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn or_else<'a>(parent: &'a mut Members, name: &str, empty: Value) -> &'a mut Value {
    let member = parent.entry(name).or_insert(Value::Null);
    if member.is_null() {
        *member = empty;
    }
    member
}
