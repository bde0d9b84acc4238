//! What clients are told: the tools' schemas, and the `trail` capability.

use sealtrail_trail::{ACTIONS, Writer};
use serde_json::{Value, json};

/// The specification's three tools, which the proxy adds to a server.
pub const TRAIL_TOOLS: [&str; 3] = ["get_trail", "mark_trail", "get_trail_stats"];
/// The capability's name under `extensions`, where a name needs its owner's prefix.
pub const EXTENSION: &str = "io.github.timoncool/trail";

/// Puts the `trail` capability in three places, since some clients drop the one that the specification names.
pub fn advertise(capabilities: &mut Value, trail: &Value) {
    let Some(capabilities) = capabilities.as_object_mut() else { return };
    capabilities.insert("trail".into(), trail.clone());
    for (group, name) in [("experimental", "trail"), ("extensions", EXTENSION)] {
        let group = capabilities.entry(group).or_insert(Value::Null);
        if group.is_null() || group.is_object() {
            group[name] = trail.clone();
        }
    }
}

pub fn capability(writer: &Writer, auto_log_tools: &[String]) -> Value {
    let mut capability = json!({
        "version": 2,
        "server": writer.server(),
        "conformance": "full",
        "actions": ACTIONS,
        "auto_log_tools": auto_log_tools,
        "supports": { "trace_id": true, "entry_id": true, "caused_by": true, "tags": true, "server_field": true },
    });
    if let Some(days) = writer.settings().retention_days {
        capability["retention_days"] = days.get().into();
    }
    capability
}

pub fn all() -> Vec<Value> {
    vec![get_trail(), mark_trail(), get_trail_stats(), get_unused_ids()]
}

fn get_trail() -> Value {
    let properties = json!({
        "content_id": text("A whole id, or a prefix that ends in ':' such as 'civitai:image:'"),
        "action": { "anyOf": [{ "type": "string" }, texts("Any of these")], "description": "One action or several" },
        "requester": { "type": "string" },
        "trace_id": { "type": "string" },
        "server": { "type": "string" },
        "tags": texts("Entries that have all of these"),
        "since": since(),
        "until": text("Up to and including this time"),
        "limit": { "type": "integer", "minimum": 0, "default": 50, "description": "0 for all" },
        "offset": { "type": "integer", "minimum": 0, "default": 0 },
    });
    let description = "Find entries of the content log, newest first. Returns {entries, total}.";
    tool("get_trail", description, properties, &[], true)
}

fn mark_trail() -> Value {
    let properties = json!({
        "content_id": text("source:type:id, such as 'civitai:image:12345'"),
        "action": text(&format!("{}, or a lower-case word of your own", ACTIONS.join(", "))),
        "requester": text("The workflow, task or user that asked"),
        "details": {
            "type": "object",
            "additionalProperties": true,
            "description": "Such as platform, platform_id, url, reason, error {type, message}, cost {usd}",
        },
        "trace_id": text("The same for all steps of one pipeline run"),
        "entry_id": text("Give one to make a retry safe: it is stored once"),
        "caused_by": text("The entry_id of the step that led to this one"),
        "tags": texts("Free labels"),
    });
    let description = "Record what happened to a piece of content. Returns the stored entry.";
    tool("mark_trail", description, properties, &["content_id", "action", "requester"], false)
}

fn get_trail_stats() -> Value {
    let properties = json!({
        "requester": { "type": "string" },
        "since": since(),
        "by": {
            "type": "string",
            "enum": ["requester", "server", "action", "day", "platform"],
            "description": "Also count entries, failures and cost for each value of this field",
        },
    });
    tool(
        "get_trail_stats",
        "Summarise the content log: counts by action, distinct ids, time span.",
        properties,
        &[],
        true,
    )
}

fn get_unused_ids() -> Value {
    let properties = json!({
        "content_ids": texts("The candidates"),
        "requester": text("Count only this requester's posts"),
    });
    let description = "Of many content ids, return those that were never posted, as {unused}.";
    tool("get_unused_ids", description, properties, &["content_ids"], true)
}

fn tool(name: &str, description: &str, properties: Value, required: &[&str], is_read_only: bool) -> Value {
    json!({
        "name": name,
        "description": description,
        "inputSchema": { "type": "object", "properties": properties, "required": required, "additionalProperties": false },
        "annotations": { "readOnlyHint": is_read_only, "destructiveHint": false, "openWorldHint": false },
    })
}

fn since() -> Value {
    text("Strictly after this time: ISO 8601, a date, or how long ago, such as '24h'")
}

fn text(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

fn texts(description: &str) -> Value {
    json!({ "type": "array", "items": { "type": "string" }, "description": description })
}
