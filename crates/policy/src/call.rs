//! The question put to a policy: one tool call, who makes it, and from where.

use serde_json::Value;

#[derive(Clone, Copy, Debug, Default)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub args: &'a Value,
    /// The caller's word on the tool's class. It counts only where the tool's name settles nothing.
    pub class_hint: Option<&'a str>,
    pub cwd: Option<&'a str>,
    pub home: Option<&'a str>,
    /// Defaults to `cwd`. An MCP server may serve any folder, so it is held to a project only when one is named.
    pub project: Option<&'a str>,
    pub sealtrail_home: Option<&'a str>,
    pub agent: &'a str,
    pub principal: Option<&'a str>,
    pub tenant: &'a str,
}
