//! What a tool's name says: its words, its class, and what it does to the paths that it is given.

use crate::actions::Access;

pub(super) const CLASSES: &[&str] = &["shell", "fs", "http", "db", "mcp", "other"];

pub(super) const SHELL: &[&str] =
    &["bash", "sh", "zsh", "shell", "terminal", "powershell", "pwsh", "cmd", "command", "commands", "exec"];
pub(super) const FILES: &[&str] =
    &["file", "files", "dir", "directory", "folder", "notebook", "patch", "editor", "fs", "filesystem"];
const FILE_TOOLS: &[&str] = &["read", "write", "edit", "multiedit", "replace", "delete", "grep", "glob", "ls"];
const HTTP: &[&str] = &["http", "web", "fetch", "url", "curl", "browser", "requests", "webfetch", "websearch"];
pub(super) const DATABASE: &[&str] = &["sql", "db", "database", "postgres", "postgresql", "mysql", "sqlite"];

const DELETING: &[&str] = &["delete", "remove", "rm", "rmdir", "unlink", "trash", "erase", "purge", "wipe", "destroy"];
const WRITING: &[&str] = &[
    "write",
    "edit",
    "multiedit",
    "create",
    "append",
    "replace",
    "patch",
    "insert",
    "update",
    "save",
    "put",
    "modify",
    "move",
    "rename",
    "mv",
    "touch",
    "chmod",
    "chown",
    "truncate",
    "overwrite",
    "set",
    "download",
];
const SENDING: &[&str] = &["upload", "send", "attach", "post", "share", "publish"];
const LISTING: &[&str] = &["list", "ls", "glob", "tree", "stat", "info", "exists", "find"];

/// The class of a tool, by its name alone: `shell`, `fs`, `http`, `db`, `mcp` or `other`.
pub fn tool_class(tool: &str) -> &'static str {
    if mcp_tool(tool).is_some() {
        return "mcp";
    }
    let words = words(tool);
    if has_any(&words, SHELL) && !has_any(&words, DATABASE) {
        "shell"
    } else if has_any(&words, FILES) || (has_any(&words, FILE_TOOLS) && (words.len() == 1 || tool == "MultiEdit")) {
        "fs"
    } else if has_any(&words, HTTP) {
        "http"
    } else if has_any(&words, DATABASE) {
        "db"
    } else {
        "other"
    }
}

/// The name without its MCP prefix, and without its server where the host's spelling sets that apart.
pub(super) fn mcp_tool(tool: &str) -> Option<&str> {
    let rest = ["mcp:", "MCP:", "mcp__", "mcp_"].iter().find_map(|prefix| tool.strip_prefix(prefix))?;
    Some(rest.split_once('/').or_else(|| rest.split_once("__")).map_or(rest, |(_, name)| name))
}

/// `deleteDBInstance` and `delete_db_instance` give the same words.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let bytes = &name.as_bytes()[..name.len().min(256)];
    for (at, &byte) in bytes.iter().enumerate().filter(|(_, byte)| byte.is_ascii_alphanumeric()) {
        let before = at.checked_sub(1).map_or(b' ', |at| bytes[at]);
        let starts_camel = !before.is_ascii_uppercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let letter = char::from(byte.to_ascii_lowercase());
        match words.last_mut() {
            Some(word) if before.is_ascii_alphanumeric() && !(byte.is_ascii_uppercase() && starts_camel) => {
                word.push(letter);
            }
            _ => words.push(letter.into()),
        }
    }
    words
}

pub(super) fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}

/// What a tool does to its paths. One that only lists them does nothing, and one that does not say reads them.
pub(super) fn access(words: &[String]) -> Option<Access> {
    if has_any(words, &["view"]) {
        Some(Access::Read)
    } else if has_any(words, DELETING) {
        Some(if has_any(words, &["dir", "directory", "folder", "tree", "recursive"]) {
            Access::Wipe
        } else {
            Access::Delete
        })
    } else if has_any(words, WRITING) {
        Some(Access::Write)
    } else if has_any(words, SENDING) {
        Some(Access::Upload)
    } else {
        (!has_any(words, LISTING)).then_some(Access::Read)
    }
}
