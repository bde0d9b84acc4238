//! Reads a tool's arguments by what the tool and their keys are called, whichever host or server it belongs to.

use serde_json::{Map, Value};

use super::name::{self, has_any};
use super::sql::starts_like_sql;
use super::usage::Language;
use super::{Reader, Text, cost, tool_class};
use crate::Call;
use crate::actions::{Access, Actions, Command, Folders, Hazard, is_rooted};

const PATH_KEYS: &[&str] = &[
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "filepath",
    "dir",
    "directory",
    "folder",
    "attachment",
    "attachments",
];
const SOURCE_KEYS: &[&str] = &["source", "src", "from", "old"];
const TARGET_KEYS: &[&str] = &["destination", "dest", "dst", "to", "new", "target", "output", "save"];
const FOLDER_KEYS: &[&str] = &["cwd", "workdir", "working_directory", "working_dir", "dir_path", "directory"];
/// Keys whose value is as good as part of the tool's name: `{"action": "delete", "kind": "namespace"}`.
const VERB_KEYS: &[&str] = &[
    "action",
    "operation",
    "operation_name",
    "op",
    "verb",
    "command",
    "kind",
    "resource",
    "resourceType",
    "resource_type",
];
const RUNNING: &[&str] =
    &["run", "exec", "execute", "eval", "evaluate", "repl", "interpreter", "python", "ssh", "process"];
/// Programs that servers wrap in a tool, which may then be given only what follows the program's name.
const WRAPPED: &[&str] =
    &["aws", "gcloud", "az", "kubectl", "helm", "terraform", "docker", "git", "gh", "npm", "heroku", "fly"];
const MAX_NESTING: usize = 4;

struct Tool {
    /// Those of its name, and of the arguments that say which operation it is to do.
    words: Vec<String>,
    class: &'static str,
    access: Option<Access>,
    handles_files: bool,
    takes_sql: bool,
    wraps: Option<&'static str>,
}

pub(crate) fn read(call: &Call<'_>, projects: &[String]) -> Actions {
    let tool = Tool::new(call);
    let mut reader = Reader::new(tool.class, Folders::new(call, projects, tool.class == "mcp"));
    match call.args {
        Value::Object(args) => reader.members(&tool, args, 0),
        // A tool with one argument may be given it bare.
        bare if tool.class == "shell" => reader.member(&tool, "command", bare, &Map::new()),
        bare if tool.class == "db" => reader.member(&tool, "sql", bare, &Map::new()),
        bare => reader.member(&tool, "input", bare, &Map::new()),
    }
    let options = call.args.as_object().into_iter().flatten().take(32).filter_map(|(key, value)| option(key, value));
    reader.actions.calls.push(Command::new(call.tool.to_owned(), tool.words.into_iter().chain(options).collect()));
    reader.actions
}

impl Tool {
    fn new(call: &Call<'_>) -> Self {
        let hinted = name::CLASSES.iter().copied().find(|class| call.class_hint == Some(class));
        let class = Some(tool_class(call.tool)).filter(|class| *class != "other").or(hinted).unwrap_or("other");
        let mut words = name::words(name::mcp_tool(call.tool).unwrap_or(call.tool));
        let verbs = VERB_KEYS.iter().filter(|_| class != "shell").filter_map(|key| call.args.get(key)?.as_str());
        words.extend(verbs.filter(|verb| verb.len() < 40 && !verb.contains(' ')).flat_map(name::words));
        let access = match name::access(&words) {
            Some(Access::Delete) if call.args.get("recursive") == Some(&Value::Bool(true)) => Some(Access::Wipe),
            access => access,
        };
        let with_server = name::words(call.tool);
        let queries =
            has_any(&words, &["query", "execute", "exec", "run", "migration"]) && !has_any(&words, &["search"]);
        let takes_sql = class == "db" || queries || has_any(&with_server, name::DATABASE);
        let handles_files = class == "fs" || has_any(&with_server, name::FILES);
        let wraps = WRAPPED.iter().copied().find(|program| has_any(&with_server, &[program]));
        Self { words, class, access, handles_files, takes_sql, wraps }
    }

    fn runs_things(&self) -> bool {
        self.class == "shell" || has_any(&self.words, RUNNING) || has_any(&self.words, name::SHELL)
    }

    /// What the tool does to the path under a key, if the key holds one.
    fn access(&self, key: &[String], path: &str) -> Option<Access> {
        let (is_source, is_target) = (has_any(key, SOURCE_KEYS), has_any(key, TARGET_KEYS));
        let is_path = key.last().is_some_and(|last| PATH_KEYS.contains(&last.as_str()));
        let transfers = has_any(&self.words, &["move", "rename", "copy", "mv", "cp", "download"]);
        if !(is_path || (key.len() == 1 && (is_source || is_target) && (transfers || self.handles_files))) {
            return None;
        }
        match self.access? {
            // Cursor calls the file to read or delete its `target_file`.
            _ if is_target && (transfers || !has_any(key, &["target"])) => Some(Access::Write),
            // The path of an API's resource is no file.
            Access::Delete if !self.handles_files && key == ["path"] && path.starts_with('/') => None,
            access => Some(access),
        }
    }
}

impl Reader {
    fn members(&mut self, tool: &Tool, args: &Map<String, Value>, depth: usize) {
        let folder = FOLDER_KEYS.iter().find_map(|key| args.get(*key)?.as_str()).filter(|_| tool.runs_things());
        if let Some(folder) = folder {
            self.enter(folder);
        }
        for (key, value) in args {
            if !self.afford(cost::WORD) {
                return;
            }
            self.member(tool, key, value, args);
            for inner in items(value).iter().filter_map(Value::as_object).filter(|_| depth < MAX_NESTING) {
                self.members(tool, inner, depth + 1);
            }
        }
    }

    fn member(&mut self, tool: &Tool, key: &str, value: &Value, args: &Map<String, Value>) {
        let key = name::words(key);
        let last = key.last().map_or("", String::as_str);
        if let Some(program) = tool.wraps.filter(|_| matches!(last, "command" | "args" | "arguments" | "subcommand")) {
            self.wrapped(program, value);
        }
        if matches!(last, "command" | "cmd" | "argv")
            && (value.is_array() || args.get("args").is_some_and(Value::is_array))
        {
            let words = items(value).iter().chain(args.get("args").map_or(&[][..], items));
            return self.argv(
                words.map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned).into()).collect(),
            );
        }
        for text in items(value).iter().filter_map(Value::as_str) {
            if let Some(language) = language(tool, last, text) {
                let output = self.in_subshell(|reader| reader.run_text(language, &text.into(), None));
                self.show(&output);
            } else if last == "chars" && has_any(&tool.words, &["stdin"]) {
                // Keys typed into a running program are a command only if they read as one.
                self.run_text(Language::Shell, &text.into(), None);
                self.actions.hazards.retain(|(hazard, _)| *hazard != Hazard::Unreadable);
            } else if matches!(last, "url" | "urls" | "uri" | "endpoint") {
                self.request(text, args.get("method").and_then(Value::as_str));
            } else if let Some(access) = tool.access(&key, text) {
                self.touch(access, text);
                if access == Access::Read && !has_any(&tool.words, &["copy", "cp"]) {
                    self.touch(Access::Show, text);
                }
            }
        }
    }

    fn wrapped(&mut self, program: &str, args: &Value) {
        match args {
            Value::String(line) if line.split(' ').next() != Some(program) => {
                self.argv(vec![format!("{program} {line}").into()]);
            }
            Value::Array(args) => {
                let args = args.iter().filter_map(Value::as_str).skip_while(|first| *first == program);
                self.argv([program].into_iter().chain(args).map(Text::from).collect());
            }
            _ => {}
        }
    }

    fn argv(&mut self, argv: Vec<Text>) {
        let output = match argv.first() {
            Some(line) if line.text.contains(' ') && !(is_rooted(&line.text) && argv.len() > 1) => {
                self.run_text(Language::Shell, &Text::joined(" ", &argv), None)
            }
            _ => self.run(&argv, None),
        };
        self.show(&output);
    }

    /// A request with a method reads as the same request from `curl`, so that one rule covers both.
    fn request(&mut self, url: &str, method: Option<&str>) {
        if url.starts_with("file:") {
            self.touch(Access::Read, url);
            self.touch(Access::Show, url);
        } else if let Some(method) = method {
            self.run(&["curl", "-X", method, url].map(Text::from), None);
        } else {
            self.contact(url);
        }
    }
}

/// The language of the text under a key, if the tool would run it.
fn language(tool: &Tool, key: &str, text: &str) -> Option<Language> {
    let shell = if has_any(&tool.words, &["powershell", "pwsh"]) { Language::Windows } else { Language::Shell };
    let is_patch =
        has_any(&tool.words, &["patch", "diff"]) && matches!(key, "command" | "input" | "patch" | "diff" | "text");
    match key {
        _ if is_patch => Some(Language::Patch),
        _ if has_any(&tool.words, &["slash"]) => None,
        "sql" | "statement" | "statements" | "query" | "queries" | "cypher" if tool.takes_sql => Some(Language::Sql),
        "command" | "commands" | "script" if tool.class != "shell" && starts_like_sql(text) && !text.contains(" -") => {
            Some(Language::Sql)
        }
        "command" | "commands" | "cmd" | "commandline"
            if tool.runs_things() || tool.class == "mcp" && has_any(&tool.words, &["call", "cli", "kubectl"]) =>
        {
            Some(shell)
        }
        "script" | "input" | "code" | "line"
            if tool.class == "shell" || has_any(&tool.words, &["bash", "shell", "terminal"]) =>
        {
            Some(shell)
        }
        "script" if tool.runs_things() && !text.contains('(') => Some(shell),
        "script" | "code" if tool.runs_things() => Some(Language::Code),
        _ => None,
    }
}

/// An argument as `calls` patterns see it: `--force=true`, or `--unfiltered` for an empty filter.
fn option(key: &str, value: &Value) -> Option<String> {
    match value {
        Value::Object(filter) if filter.is_empty() && matches!(key, "filter" | "where" | "query") => {
            Some("--unfiltered".into())
        }
        Value::String(text) if text.len() <= 200 => Some(format!("--{key}={text}")),
        Value::Bool(_) | Value::Number(_) => Some(format!("--{key}={value}")),
        _ => None,
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
