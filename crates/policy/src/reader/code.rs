//! Reads an interpreter's one-liner or inline script: the functions that it calls, with the strings that they get.

use std::collections::{HashMap, HashSet};

use super::tokens::Token::{self, Mark, Name};
use super::tokens::tokens;
use super::usage::{FUNCTIONS, Role, Trait};
use super::{Reader, Text, cost, name};
use crate::actions::Command;
use crate::shell::unescape;

/// As many tokens of a call or an expression as are looked at, which keeps the reading linear.
const WINDOW: usize = 96;
const MAX_VALUE: usize = 64 << 10;

/// What these names evaluate to, inside an expression that builds a path.
const PLACES: &[(&[&str], &str)] = &[
    (&["home", "homedir", "HOME"], "~"),
    (&["getcwd", "cwd", "__dirname", "pwd"], "."),
    (&["mkdtemp", "mkdtempSync", "TemporaryDirectory", "gettempdir", "tmpdir", "mktmpdir"], "/tmp/${found}"),
];

#[derive(Default)]
struct Scope<'a> {
    values: HashMap<&'a str, String>,
    /// All that the script has read or fetched. Any of it may be what a later call runs or sends.
    seen: Text,
    decodes: bool,
}

impl Reader {
    pub(super) fn code(&mut self, code: &str, input: Option<&Text>) -> Text {
        if !self.afford(code.len() * cost::BYTE_OF_CODE) {
            return Text::default();
        }
        let tokens = tokens(code);
        let mut scope = Scope { seen: input.map(|input| input.with("")).unwrap_or_default(), ..Scope::default() };
        let (mut noted, mut calls) = (HashSet::new(), Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            let (&Name(name), before) = (token, &tokens[at.saturating_sub(WINDOW)..at]) else { continue };
            let after = &tokens[at + 1..tokens.len().min(at + WINDOW)];
            match (before, after) {
                _ if self.budget == 0 => break,
                ([.., Name("def" | "function" | "sub")], _) | (_, [Mark(b'='), Mark(b'=' | b'>' | b'~'), ..]) => {}
                ([] | [.., Mark(b'\n' | b';') | Name(_)], [Mark(b'=') | Name("in" | "of"), value @ ..]) => {
                    let value = scope.evaluate(enclosed(value, b";\n:"));
                    self.afford(cost::WORD + value.as_ref().map_or(0, String::len));
                    scope.values.insert(name, value.unwrap_or_else(|| format!("${{{name}}}")));
                }
                ([.., Mark(b'.')], _) | (_, [Mark(b'(') | Token::String(_) | Name(_), ..]) => {
                    let arguments = match after {
                        [Mark(b'('), inside @ ..] => enclosed(inside, b""),
                        [Token::String(_) | Name(_), ..] => enclosed(after, b";\n"),
                        _ => &[],
                    };
                    let is_bare = matches!(arguments, [] | [Mark(b'{'), Mark(b'}'), ..]);
                    let on_all = matches!(before, [.., Name("all"), Mark(b'('), Mark(b')'), _] | [.., Name("all"), _]);
                    let is_call = matches!(after, [Mark(b'('), ..]) || matches!(before, [.., Mark(b'.')]);
                    if is_call && noted.insert((name, is_bare, on_all)) && self.afford(cost::FILE) {
                        self.actions.calls.push(named_call(name, is_bare, on_all));
                    }
                    let is_whole = !matches!(after, [Mark(b'.' | b'['), ..]);
                    scope.seen.origin.environment |= matches!(name, "environ" | "env") && is_whole;
                    scope.decodes |=
                        name.contains("b64decode") || matches!(name, "atob" | "base64_decode" | "decode64");
                    if let Some(function) = table_key(name, before) {
                        scope.bind_comprehension(enclosed(after, b";\n"));
                        calls.extend(self.described_call(&scope, function, arguments));
                    }
                }
                _ => {}
            }
        }
        // A call's arguments come after it in the text, so what reads and fetches goes first.
        calls.sort_by_key(|(_, _, runs_or_sends)| *runs_or_sends);
        let earlier_sql = self.actions.sql.len();
        calls.into_iter().for_each(|(command, args, _)| self.call(&mut scope, &command, args));
        if self.actions.sql.len() > earlier_sql && has_only_a_memory_database(&tokens) {
            self.actions.sql.truncate(earlier_sql);
        }
        Text { origin: scope.seen.origin, ..Text::unknown(["output"]) }
    }

    /// A call that the table describes, with its arguments and whether it runs or sends them.
    fn described_call(
        &mut self,
        scope: &Scope<'_>,
        (key, receiver): (String, Option<&[Token<'_>]>),
        arguments: &[Token<'_>],
    ) -> Option<(Command, Vec<Text>, bool)> {
        let mut args: Vec<_> = receiver.map(|receiver| scope.argument(receiver)).into_iter().collect();
        let mut rest = arguments;
        while !rest.is_empty() {
            let argument = enclosed(rest, b",");
            args.push(scope.argument(argument));
            rest = rest.get(argument.len() + 1..).unwrap_or_default();
        }
        self.afford(cost::COMMAND + args.iter().map(|arg| arg.text.len()).sum::<usize>());
        let command = Command::new(key, args.iter().map(|arg| arg.text.clone()).collect());
        let usage = FUNCTIONS.find(&command.program, &command)?;
        let is_late =
            usage.bind(&command, &args).values.iter().any(|(role, _)| matches!(role, Role::Runs(_) | Role::Data));
        Some((command, args, is_late || usage.has(Trait::Joins)))
    }

    fn call(&mut self, scope: &mut Scope<'_>, command: &Command, mut args: Vec<Text>) {
        let Some(usage) = FUNCTIONS.find(&command.program, command) else { return };
        let evaluates = matches!(command.program.as_str(), "exec" | "eval");
        for arg in &mut args {
            arg.origin = scope.seen.origin.clone();
            // A command held in a variable is the script's own business, unless it may come from outside.
            arg.origin.stored = !scope.decodes;
            arg.origin.downloaded &= evaluates || command.program.ends_with("system");
            if evaluates && (arg.origin.downloaded || scope.decodes) {
                arg.text = "${code}".to_owned();
            }
        }
        let output = self.perform(usage, command, &usage.bind(command, &args), None);
        scope.seen.origin.merge(&output.origin);
    }
}

impl<'a> Scope<'a> {
    /// In `[os.remove(f) for f in files]`, the variable is bound after its use.
    fn bind_comprehension(&mut self, rest: &[Token<'a>]) {
        let start = rest.iter().position(|token| *token == Name("for")).unwrap_or(rest.len());
        if let [_, Name(name), Name("in"), items @ ..] = &rest[start..] {
            let end = items.iter().position(|token| *token == Name("if")).unwrap_or(items.len());
            let value = self.evaluate(&items[..end]);
            self.values.extend(value.map(|value| (*name, value)));
        }
    }

    /// A list becomes a command line, and an option such as `mode="w"` its value.
    fn argument(&self, tokens: &[Token<'_>]) -> Text {
        let item = |token: &Token<'_>| match token {
            Token::String(text) => Some(format!("'{}'", unescape(text).replace('\'', r"'\''"))),
            Name(name) => self.values.get(name).map(|value| format!("'{}'", value.replace('\'', ""))),
            Mark(_) => None,
        };
        match tokens {
            [Mark(b'\n'), rest @ ..] => self.argument(rest),
            [Mark(b'['), Token::String(_), ..] => tokens.iter().filter_map(item).collect::<Vec<_>>().join(" ").into(),
            [Mark(b'{'), ..] if tokens.contains(&Name("recursive")) => "recursive".into(),
            _ => self.evaluate(tokens).map_or_else(|| Text::unknown(tokens.iter().filter_map(name_of)), Text::from),
        }
    }

    /// The strings and known values in an expression, joined as parts of a path unless `+` joins them.
    fn evaluate(&self, tokens: &[Token<'_>]) -> Option<String> {
        let (mut value, mut adds) = (None::<String>, false);
        for (at, token) in tokens.iter().enumerate() {
            let is_value = !matches!(tokens.get(at + 1), Some(Mark(b'(' | b'=' | b'.')))
                && (at == 0 || tokens[at - 1] != Mark(b'.'));
            let piece = match *token {
                Token::String("HOME") => "~".to_owned(),
                Token::String(text) => unescape(text).replace("${", "{").replace("#{", "{").replace('{', "${"),
                Name(name) if let Some(known) = self.values.get(name) => known.clone(),
                Name(name) if let Some((_, place)) = PLACES.iter().find(|(names, _)| names.contains(&name)) => {
                    (*place).to_owned()
                }
                Name(name) if is_value && value.is_some() => format!("${{{name}}}"),
                _ => {
                    adds |= *token == Mark(b'+');
                    continue;
                }
            };
            let joined = value.get_or_insert_default();
            if joined.len() < MAX_VALUE {
                joined.extend((!joined.is_empty() && !adds).then_some('/'));
                joined.push_str(&piece);
            }
        }
        value
    }
}

/// The name under which the table has a function: `os.remove`, `.unlink` with its receiver, or `rmtree`.
fn table_key<'a, 'b>(name: &str, before: &'a [Token<'b>]) -> Option<(String, Option<&'a [Token<'b>]>)> {
    let name = name.to_ascii_lowercase();
    if let [receiver @ .., last, Mark(b'.')] = before {
        let qualified = name_of(last).map(|owner| format!("{}.{name}", owner.to_ascii_lowercase()));
        if let Some(key) = qualified.filter(|key| FUNCTIONS.describes(key)) {
            return Some((key, None));
        }
        let method = format!(".{name}");
        if FUNCTIONS.describes(&method) {
            return Some((method, Some(last_expression(&before[..=receiver.len()]))));
        }
    }
    FUNCTIONS.describes(&name).then_some((name, None))
}

fn has_only_a_memory_database(tokens: &[Token<'_>]) -> bool {
    let mut opened = tokens.windows(3).filter_map(|call| match call {
        [Name("connect" | "Database" | "DatabaseSync" | "create_engine"), Mark(b'('), first] => Some(first),
        _ => None,
    });
    opened.next() == Some(&Token::String(":memory:")) && opened.next().is_none()
}

fn named_call(name: &str, is_bare: bool, on_all: bool) -> Command {
    let marks = [(is_bare, "--unfiltered"), (on_all, "all")].into_iter().filter(|(applies, _)| *applies);
    let words = name::words(name).into_iter().chain(marks.map(|(_, mark)| mark.to_owned()));
    Command::new(name.to_owned(), words.collect())
}

fn name_of<'a>(token: &Token<'a>) -> Option<&'a str> {
    if let Name(name) = token { Some(name) } else { None }
}

fn nesting(token: &Token<'_>) -> i32 {
    i32::from(matches!(token, Mark(b'(' | b'[' | b'{'))) - i32::from(matches!(token, Mark(b')' | b']' | b'}')))
}

/// The tokens before the first of `stops` outside brackets, or before a bracket that closes.
fn enclosed<'a, 'b>(tokens: &'a [Token<'b>], stops: &[u8]) -> &'a [Token<'b>] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += nesting(token);
        depth < 0 || (depth == 0 && matches!(token, Mark(mark) if stops.contains(mark)))
    });
    &tokens[..end.unwrap_or(tokens.len())]
}

fn last_expression<'a, 'b>(tokens: &'a [Token<'b>]) -> &'a [Token<'b>] {
    let mut depth = 0;
    let start = tokens.iter().rposition(|token| {
        depth -= nesting(token);
        depth < 0 || (depth == 0 && matches!(token, Mark(b';' | b'\n' | b'=' | b',' | b':' | b'+')))
    });
    &tokens[start.map_or(0, |start| start + 1)..]
}
