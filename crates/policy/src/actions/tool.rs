//! Reads a tool's arguments by what their keys are called.

use serde_json::Value;

use super::{Access, Actions, Command, Folders, name, tool_class};
use crate::Call;

const PATH_KEYS: &[&str] = &["path", "paths", "file", "files", "filename", "filepath", "dir", "directory", "source"];

impl Actions {
    pub fn of(call: &Call<'_>, projects: &[String]) -> Self {
        let hinted = name::CLASSES.iter().find(|class| call.class_hint == Some(class));
        let class = Some(tool_class(call.tool)).filter(|class| *class != "other").or(hinted.copied());
        let mut actions = Self { class: class.unwrap_or("other"), ..Self::default() };
        let folders = Folders::new(call, projects, actions.class == "mcp");
        let words = name::words(name::mcp_tool(call.tool).unwrap_or(call.tool));
        for (key, value) in call.args.as_object().into_iter().flatten() {
            let key = name::words(key);
            let is_path = key.last().is_some_and(|last| PATH_KEYS.contains(&last.as_str()));
            let access =
                if key == ["destination"] { Some(Access::Write) } else { name::access(&words).filter(|_| is_path) };
            let paths =
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str);
            actions.files.extend(paths.filter_map(|path| Some((access?, folders.locate(path)))));
        }
        actions.calls.push(Command::new(call.tool.to_owned(), words));
        actions
    }
}
