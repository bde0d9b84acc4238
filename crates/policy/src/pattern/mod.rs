//! The small pattern languages of rules: globs, paths and commands. None needs a regular expression.

mod command;
mod glob;
mod path;

pub(crate) use command::{CommandPatterns, Terms, is_option};
pub(crate) use glob::{Glob, NamePatterns, wildcard};
pub(crate) use path::PathPatterns;
