//! Command patterns, such as `git push --force|-f !--dry-run`: a program, then terms that must all hold.

use std::collections::HashMap;

use super::glob::{Glob, has_wildcard};
use crate::actions::Command;

/// Stands for any program that the usage table does not describe.
const UNFAMILIAR: &str = "<other>";

/// Subcommands come early, so `..` skips no more arguments than this.
const MAX_GAP: usize = 16;

/// A command matches if one pattern includes it and none with a leading `!` excludes it.
pub(crate) struct CommandPatterns {
    included: Index,
    excluded: Index,
}

/// Patterns, by the programs that they are for.
#[derive(Default)]
struct Index {
    patterns: Vec<Terms>,
    unfamiliar: Vec<usize>,
    by_program: HashMap<String, Vec<usize>>,
    by_glob: Vec<(Glob, usize)>,
}

/// What a pattern asks of a command's arguments.
pub(crate) struct Terms {
    operands: Vec<Operand>,
    /// Each with whether it must be there or must not.
    anywhere: Vec<(Vec<Mark>, bool)>,
}

enum Operand {
    Word(Glob),
    /// `..`: any operands, or none.
    Gap,
    /// `<end>`: no further operand.
    End,
}

/// Something to look for among all the arguments.
enum Mark {
    Flag(String),
    Option(String, Glob),
    Word(Glob),
}

impl CommandPatterns {
    /// Patterns for `runs`, whose first word is the program.
    pub fn of_programs(patterns: &[String]) -> Result<Self, String> {
        Self::new(patterns, |index, pattern| {
            let mut words = pattern.split_ascii_whitespace();
            let programs = words.next().ok_or("a `runs` pattern is empty; start it with a program's name")?;
            index.add(&programs.to_lowercase(), Terms::new(words, true));
            Ok(())
        })
    }

    /// Patterns for `calls`, whose words may come in any order in a tool's or function's name.
    pub fn of_names(patterns: &[String]) -> Result<Self, String> {
        Self::new(patterns, |index, pattern| {
            if pattern.trim().is_empty() {
                return Err("a `calls` pattern is empty; give it the words of a name");
            }
            index.add("*", Terms::new(pattern.split_ascii_whitespace(), false));
            Ok(())
        })
    }

    pub fn matches(&self, command: &Command) -> bool {
        self.included.matches(command) && !self.excluded.matches(command)
    }

    fn new(patterns: &[String], add: fn(&mut Index, &str) -> Result<(), &'static str>) -> Result<Self, String> {
        let (mut included, mut excluded) = Default::default();
        for pattern in patterns {
            match pattern.strip_prefix('!') {
                Some(pattern) => add(&mut excluded, pattern)?,
                None => add(&mut included, pattern)?,
            }
        }
        Ok(Self { included, excluded })
    }
}

impl Index {
    fn add(&mut self, programs: &str, terms: Terms) {
        let index = self.patterns.len();
        self.patterns.push(terms);
        for program in programs.split('|') {
            if program == UNFAMILIAR {
                self.unfamiliar.push(index);
            } else if has_wildcard(program) {
                self.by_glob.push((Glob::new(program), index));
            } else {
                self.by_program.entry(program.to_owned()).or_default().push(index);
            }
        }
    }

    fn matches(&self, command: &Command) -> bool {
        let listed = self.by_program.get(&command.program).into_iter().flatten();
        let unfamiliar = self.unfamiliar.iter().filter(|_| !command.familiar);
        let by_glob = self.by_glob.iter().filter(|(glob, _)| glob.matches(&command.program)).map(|(_, index)| index);
        listed.chain(unfamiliar).chain(by_glob).any(|&index| self.patterns[index].matches(command))
    }
}

impl Terms {
    pub fn new<'a>(words: impl Iterator<Item = &'a str>, ordered: bool) -> Self {
        let (mut operands, mut anywhere) = (Vec::new(), Vec::new());
        for word in words {
            match word.as_bytes() {
                b".." => operands.push(Operand::Gap),
                b"<end>" => operands.push(Operand::End),
                [b'!', ..] => anywhere.push((marks(&word[1..]), false)),
                [b'@', ..] => anywhere.push((marks(&word[1..]), true)),
                [first, ..] if ordered && *first != b'-' => {
                    operands.push(Operand::Word(Glob::new(&word.to_lowercase())))
                }
                _ => anywhere.push((marks(word), true)),
            }
        }
        Self { operands, anywhere }
    }

    pub fn matches(&self, command: &Command) -> bool {
        let present = |marks: &[Mark]| marks.iter().any(|mark| mark.is_in(command));
        self.operands_end(command).is_some() && self.anywhere.iter().all(|(marks, wanted)| present(marks) == *wanted)
    }

    /// The index of the argument after those that the pattern's operands match.
    pub fn operands_end(&self, command: &Command) -> Option<usize> {
        match_operands(&self.operands, &command.folded, 0)
    }
}

/// A word after an option may be its value, so `git -C api push` matches `git push` with no list of git's options.
fn match_operands(operands: &[Operand], args: &[String], from: usize) -> Option<usize> {
    let (gap, operands) = match operands {
        [Operand::Gap, rest @ ..] => (true, rest),
        _ => (false, operands),
    };
    let Some((operand, rest)) = operands.split_first() else { return Some(from) };
    for (index, arg) in args.iter().enumerate().skip(from).filter(|(_, arg)| !is_option(arg)) {
        match operand {
            Operand::End => return None,
            // Trying later places too would make a long command cost its length to the power of the pattern's.
            Operand::Word(glob) if glob.matches(arg) && index - from > MAX_GAP => {
                return match_operands(rest, args, index + 1);
            }
            Operand::Word(glob)
                if glob.matches(arg)
                    && let Some(end) = match_operands(rest, args, index + 1) =>
            {
                return Some(end);
            }
            _ if (gap && index - from < MAX_GAP)
                || (index > 0 && is_option(&args[index - 1]) && !args[index - 1].contains('=')) => {}
            _ => return None,
        }
    }
    matches!(operand, Operand::End).then_some(args.len())
}

fn marks(term: &str) -> Vec<Mark> {
    // In `-X|--request=PUT|POST`, every name takes every value.
    if let Some((names, values)) = term.split_once('=').filter(|_| term.starts_with('-')) {
        return names.split('|').map(|name| Mark::Option(name.to_owned(), Glob::new(&values.to_lowercase()))).collect();
    }
    let (flags, words): (Vec<_>, Vec<_>) = term.split('|').partition(|alternative| is_option(alternative));
    let words = (!words.is_empty()).then(|| Mark::Word(Glob::new(&words.join("|").to_lowercase())));
    flags.into_iter().map(|flag| Mark::Flag(flag.to_owned())).chain(words).collect()
}

impl Mark {
    fn is_in(&self, command: &Command) -> bool {
        let mut options = command.args.iter().enumerate().filter(|(_, arg)| is_option(arg));
        match self {
            Self::Word(glob) => command.folded.iter().chain(&command.environment).any(|arg| glob.matches(arg)),
            Self::Flag(flag) => options.any(|(_, arg)| sets_flag(arg, flag)),
            Self::Option(name, glob) => options.any(|(index, arg)| {
                let value = match arg.strip_prefix(name.as_str()).map(str::as_bytes) {
                    Some([b'=', ..]) => command.folded[index].get(name.len() + 1..),
                    Some([_, ..]) if name.len() == 2 => command.folded[index].get(2..),
                    _ if sets_flag(arg, name) => command.folded.get(index + 1).map(String::as_str),
                    _ => None,
                };
                value.is_some_and(|value| glob.matches(value))
            }),
        }
    }
}

pub(crate) fn is_option(arg: &str) -> bool {
    arg.len() > 1 && arg.starts_with('-')
}

fn sets_flag(arg: &str, flag: &str) -> bool {
    match (arg.strip_prefix(flag), flag.as_bytes()) {
        (Some(""), _) => true,
        (Some(value), _) if value.starts_with('=') => !matches!(value, "=false" | "=0" | "=none"),
        // `-rf` sets `-f`, but `-force` is a word of its own.
        (_, [b'-', letter]) if letter.is_ascii_alphabetic() => {
            let letters = arg[1..].split('.').next().unwrap_or_default().as_bytes();
            let is_cluster = arg.len() <= 7 || letters.len() <= 2;
            is_cluster && letters.iter().all(u8::is_ascii_alphanumeric) && letters.contains(letter)
        }
        _ => false,
    }
}
