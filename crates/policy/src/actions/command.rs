//! One program with its arguments, after the shell's expansions and with wrappers such as `sudo` taken off.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Command {
    /// In lower case, without its folder.
    pub program: String,
    pub args: Vec<String>,
    /// The start of each argument, in lower case, for patterns to match.
    pub folded: Vec<String>,
    /// `name=value` in lower case, for each variable set for the command.
    pub environment: Vec<String>,
    /// Whether the usage table describes the program.
    pub familiar: bool,
}

/// No subcommand or option is longer, and patterns need not wade through a document passed as an argument.
const FOLDED_LENGTH: usize = 512;

impl Command {
    pub fn new(program: String, args: Vec<String>) -> Self {
        Self { program, folded: args.iter().map(|arg| folded(arg)).collect(), args, ..Self::default() }
    }
}

pub(crate) fn folded(text: &str) -> String {
    text[..text.floor_char_boundary(FOLDED_LENGTH)].to_ascii_lowercase()
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.program)?;
        self.args.iter().try_for_each(|arg| write!(formatter, " {arg}"))
    }
}
