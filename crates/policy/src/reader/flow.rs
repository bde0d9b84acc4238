//! Follows content through one program: what it reads, sends, writes and prints.

use super::files::is_remote;
use super::text::{FOUND, Origin};
use super::usage::{Bound, Role, Trait, Usage};
use super::{Reader, Text};
use crate::actions::{Access, Command};

impl Reader {
    /// The content of the files that a program reads, or else its input.
    pub(super) fn gather(&mut self, bound: &Bound<'_>, input: Option<&Text>) -> Text {
        let mut content: Option<Text> = None;
        for (_, path) in bound.values.iter().filter(|(role, _)| matches!(role, Role::Read | Role::Source | Role::Moved))
        {
            let piece = match path.text.as_str() {
                "-" | "/dev/stdin" => input.cloned().unwrap_or_default(),
                path if is_remote(path) => {
                    Text { text: "${file}".to_owned(), origin: Origin { stored: true, ..Origin::default() } }
                }
                path => self.content(path),
            };
            content.get_or_insert_default().push("\n", &piece);
        }
        content.or_else(|| input.cloned()).unwrap_or_default()
    }

    pub(super) fn outgoing(&mut self, bound: &Bound<'_>, input: Option<&Text>) -> Text {
        let mut sent = Text::default();
        sent.origin.merge(&input.map(|input| input.origin.clone()).unwrap_or_default());
        for (role, value) in &bound.values {
            let attached =
                value.text.split_once(['@', '<']).filter(|(field, _)| field.is_empty() || field.ends_with('='));
            let file = match role {
                Role::Upload => Some(value.text.as_str()),
                Role::Data => attached.and_then(|(_, file)| file.split(';').next()),
                Role::Host => None,
                _ => continue,
            };
            sent.origin.merge(&value.origin);
            sent.origin.merge(&file.map(|file| self.content(file).origin).unwrap_or_default());
        }
        sent
    }

    pub(super) fn change_files(&mut self, usage: &Usage, bound: &Bound<'_>, content: Text, output: &Text) {
        let is_source = |role: &Role| matches!(role, Role::Source | Role::Moved);
        let sources: Vec<_> = bound.values.iter().filter(|(role, _)| is_source(role)).map(|(_, path)| path).collect();
        let mut product = output.clone();
        product.origin.merge(&content.origin);
        for (role, Text { text: path, .. }) in &bound.values {
            match role {
                Role::Write => self.write(path, product.clone()),
                Role::Target => self.copy(&sources, path, content.clone()),
                Role::Mirror if is_remote(path) => self.copy(&sources, path, content.clone()),
                Role::Mirror | Role::Wipe => self.touch(Access::Wipe, path),
                Role::Delete => self.touch(Access::Delete, path),
                Role::Moved if bound.all(Role::Target).any(|it| it.text == "/dev/null") => {
                    self.touch(Access::Wipe, path)
                }
                Role::Moved if !is_remote(path) => self.touch(Access::Write, path),
                Role::Host if usage.has(Trait::Saves) => {
                    let name = path.split('?').next().and_then(|url| url.rsplit('/').next());
                    self.write(name.unwrap_or_default(), product.clone());
                }
                _ => {}
            }
        }
    }
}

pub(super) fn printed(usage: &Usage, command: &Command, bound: &Bound<'_>, content: &Text) -> Text {
    let searched: Vec<_> = bound.all(Role::Searched).map(|folder| format!("{}/{FOUND}", folder.text)).collect();
    let mut output = if usage.has(Trait::Passes) {
        content.clone()
    } else if usage.has(Trait::Selects) {
        // Some lines of a listing are no longer everything in the folder.
        let narrowed =
            |line: &str| line.strip_suffix('*').map_or_else(|| line.to_owned(), |start| start.to_owned() + FOUND);
        content.with(content.text.lines().map(narrowed).collect::<Vec<_>>().join("\n"))
    } else if usage.has(Trait::Transforms) {
        Text { origin: Origin { stored: false, ..content.origin.clone() }, ..unknown_output(command) }
    } else if searched.is_empty() {
        unknown_output(command)
    } else {
        searched.join("\n").into()
    };
    output.origin.secret |= usage.has(Trait::Secret);
    output.origin.environment |= usage.has(Trait::Environment);
    output.origin.dump |= usage.has(Trait::Dumps);
    output.origin.stored |= usage.has(Trait::SetsUp);
    output
}

pub(super) fn unknown_output(command: &Command) -> Text {
    Text::unknown([&command.program].into_iter().chain(&command.folded).map(String::as_str))
}
