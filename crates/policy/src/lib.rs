//! Decides a tool call from rules over what the call would do.
//!
//! A [`Call`] is first read into its actions: files, programs, SQL statements and hosts. The rules of a [`Policy`]
//! are then matched against those, so one rule covers the shell, a host's file tools and MCP tools alike.

mod actions;
mod call;
mod pattern;
mod policy;
mod reader;
mod replay;
mod rules;
mod shell;
mod verdict;

pub use actions::usual_home;
pub use call::Call;
pub use policy::Policy;
pub use reader::tool_class;
pub use replay::Replay;
pub use rules::{Case, PolicyError};
pub use verdict::{Charge, Decision, Per, Verdict};
