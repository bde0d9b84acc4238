//! The agents that have hooks: what each calls its events, and how it wants to be answered.

use serde_json::{Value, json};

use super::event::Moment;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Host {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Gemini, Self::Cursor];

    /// On the command line, and as the agent of its runs.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
        }
    }

    /// The events to subscribe to. The first is the one that decides.
    pub(crate) fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::{After, AfterFailure, Before, End};
        match self {
            Self::ClaudeCode => &[
                ("PreToolUse", Before),
                ("PostToolUse", After),
                ("PostToolUseFailure", AfterFailure),
                ("SessionEnd", End),
            ],
            Self::Codex => &[("PreToolUse", Before), ("PostToolUse", After), ("SessionEnd", End)],
            Self::Gemini => &[("BeforeTool", Before), ("AfterTool", After), ("SessionEnd", End)],
            Self::Cursor => &[
                ("preToolUse", Before),
                ("postToolUse", After),
                ("postToolUseFailure", AfterFailure),
                ("sessionEnd", End),
            ],
        }
    }

    /// What to print for a call that may run, or for one that is stopped with these words.
    pub(super) fn reply(self, refusal: Option<&str>) -> Option<Value> {
        Some(match (self, refusal) {
            // With `failClosed`, silence would block.
            (Self::Cursor, None) => json!({ "permission": "allow" }),
            // An `allow` would skip the host's own prompt.
            (_, None) => return None,
            (Self::Cursor, Some(words)) => {
                json!({ "permission": "deny", "user_message": words, "agent_message": words })
            }
            (Self::Gemini, Some(words)) => json!({ "decision": "deny", "reason": words }),
            (Self::ClaudeCode | Self::Codex, Some(words)) => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": words,
            }}),
        })
    }
}
