//! Turns the shell's words into arguments: variables, substitutions, braces and splitting.

use super::{Reader, Text, cost};
use crate::shell::{Form, Part, Word, is_name};

/// What these variables hold nearly everywhere.
const USUAL: &[(&[&str], &str)] = &[
    (&["HOME", "USERPROFILE"], "~"),
    (&["TMPDIR", "TMP", "TEMP", "RUNNER_TEMP", "XDG_RUNTIME_DIR"], "/tmp"),
    (&["XDG_CONFIG_HOME"], "~/.config"),
    (&["XDG_CACHE_HOME"], "~/.cache"),
    (&["XDG_DATA_HOME"], "~/.local/share"),
    (&["KUBECONFIG"], "~/.kube/config"),
    (&["HISTFILE"], "~/.bash_history"),
    (&["CODEX_HOME"], "~/.codex"),
    (&["CLAUDE_CONFIG_DIR"], "~/.claude"),
    (&["IFS"], " "),
    (&["SHELL", "BASH"], "sh"),
    (&["EDITOR", "VISUAL"], "vi"),
    (&["PAGER"], "less"),
    (&["PYTHON", "PY", "PYTHON_BIN"], "python"),
    (&["CC", "CXX"], "cc"),
    (&["MAKE"], "make"),
    (&["CARGO"], "cargo"),
    (&["SUDO"], "sudo"),
];

/// Variables whose services take them in a header or not at all, so that any other use gives them away.
const SECRETS: &[&str] = &[
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "PRIVATE_KEY",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "NPM_TOKEN",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "STRIPE_SECRET_KEY",
];

#[derive(Clone)]
pub(super) struct Variable {
    pub value: Text,
    /// Each line is a value of its own, as after `read` in a loop.
    pub is_list: bool,
}

/// The arguments that one word has given so far.
struct Fields<'a> {
    done: &'a mut Vec<Text>,
    /// One for each alternative of the word's braces. Empty until the word has any text or quotes.
    open: Vec<Text>,
}

impl Reader {
    pub(super) fn arguments(&mut self, words: &[Word]) -> Vec<Text> {
        let mut arguments = Vec::with_capacity(words.len());
        for word in words {
            let mut fields = Fields { done: &mut arguments, open: Vec::new() };
            word.iter().for_each(|part| self.expand(part, &mut fields));
            fields.close();
        }
        arguments
    }

    /// A word where the shell does no splitting, as in an assignment or a redirection.
    pub(super) fn value(&mut self, word: &[Part]) -> Text {
        let mut value = Text::default();
        for part in word {
            value.push("", &self.part(part));
        }
        value
    }

    /// The name that a word assigns to, if it is an assignment.
    pub(super) fn assigned_name(word: &[Part]) -> Option<&str> {
        let Some(Part::Plain(text)) = word.first() else { return None };
        Some(text.split_once('=')?.0.trim_end_matches('+')).filter(|name| is_name(name))
    }

    /// Carries out `name=value` or `name+=value`.
    pub(super) fn assign(&mut self, assignment: &Text) {
        let Some((name, value)) = assignment.text.split_once('=') else { return };
        let mut value = assignment.with(value);
        if let Some(earlier) = name.strip_suffix('+').and_then(|name| self.variables.get(name)) {
            value = Text::joined("\n", [&earlier.value, &value]);
            self.afford(value.text.len());
        }
        self.set(name.trim_end_matches('+'), value, false);
    }

    pub(super) fn set(&mut self, name: &str, value: Text, is_list: bool) {
        self.variables.insert(name.to_owned(), Variable { value, is_list });
    }

    pub(super) fn set_parameters(&mut self, values: &[Text]) {
        self.set("@", Text::joined("\n", values), true);
        self.set("*", Text::joined(" ", values), false);
        for (value, name) in values.iter().zip(["1", "2", "3", "4"]) {
            self.set(name, value.clone(), false);
        }
    }

    fn expand(&mut self, part: &Part, fields: &mut Fields<'_>) {
        let text = self.part(part);
        if !self.afford(fields.open.len().saturating_sub(1) * (cost::WORD + text.text.len())) {
            return;
        }
        match part {
            Part::Plain(plain) if plain.contains('{') && plain.contains([',', '.']) => {
                let alternatives = self.alternatives(plain);
                let copied: usize = fields.open.iter().map(|open| cost::WORD + open.text.len() + plain.len()).sum();
                if self.afford(copied.saturating_mul(alternatives.len())) {
                    fields.branch(&alternatives);
                }
            }
            Part::Variable { quoted: false, .. } | Part::Substitution { quoted: false, .. } => {
                self.split(&text, &[' ', '\t', '\n'], fields);
            }
            Part::Variable { name, form, .. }
                if matches!(form, Form::List) || self.variables.get(name).is_some_and(|it| it.is_list) =>
            {
                self.split(&text, &['\n'], fields);
            }
            _ => fields.append(text),
        }
    }

    fn split(&mut self, text: &Text, separators: &[char], fields: &mut Fields<'_>) {
        for (index, piece) in text.text.split(separators).enumerate() {
            if index > 0 {
                fields.close();
            }
            if !self.afford(cost::WORD) {
                return;
            }
            if !piece.is_empty() {
                fields.append(text.with(piece));
            }
        }
    }

    fn part(&mut self, part: &Part) -> Text {
        if !self.afford(cost::WORD) {
            return Text::default();
        }
        let text = match part {
            Part::Plain(text) | Part::Quoted(text) => text.as_str().into(),
            Part::Variable { name, form, .. } => self.nested(|reader| reader.variable(name, form)),
            Part::Substitution { script, .. } => self.in_subshell(|reader| reader.script(script, None)),
            Part::Process(script) => {
                let output = self.in_subshell(|reader| reader.script(script, None));
                let path = format!("/dev/fd/{}", 63 + self.written.len());
                self.written.insert(path.clone(), output);
                path.into()
            }
            Part::Array(words) => Text::joined("\n", &self.nested(|reader| reader.arguments(words))),
        };
        self.afford(text.text.len());
        text
    }

    fn variable(&mut self, name: &str, form: &Form) -> Text {
        let known = self.variables.get(name).map(|it| it.value.clone()).or_else(|| self.usual(name).map(Text::from));
        match form {
            Form::Computed(word) => {
                self.value(word);
                Text::unknown([name, "changed"])
            }
            Form::Fallback(word) => {
                let fallback = self.value(word);
                known.filter(|known| !known.text.is_empty()).unwrap_or(fallback)
            }
            Form::Value | Form::List => known.unwrap_or_else(|| {
                let mut unknown = Text::unknown([name]);
                unknown.origin.secret = SECRETS.iter().any(|secret| name.ends_with(secret));
                unknown
            }),
        }
    }

    fn usual(&self, name: &str) -> Option<String> {
        match name {
            "PWD" => Some(self.folders.resolve(".")),
            "CLAUDE_PROJECT_DIR" | "GEMINI_PROJECT_DIR" | "GITHUB_WORKSPACE" => Some(self.folders.project.clone()),
            "SEALTRAIL_HOME" => Some(self.folders.sealtrail_home.clone()),
            _ => USUAL.iter().find(|(names, _)| names.contains(&name)).map(|(_, value)| (*value).to_owned()),
        }
    }

    /// Expands `{a,b}`, innermost first. One end of a range such as `{1..9}` stands for all of it.
    fn alternatives(&mut self, text: &str) -> Vec<String> {
        let (mut pending, mut done) = (vec![text.to_owned()], Vec::new());
        while let Some(text) = pending.pop() {
            let braces = text.rsplit_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
            match braces {
                Some((before, (inside, after))) if inside.contains(',') || inside.contains("..") => {
                    let inside =
                        inside.split_once("..").filter(|_| !inside.contains(',')).map_or(inside, |ends| ends.0);
                    let choices = inside.rsplit(',').take_while(|_| self.afford(cost::WORD + 2 * text.len()));
                    pending.extend(choices.map(|choice| [before, choice, after].concat()));
                }
                _ => done.push(text),
            }
        }
        done
    }
}

impl Fields<'_> {
    fn append(&mut self, text: Text) {
        if self.open.is_empty() {
            self.open.push(text);
        } else {
            self.open.iter_mut().for_each(|open| open.push("", &text));
        }
    }

    fn branch(&mut self, alternatives: &[String]) {
        self.append(Text::default());
        let product =
            self.open.iter().flat_map(|open| alternatives.iter().map(|end| open.with(open.text.clone() + end)));
        self.open = product.collect();
    }

    fn close(&mut self) {
        self.done.append(&mut self.open);
    }
}
