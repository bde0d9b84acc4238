//! The programs that Sealtrail installs itself in, and where each keeps its servers and hooks.

use std::env;
use std::path::PathBuf;

use super::InstallError;
use super::document::Format;
use crate::hooks;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Host {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    VsCode,
    Codex,
    Gemini,
}

/// One file of a host.
pub(super) struct Settings {
    pub host: Host,
    pub path: PathBuf,
    pub format: Format,
    pub has_servers: bool,
    pub hooks: Option<hooks::Host>,
}

impl Host {
    pub const ALL: [Self; 6] =
        [Self::ClaudeDesktop, Self::ClaudeCode, Self::Cursor, Self::VsCode, Self::Codex, Self::Gemini];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "claude-desktop",
            Self::ClaudeCode => "claude-code",
            Self::Cursor => "cursor",
            Self::VsCode => "vscode",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub(super) fn servers_key(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    /// The user's files, or those of the project in the working folder.
    pub(super) fn settings(self, project: bool) -> Result<Vec<Settings>, InstallError> {
        let base = if project { env::current_dir()? } else { env::home_dir().ok_or(InstallError::NoHome)? };
        let moved = |variable| env::var_os(variable).filter(|path| !project && !path.is_empty()).map(PathBuf::from);
        let applications = || dirs::config_dir().ok_or(InstallError::NoHome);
        let servers = |path| Settings { host: self, path, format: Format::Json, has_servers: true, hooks: None };
        let hooks = |path, host| Settings { has_servers: false, hooks: Some(host), ..servers(path) };
        Ok(match self {
            Self::ClaudeDesktop if project => return Err(InstallError::NoProject(self.title())),
            Self::ClaudeDesktop => vec![servers(applications()?.join("Claude/claude_desktop_config.json"))],
            Self::VsCode if project => vec![servers(base.join(".vscode/mcp.json"))],
            Self::VsCode => vec![servers(applications()?.join("Code/User/mcp.json"))],
            Self::ClaudeCode => {
                let moved = moved("CLAUDE_CONFIG_DIR");
                let list = moved.as_ref().unwrap_or(&base).join(if project { ".mcp.json" } else { ".claude.json" });
                let folder = moved.unwrap_or_else(|| base.join(".claude"));
                vec![servers(list), hooks(folder.join("settings.json"), hooks::Host::ClaudeCode)]
            }
            Self::Cursor => {
                vec![
                    servers(base.join(".cursor/mcp.json")),
                    hooks(base.join(".cursor/hooks.json"), hooks::Host::Cursor),
                ]
            }
            Self::Codex => {
                let folder = moved("CODEX_HOME").unwrap_or_else(|| base.join(".codex"));
                let list = Settings { format: Format::Toml, ..servers(folder.join("config.toml")) };
                vec![list, hooks(folder.join("hooks.json"), hooks::Host::Codex)]
            }
            Self::Gemini => {
                let path = moved("GEMINI_CLI_HOME").unwrap_or(base).join(".gemini/settings.json");
                vec![Settings { has_servers: true, ..hooks(path, hooks::Host::Gemini) }]
            }
        })
    }
}
