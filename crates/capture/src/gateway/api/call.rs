//! A tool call that a model asked for, from its fragments to its record.

use sealtrail_evidence::args_digest;
use sealtrail_evidence::event::{ArgsSource, CallId, Executor};
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_protocol::messages::AskedCall;
use sealtrail_protocol::new_id;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{LONGEST_TEXT, clip, string};

/// Larger arguments are recorded by their digest alone.
const LARGEST_ARGS_KEPT: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct Call {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) args: String,
    /// What the call began with, which any fragment replaces.
    pub(super) first_args: String,
    /// A custom tool takes any text, not JSON.
    pub(super) is_free_text: bool,
    pub(super) executor: Executor,
    /// Where a stream's later fragments will say that they belong.
    pub(super) choice: u64,
    pub(super) index: Option<u64>,
}

/// What the content store keeps of it.
#[derive(Serialize)]
pub struct KeptCall {
    id: CallId,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unparseable_args: Option<String>,
}

impl Call {
    /// `is_whole` says that the answer reached its end, so that no arguments are still to come.
    pub fn assemble(&self, is_whole: bool) -> (AskedCall, KeptCall) {
        let id = if self.id.is_empty() { CallId(new_id("call")) } else { CallId::from_foreign(&self.id) };
        let name = clip(if self.name.is_empty() { "unnamed" } else { &self.name }, 256);
        let canonical = self.canonical_args(is_whole);
        let is_for_client = self.executor == Executor::Client;
        let source = if self.is_free_text { ArgsSource::Parsed } else { ArgsSource::Raw };
        let asked = AskedCall {
            id: id.clone(),
            name: name.clone(),
            executed_by: self.executor,
            args_source: (is_for_client || canonical.is_some()).then_some(source),
            args_digest: canonical.as_ref().map(|args| args_digest(&name, args)),
            args_unparseable: is_for_client && canonical.is_none(),
            id_synthetic: *id != self.id,
        };
        let unparseable_args = canonical.is_none().then(|| clip(&self.args, LONGEST_TEXT));
        let args = canonical.filter(|args| args.len() <= LARGEST_ARGS_KEPT);
        (asked, KeptCall { id, name, args: args.and_then(|args| serde_json::from_slice(&args).ok()), unparseable_args })
    }

    /// Arguments come as text in a string or, from some servers, as the value itself.
    pub(super) fn extend(&mut self, fragment: Option<&RawValue>) {
        if let Some(fragment) = fragment {
            self.args.push_str(string(fragment).as_deref().unwrap_or(fragment.get()));
        }
    }

    pub(super) fn has_whole_args(&self) -> bool {
        serde_json::from_str::<&RawValue>(&self.args).is_ok()
    }

    fn canonical_args(&self, is_whole: bool) -> Option<Vec<u8>> {
        if self.is_free_text {
            return canonicalize(Value::from(&*self.args).to_string().as_bytes(), Mode::Lossless)
                .ok()
                .filter(|_| is_whole);
        }
        let args = match (self.args.trim(), &*self.first_args) {
            ("", "" | "{}") if !is_whole => return None,
            ("", "") => "{}",
            ("", args) | (args, _) => args,
        };
        canonicalize(args.as_bytes(), Mode::Lossless).ok()
    }
}
