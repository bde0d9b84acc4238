//! What the server has said about its tools.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::RunId;
use sealtrail_evidence::json::{Mode, canonicalize};

use super::settings::OnceRule;
use crate::mcp::http::headers::Param;
use crate::mcp::server::TRAIL_TOOLS;
use crate::mcp::wire::Object;

#[derive(Default)]
pub struct Catalog {
    tools: BTreeMap<String, Arc<Tool>>,
    /// The names on the pages of the listing that is under way.
    listed: BTreeSet<String>,
    /// Whether asking the server could tell us nothing more.
    is_settled: bool,
    version: Version,
    /// The last listing, if it had one page: as the server gave it, and as the client saw it.
    pub last_listing: Option<(String, String)>,
}

#[derive(Default)]
pub struct Tool {
    pub is_read_only: bool,
    pub header_params: Vec<Param>,
    parameters: Vec<String>,
    definition: String,
}

/// The digest of the definitions, which the first call after a listing computes.
#[derive(Default)]
enum Version {
    #[default]
    Unknown,
    Listed,
    Digested {
        digest: Hash,
        recorded_in: Option<RunId>,
    },
}

impl Catalog {
    pub fn tool(&self, name: &str) -> Option<Arc<Tool>> {
        self.tools.get(name).cloned()
    }

    pub fn may_lack(&self, name: &str) -> bool {
        !self.is_settled && !self.tools.contains_key(name)
    }

    pub fn has_trail_tools(&self) -> bool {
        TRAIL_TOOLS.iter().any(|name| self.tools.contains_key(*name))
    }

    /// Whether the server writes TRAIL entries for this tool by itself.
    pub fn logs_itself(&self, tool: &Tool) -> bool {
        tool.declares("_trail") || self.has_trail_tools() && tool.declares("content_id") && tool.declares("requester")
    }

    pub fn begin_listing(&mut self) {
        self.listed.clear();
    }

    pub fn learn(&mut self, definition: &Object) {
        let Some(name) = definition.string("name") else { return };
        if self.tools.get(&*name).is_none_or(|known| known.definition != definition.text()) {
            self.tools.insert(name.to_string(), Arc::new(Tool::read(definition)));
            self.version = Version::Unknown;
        }
        self.listed.insert(name.into_owned());
    }

    pub fn end_listing(&mut self) {
        let before = self.tools.len();
        self.tools.retain(|name, _| self.listed.contains(name));
        if self.tools.len() < before || matches!(self.version, Version::Unknown) {
            self.version = Version::Listed;
        }
        self.is_settled = true;
    }

    /// For a server that does not answer a listing.
    pub fn stop_asking(&mut self) {
        self.is_settled = true;
    }

    /// The digest of the definitions, unless this run has it on record.
    pub fn unrecorded_digest(&mut self, run: Option<&RunId>) -> Option<Hash> {
        if matches!(self.version, Version::Listed) {
            self.version = Version::Digested { digest: self.digest(), recorded_in: None };
        }
        let Version::Digested { digest, recorded_in } = &self.version else { return None };
        (recorded_in.is_none() || recorded_in.as_ref() != run).then_some(*digest)
    }

    pub fn mark_recorded(&mut self, recorded: Hash, run: Option<RunId>) {
        if let Version::Digested { digest, recorded_in } = &mut self.version
            && *digest == recorded
        {
            *recorded_in = run;
        }
    }

    /// Why a rule would not do what its author meant.
    pub fn misfit(&self, rule: &OnceRule) -> Option<String> {
        let mut tools = self.tools.iter().filter(|(name, _)| rule.tool.matches(name)).peekable();
        if tools.peek().is_none() {
            return Some(format!("the server has no tool `{}`", rule.tool.text()));
        }
        tools.find_map(|(name, tool)| {
            let argument = rule.arguments.iter().find(|argument| !tool.declares(argument))?;
            Some(format!("the tool `{name}` has no argument `{argument}`"))
        })
    }

    /// Of the canonical array of the definitions in the order of their names, however they were paged or spelled.
    fn digest(&self) -> Hash {
        let definitions: Vec<_> = self.tools.values().map(|tool| &*tool.definition).collect();
        let array = crate::mcp::wire::batch(&definitions).into_bytes();
        Hash::of(&canonicalize(&array, Mode::Lossless).unwrap_or(array))
    }
}

impl Tool {
    pub fn declares(&self, parameter: &str) -> bool {
        self.parameters.iter().any(|name| name == parameter)
    }

    fn read(definition: &Object) -> Self {
        let schema = definition.object("inputSchema").unwrap_or_default();
        let properties = schema.object("properties").unwrap_or_default();
        Self {
            is_read_only: definition.object("annotations").is_some_and(|hints| hints.is_true("readOnlyHint")),
            header_params: Param::declared_in(&schema),
            parameters: properties.members().map(|(name, _)| name.to_owned()).collect(),
            definition: definition.text().to_owned(),
        }
    }
}
