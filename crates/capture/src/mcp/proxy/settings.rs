//! `[servers.NAME]` in `config.toml`.

use std::collections::BTreeMap;
use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use sealtrail_protocol::{ConfigError, Home};
use sealtrail_trail::{Draft, server_name};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Whether to add the three TRAIL tools.
    pub trail_tools: bool,
    /// The tools whose schemas show `_trail`. The default is all.
    trail_parameter: Option<Vec<Pattern>>,
    pub once: Vec<OnceRule>,
    /// Words in an error that prove that nothing happened.
    not_done: Vec<Words>,
    pub platform: Option<String>,
    tools: BTreeMap<String, ToolSettings>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSettings {
    pub action: Option<Action>,
    pub platform_id: Option<Pointer>,
    pub url: Option<Pointer>,
    pub error_type: Option<Pointer>,
    pub retry_after: Option<Pointer>,
    pub exclude_used: Option<ExcludeUsed>,
}

/// Where a source's result lists its items, and how each one's content id is made.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExcludeUsed {
    pub items: Pointer,
    pub id: Pointer,
    #[serde(default)]
    pub prefix: String,
}

/// `TOOL[:ARG,…]`: the tool acts at most once for a content id and these arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct OnceRule {
    pub(super) tool: Pattern,
    /// Sorted, so that their order makes no other key.
    pub(super) arguments: Vec<String>,
}

/// A glob over tool names.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

/// A JSON Pointer.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pointer(String);

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Action(pub String);

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Words(String);

impl Settings {
    /// The section may spell the name as it was given, or as the log does.
    pub fn read(home: &Home, name: &str) -> Result<Self, ConfigError> {
        let mut servers: BTreeMap<String, Self> = home.config("servers")?;
        Ok(servers.remove(name).or_else(|| servers.remove(&server_name(name))).unwrap_or_default())
    }

    pub fn tool(&self, name: &str) -> &ToolSettings {
        const UNSET: &ToolSettings = &ToolSettings {
            action: None,
            platform_id: None,
            url: None,
            error_type: None,
            retry_after: None,
            exclude_used: None,
        };
        self.tools.get(name).unwrap_or(UNSET)
    }

    pub fn shows_parameter(&self, tool: &str) -> bool {
        self.trail_parameter.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(tool)))
    }

    pub fn once_rule(&self, tool: &str) -> Option<&OnceRule> {
        self.once.iter().find(|rule| rule.tool.matches(tool))
    }

    pub fn proves_not_done(&self, error: &str) -> bool {
        self.not_done.iter().any(|words| error.contains(&words.0))
    }
}

impl Default for Settings {
    fn default() -> Self {
        let (once, not_done, tools) = Default::default();
        Self { trail_tools: true, trail_parameter: None, once, not_done, platform: None, tools }
    }
}

impl Pattern {
    pub fn matches(&self, tool: &str) -> bool {
        self.0.is_match(tool)
    }

    pub fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl Pointer {
    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        value.pointer(&self.0)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"))
    }
}

impl FromStr for OnceRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (tool, arguments) = text.split_once(':').map_or((text, None), |(tool, arguments)| (tool, Some(arguments)));
        let names = arguments.into_iter().flat_map(|arguments| arguments.split(','));
        let mut arguments: Vec<_> = names.map(|name| name.trim().to_owned()).collect();
        if tool.is_empty() || tool == "mcp" && text.contains('/') || arguments.iter().any(String::is_empty) {
            return Err("write it as TOOL or TOOL:ARG,ARG, such as `send_photo:chat_id`".to_owned());
        }
        arguments.sort();
        Ok(Self { tool: tool.to_owned().try_into()?, arguments })
    }
}

impl TryFrom<String> for OnceRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Glob::new(&text).map(|glob| Self(glob.compile_matcher())).map_err(|error| error.to_string())
    }
}

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.is_empty() || text.starts_with('/') {
            true => Ok(Self(text)),
            false => Err(format!("`{text}` is not a JSON Pointer; write it like `/{}`", text.replace('.', "/"))),
        }
    }
}

impl TryFrom<String> for Action {
    type Error = sealtrail_trail::Invalid;

    fn try_from(action: String) -> Result<Self, Self::Error> {
        Draft::new("any:item:1", &action, "anyone").validate().map(|_| Self(action))
    }
}

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("an empty `not_done` would match every error") } else { Ok(Self(text)) }
    }
}
