//! Parses a shell script in one pass, keeping only what decides which commands run and on what.
//!
//! Every branch of an `if`, `case`, `&&` or `||` may run, so each is simply part of the script.

mod cursor;
mod grammar;
mod redirect;
mod word;

use std::cell::OnceCell;
use std::rc::Rc;

pub(crate) use cursor::{is_name, parse};
pub(crate) use word::unescape;

pub(crate) type Script = Vec<Pipeline>;
pub(crate) type Pipeline = Vec<Stage>;
pub(crate) type Word = Vec<Part>;

pub(crate) struct Stage {
    pub body: Body,
    pub redirects: Vec<Redirect>,
}

pub(crate) enum Body {
    /// Assignments, then a program and its arguments.
    Command(Vec<Word>),
    /// Words that are expanded but not run, as in `[[ … ]]`.
    Test(Vec<Word>),
    Group(Script),
    Subshell(Script),
    For {
        name: String,
        values: Vec<Word>,
        body: Script,
    },
    Function {
        name: String,
        body: Rc<Stage>,
    },
}

pub(crate) enum Redirect {
    Input(Word),
    Output(Word),
    /// Of any stream but standard output.
    Errors(Word),
    /// A here-document or here-string. A document's text comes after the rest of its line.
    Text(Rc<OnceCell<Word>>),
}

pub(crate) enum Part {
    Plain(String),
    Quoted(String),
    Variable {
        name: String,
        form: Form,
        quoted: bool,
    },
    Substitution {
        script: Script,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`
    Process(Script),
    /// The `(…)` of `name=(…)`
    Array(Vec<Word>),
}

pub(crate) enum Form {
    Value,
    /// `"$@"` or `"${name[@]}"`
    List,
    /// `${name:-word}`
    Fallback(Word),
    /// Arithmetic, or an operator whose result we do not work out. The word may still hold commands.
    Computed(Word),
}
