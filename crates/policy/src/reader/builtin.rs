//! The commands that change the shell's state, or whose output is known from their arguments.

use super::text::FOUND;
use super::{Reader, Text};
use crate::actions::Command;
use crate::pattern::is_option;
use crate::shell::{is_name, unescape};

impl Reader {
    /// Gives the command's output, if it is one of these.
    pub(super) fn builtin(&mut self, command: &Command, args: &[Text], input: Option<&Text>) -> Option<Text> {
        let operands = || args.iter().filter(|arg| !is_option(&arg.text));
        let first = operands().next();
        let has = |flag: &str| command.args.iter().any(|arg| arg == flag);
        match command.program.as_str() {
            "cd" | "pushd" | "set-location" if first.is_none_or(|folder| folder.text != "-") => {
                self.earlier_folders.push(self.folders.cwd.clone());
                self.enter(first.map_or("~", |folder| &folder.text));
            }
            "cd" | "popd" => self.folders.cwd = self.earlier_folders.pop().unwrap_or_else(|| Some("$OLDPWD".into())),
            "export" | "local" | "declare" | "typeset" | "readonly" if first.is_some() => {
                for assignment in operands() {
                    self.assign(assignment);
                    self.export(assignment);
                }
            }
            "unset" => operands().for_each(|name| self.set(&name.text, Text::default(), false)),
            "read" | "mapfile" | "readarray" => {
                let names: Vec<_> = operands().filter(|name| is_name(&name.text)).collect();
                for name in &names {
                    let lines = input.filter(|input| names.len() == 1 || input.is_unknown());
                    let value = lines.cloned().unwrap_or_else(|| Text::unknown([name.text.as_str()]));
                    if self.afford(value.text.len()) {
                        self.set(&name.text, value, true);
                    }
                }
            }
            "true" | "false" | ":" | "test" | "[" | "exit" | "mkdir" | "sleep" => {}
            "echo" => return Some(echo(args)),
            "printf" => return Some(printf(args)),
            "find" => return Some(self.find(args)),
            "fd" | "fdfind" => return Some(self.fd(args)),
            "pwd" => return Some(self.folders.resolve(".").into()),
            "git" if has("--show-toplevel") => return Some(self.folders.project.as_str().into()),
            "git" if has("ls-files") && args.len() <= 2 && !has("-d") && !has("-o") => return Some("./*".into()),
            "mktemp" => return Some(format!("/tmp/{FOUND}").into()),
            "realpath" | "readlink" => return Some(self.folders.resolve(&first?.text).into()),
            "dirname" => return Some(format!("{}/..", first?.text).into()),
            "basename" => return Some(first?.text.rsplit('/').next()?.into()),
            "which" => return first.cloned(),
            "command" if has("-v") || has("-V") => return first.cloned(),
            "ls" if first.is_none() => return Some("./*".into()),
            "ls" if has("-d") || first?.text.contains('*') => return Some(Text::joined("\n", operands())),
            _ => return None,
        }
        Some(Text::default())
    }

    pub(super) fn enter(&mut self, folder: &str) {
        self.folders.cwd = Some(self.folders.resolve(folder));
    }
}

fn echo(args: &[Text]) -> Text {
    let flags = args.iter().take_while(|arg| matches!(arg.text.as_str(), "-n" | "-e" | "-ne" | "-en" | "-E")).count();
    let line = Text::joined(" ", &args[flags..]);
    if args[..flags].iter().any(|flag| flag.text.contains('e')) { line.with(unescape(&line.text)) } else { line }
}

/// Fills each conversion with the next value. Those left over follow on lines of their own.
fn printf(args: &[Text]) -> Text {
    let Some((format, values)) = args.split_first() else { return Text::default() };
    let (template, mut values) = (unescape(&format.text).replace('\0', "\n"), values.iter());
    let mut pieces = template.split('%');
    let mut output = format.with(pieces.next().unwrap_or_default());
    for piece in pieces {
        output.push("", values.next().unwrap_or(&Text::default()));
        output.text.push_str(piece.split_once(|it: char| it.is_ascii_alphabetic()).map_or(piece, |(_, rest)| rest));
    }
    values.for_each(|value| output.push("\n", value));
    output
}
