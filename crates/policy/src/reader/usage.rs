//! The usage tables, which say what each argument of a program or function is for. `usage/programs.txt` explains them.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::Text;
use crate::actions::Command;
use crate::pattern::{Terms, is_option};

pub(super) static PROGRAMS: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("../../usage/programs.txt")));
pub(super) static FUNCTIONS: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("../../usage/functions.txt")));

pub(super) struct Table {
    /// A row is parsed when its program first turns up.
    rows: Vec<(&'static str, OnceLock<Usage>)>,
    by_name: HashMap<&'static str, Vec<usize>>,
}

pub(super) struct Usage {
    terms: Terms,
    options: Vec<(&'static str, Role)>,
    operands: Vec<Role>,
    /// Which of the operands may repeat.
    repeated: Option<usize>,
    /// How standard input is run, unless an argument gives something to run.
    pub input: Option<Language>,
    traits: Vec<Trait>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Ignored,
    Read,
    Write,
    Delete,
    Wipe,
    Source,
    Moved,
    Target,
    Mirror,
    Searched,
    Folder,
    Host,
    Data,
    Upload,
    Placeholder,
    Runs(Language),
    Script,
    Command,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Shell,
    Windows,
    Code,
    Sql,
    Patch,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trait {
    Passes,
    Selects,
    Transforms,
    Network,
    Saves,
    Elsewhere,
    Feeds,
    Joins,
    Secret,
    Environment,
    Dumps,
    SetsUp,
    Literal,
}

/// A command's arguments, sorted by their use.
#[derive(Default)]
pub(super) struct Bound<'a> {
    pub values: Vec<(Role, Text)>,
    /// Where a command or script file starts, and takes the remaining arguments with it.
    pub inner: Option<(Role, &'a [Text])>,
}

impl Table {
    pub fn describes(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The first row under `name` that fits the command.
    pub fn find(&self, name: &str, command: &Command) -> Option<&Usage> {
        let rows = self.by_name.get(name)?.iter().map(|&index| &self.rows[index]);
        rows.map(|(row, usage)| usage.get_or_init(|| Usage::new(row))).find(|usage| usage.terms.matches(command))
    }

    fn new(text: &'static str) -> Self {
        let mut table = Self { rows: Vec::new(), by_name: HashMap::new() };
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (names, row) = line.split_at(line.find(' ').unwrap_or(line.len()));
            names.split('|').for_each(|name| table.by_name.entry(name).or_default().push(table.rows.len()));
            table.rows.push((row, OnceLock::new()));
        }
        table
    }
}

impl Usage {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether the row only names the program.
    pub fn is_empty(&self) -> bool {
        self.options.is_empty() && self.operands.is_empty() && self.traits.is_empty() && self.input.is_none()
    }

    pub fn bind<'a>(&self, command: &Command, args: &'a [Text]) -> Bound<'a> {
        let (mut bound, mut operands) = (Bound::default(), Vec::new());
        let subcommand_end = self.terms.operands_end(command).unwrap_or_default();
        let (mut index, mut options_ended) = (0, self.has(Trait::Literal));
        while let Some(arg) = args.get(index) {
            index += 1;
            if arg.text == "--" && !options_ended {
                options_ended = true;
            } else if let Some((role, attached)) = self.option(&arg.text).filter(|_| !options_ended) {
                let value = attached.map(|value| arg.with(value)).or_else(|| args.get(index).cloned());
                index += usize::from(attached.is_none());
                bound.values.extend(value.map(|value| (role, value)));
            } else if (options_ended || !is_option(&arg.text)) && index > subcommand_end && !arg.text.is_empty() {
                match self.operands.get(operands.len()) {
                    Some(&role @ (Role::Command | Role::Script)) => {
                        bound.inner = Some((role, &args[index - 1..]));
                        break;
                    }
                    _ => operands.push(arg),
                }
            }
        }
        let roles = (0..operands.len()).map(|position| self.operand_role(position, operands.len()));
        bound.values.extend(roles.zip(operands.iter().map(|&operand| operand.clone())));
        bound
    }

    /// The role of an option that takes a value, and the value if it is in the same argument.
    fn option<'a>(&self, arg: &'a str) -> Option<(Role, Option<&'a str>)> {
        let role = |name: &str| self.options.iter().find(|(known, _)| *known == name).map(|(_, role)| *role);
        let (name, value) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
        if let Some(role) = role(name).filter(|_| value.is_some() || is_option(name)) {
            return Some((role, value));
        }
        let letters = arg.strip_prefix('-')?.bytes().take(8).take_while(u8::is_ascii_alphanumeric);
        letters.enumerate().find_map(|(index, letter)| {
            let (_, role) = self.options.iter().find(|(known, _)| known.as_bytes() == [b'-', letter])?;
            Some((*role, Some(&arg[index + 2..]).filter(|value| !value.is_empty())))
        })
    }

    /// Roles after the repeated one count from the end, as in `cp SOURCE... TARGET`.
    fn operand_role(&self, position: usize, count: usize) -> Role {
        let index = match self.repeated {
            Some(repeated) if position > repeated => {
                (self.operands.len() + position).saturating_sub(count).max(repeated)
            }
            _ => position,
        };
        self.operands.get(index).copied().unwrap_or(Role::Ignored)
    }

    fn new(row: &'static str) -> Self {
        let (terms, uses) = row.split_once(" :").unwrap_or((row, ""));
        let terms = Terms::new(terms.split_ascii_whitespace(), true);
        let (options, operands, traits) = Default::default();
        let mut usage = Self { terms, options, operands, repeated: None, input: None, traits };
        for word in uses.split_ascii_whitespace() {
            if let Some((names, role)) = word.split_once('=') {
                usage.options.extend(names.split('|').map(|name| (name, Role::named(role))));
            } else if let Some(Role::Runs(language)) = word.strip_prefix('<').map(Role::named) {
                usage.input = Some(language);
            } else if word.starts_with(char::is_lowercase) {
                usage.traits.push(Trait::named(word));
            } else {
                usage.repeated = usage.repeated.or(word.ends_with("...").then_some(usage.operands.len()));
                usage.operands.push(Role::named(word.trim_end_matches('.')));
            }
        }
        usage
    }
}

impl Bound<'_> {
    pub fn all(&self, wanted: Role) -> impl Iterator<Item = &Text> {
        self.values.iter().filter(move |(role, _)| *role == wanted).map(|(_, value)| value)
    }
}

#[expect(clippy::panic, reason = "the tables are part of the program, and a test parses every row")]
impl Role {
    fn named(name: &str) -> Self {
        match name {
            "_" => Self::Ignored,
            "READ" => Self::Read,
            "WRITE" => Self::Write,
            "DELETE" => Self::Delete,
            "WIPE" => Self::Wipe,
            "SOURCE" => Self::Source,
            "MOVED" => Self::Moved,
            "TARGET" => Self::Target,
            "MIRROR" => Self::Mirror,
            "SEARCHED" => Self::Searched,
            "FOLDER" => Self::Folder,
            "HOST" => Self::Host,
            "DATA" => Self::Data,
            "UPLOAD" => Self::Upload,
            "PLACEHOLDER" => Self::Placeholder,
            "SHELL" => Self::Runs(Language::Shell),
            "WINDOWS" => Self::Runs(Language::Windows),
            "CODE" => Self::Runs(Language::Code),
            "SQL" => Self::Runs(Language::Sql),
            "PATCH" => Self::Runs(Language::Patch),
            "SCRIPT" => Self::Script,
            "COMMAND" => Self::Command,
            _ => panic!("the usage table has an unknown role `{name}`"),
        }
    }
}

#[expect(clippy::panic, reason = "as for roles")]
impl Trait {
    fn named(name: &str) -> Self {
        match name {
            "passes" => Self::Passes,
            "selects" => Self::Selects,
            "transforms" => Self::Transforms,
            "network" => Self::Network,
            "saves" => Self::Saves,
            "elsewhere" => Self::Elsewhere,
            "feeds" => Self::Feeds,
            "joins" => Self::Joins,
            "secret" => Self::Secret,
            "environment" => Self::Environment,
            "dumps" => Self::Dumps,
            "sets-up" => Self::SetsUp,
            "literal" => Self::Literal,
            _ => panic!("the usage table has an unknown trait `{name}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_parses_and_no_role_is_taken_for_a_term() {
        for (row, _) in PROGRAMS.rows.iter().chain(&FUNCTIONS.rows) {
            let usage = Usage::new(row);
            assert!(usage.operands.len() < 6, "{row}");
            assert!(row.contains(" :") || !row.contains("..."), "{row}");
        }
    }
}
