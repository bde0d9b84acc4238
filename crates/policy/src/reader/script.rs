//! Follows a shell script: its pipes, redirections, loops and functions.

use std::rc::Rc;

use super::usage::Language;
use super::{Reader, Text, cost};
use crate::actions::{Access, Hazard};
use crate::shell::{self, Body, Redirect, Script, Stage, Word};

/// As many `name=value` pairs as patterns look at.
const MAX_ENVIRONMENT: usize = 32;

impl Reader {
    /// Reads text that something would run, and gives what that prints.
    pub(super) fn run_text(&mut self, language: Language, source: &Text, input: Option<&Text>) -> Text {
        if source.is_unknown() && (source.origin.downloaded || source.origin.stored || language != Language::Shell) {
            if source.origin.downloaded && language != Language::Sql {
                self.hazard(Hazard::RunsDownload, || "runs what it downloads".to_owned());
            } else if !source.origin.stored {
                self.unreadable(&format!("it runs `{}`, which is known only then", source.text.trim()));
            }
            return Text::unknown(["output"]);
        }
        match language {
            Language::Shell => return self.shell(&source.text, input),
            Language::Windows => return self.shell(&from_windows(&source.text), input),
            Language::Code => return self.nested(|reader| reader.code(&source.text, input)),
            Language::Sql => self.sql(&source.text),
            Language::Patch => self.patch(&source.text),
        }
        Text::unknown(["output"])
    }

    /// Reads a script, and gives what it prints.
    pub(super) fn script(&mut self, script: &Script, input: Option<&Text>) -> Text {
        self.nested(|reader| {
            let mut output = Text::default();
            for pipeline in script {
                let mut piped: Option<Text> = None;
                for stage in pipeline {
                    piped = Some(reader.stage(stage, piped.as_ref().or(input)));
                }
                output.push("\n", &piped.unwrap_or_default());
            }
            output
        })
    }

    pub(super) fn export(&mut self, assignment: &Text) {
        if self.environment.len() < MAX_ENVIRONMENT {
            self.environment.push(crate::actions::folded(&assignment.text));
        }
    }

    /// Reads a call of a function that the script has defined, if the name is one.
    pub(super) fn call_function(&mut self, name: &str, args: &[Text], input: Option<&Text>) -> Option<Text> {
        let body = Rc::clone(self.functions.get(name)?);
        if self.running_functions.iter().any(|running| running == name) {
            if input.is_some() {
                self.hazard(Hazard::ForkBomb, || format!("the function `{name}` pipes into itself"));
            }
            return None;
        }
        self.set_parameters(args);
        self.running_functions.push(name.to_owned());
        let output = self.nested(|reader| reader.stage(&body, input));
        self.running_functions.pop();
        Some(output)
    }

    fn shell(&mut self, text: &str, input: Option<&Text>) -> Text {
        if !self.afford(text.len() * 4) {
            return Text::default();
        }
        let (script, fault) = shell::parse(text.trim_start_matches('\u{feff}'));
        if let Some(fault) = fault {
            self.unreadable(fault);
        }
        self.script(&script, input)
    }

    fn stage(&mut self, stage: &Stage, piped: Option<&Text>) -> Text {
        if !self.afford(cost::WORD + piped.map_or(0, |piped| piped.text.len())) {
            return Text::default();
        }
        let redirected =
            stage.redirects.iter().filter_map(|redirect| self.redirected_input(redirect)).collect::<Vec<_>>();
        let mut output = self.body(&stage.body, redirected.last().or(piped));
        for redirect in &stage.redirects {
            let (word, content) = match redirect {
                Redirect::Output(word) => (word, std::mem::take(&mut output)),
                Redirect::Errors(word) => (word, Text::default()),
                Redirect::Input(_) | Redirect::Text(_) => continue,
            };
            let path = self.value(word).text;
            match path.strip_prefix("/dev/tcp/").or_else(|| path.strip_prefix("/dev/udp/")) {
                Some(address) => self.write_to_socket(address, &content),
                None if path == "/dev/stdout" || path == "/dev/stderr" => output = content,
                None => self.write(&path, content),
            }
        }
        self.afford(output.text.len());
        output
    }

    fn redirected_input(&mut self, redirect: &Redirect) -> Option<Text> {
        match redirect {
            Redirect::Input(word) => {
                let path = self.value(word).text;
                let mut content = self.content(&path);
                content.origin.downloaded |= path.starts_with("/dev/tcp/");
                Some(content)
            }
            Redirect::Text(text) => Some(self.value(text.get()?)),
            Redirect::Output(_) | Redirect::Errors(_) => None,
        }
    }

    fn write_to_socket(&mut self, address: &str, content: &Text) {
        if self.contact(address) {
            self.send(content);
        }
        if self.actions.commands.last().is_some_and(|command| ["sh", "bash", "zsh"].contains(&&*command.program)) {
            self.hazard(Hazard::RemoteShell, || format!("connects a shell to `{address}`"));
        }
    }

    fn body(&mut self, body: &Body, input: Option<&Text>) -> Text {
        let mut output = Text::default();
        match body {
            Body::Command(words) => return self.command(words, input),
            Body::Group(script) => return self.script(script, input),
            Body::Subshell(script) => return self.in_subshell(|reader| reader.script(script, input)),
            Body::Test(words) => drop(self.arguments(words)),
            Body::Function { name, body } => drop(self.functions.insert(name.clone(), Rc::clone(body))),
            Body::For { name, values, body } => {
                let mut values = self.arguments(values);
                values.extend(values.is_empty().then(|| Text::unknown([name.as_str()])));
                for value in values {
                    if !self.afford(cost::WORD * body.len()) {
                        break;
                    }
                    self.set(name, value, false);
                    output.push("\n", &self.script(body, input));
                }
            }
        }
        output
    }

    fn command(&mut self, words: &[Word], input: Option<&Text>) -> Text {
        let count = words.iter().take_while(|word| Self::assigned_name(word).is_some()).count();
        // The arguments are expanded first: `D=x rm -r $D` does not delete `x`.
        let mut argv = self.arguments(&words[count..]);
        if argv.first().is_some_and(|first| ["export", "local", "declare", "readonly"].contains(&&*first.text)) {
            argv = words[count..].iter().map(|word| self.value(word)).collect();
        }
        let exported = self.environment.len();
        for word in &words[..count] {
            let assignment = self.value(word);
            self.assign(&assignment);
            self.export(&assignment);
        }
        let output = self.run(&argv, input);
        if count > 0 && !argv.is_empty() {
            self.environment.truncate(exported);
        }
        output
    }

    /// The files named in the headers of an `apply_patch` document or a unified diff.
    fn patch(&mut self, patch: &str) {
        const HEADERS: [(&str, Access); 5] = [
            ("*** Add File: ", Access::Write),
            ("*** Update File: ", Access::Write),
            ("*** Move to: ", Access::Write),
            ("*** Delete File: ", Access::Delete),
            ("+++ ", Access::Write),
        ];
        self.afford(patch.len());
        for line in patch.lines().map(str::trim) {
            if let Some((path, access)) = HEADERS.iter().find_map(|(start, it)| Some((line.strip_prefix(start)?, *it)))
            {
                let path = path.split('\t').next().unwrap_or(path).trim();
                self.touch(access, path.strip_prefix("b/").filter(|_| line.starts_with('+')).unwrap_or(path));
            }
        }
    }
}

/// PowerShell and cmd, spelt so that the shell parser finds their commands and paths.
fn from_windows(script: &str) -> String {
    let folders = [("$env:USERPROFILE", "~"), ("%USERPROFILE%", "~"), ("$env:TEMP", "/tmp"), ("%TEMP%", "/tmp")];
    let script = folders.iter().fold(script.replace('\\', "/"), |script, (name, path)| script.replace(name, path));
    script.replace("$env:", "$").replace(['(', ')', '{', '}', '`'], " ")
}
