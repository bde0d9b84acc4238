"""How each real coding agent is set up and started against the loopback model, and what it calls its tools."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from model import Call, Json

SHOP = {"command": sys.executable, "args": [str(Path(__file__).with_name("shop.py")), str(Path.cwd() / "refunds")]}


@dataclass
class Host:
    arguments: list[str]
    variables: dict[str, str]
    settings: dict[str, str]
    shell: Callable[[str], Call]
    mcp: Callable[[str, str, Json], Call]
    write: Callable[[Path], Call]


def claude_code(model: str) -> Host:
    quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"]
    variables = dict.fromkeys([*quiet, "DISABLE_ERROR_REPORTING"], "1")
    return Host(
        arguments=["-p", "Go.", "--permission-mode", "default", "--allowedTools", "Bash,mcp__my-shop,mcp__sealtrail"],
        variables={**variables, "ANTHROPIC_BASE_URL": model, "ANTHROPIC_API_KEY": "dummy"},
        settings={".claude.json": json.dumps({"mcpServers": {"my-shop": SHOP}})},
        shell=lambda command: Call("Bash", {"command": command}),
        mcp=lambda server, tool, arguments: Call(f"mcp__{server}__{tool}", arguments),
        write=lambda path: Call("Write", {"file_path": str(path), "content": "text"}),
    )


def codex(model: str) -> Host:
    config = f"""
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.mock]
name = "mock"
base_url = "{model}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[mcp_servers.my-shop]
command = {json.dumps(SHOP["command"])}
args = {json.dumps(SHOP["args"])}
required = true
default_tools_approval_mode = "approve"
"""
    patch = "apply_patch <<'P'\n*** Begin Patch\n*** Add File: {}\n+text\n*** End Patch\nP"
    return Host(
        arguments=["exec", "--skip-git-repo-check", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "Go."],
        variables={"MOCK_KEY": "dummy"},
        settings={".codex/config.toml": config},
        shell=lambda command: Call("exec_command", {"cmd": command}),
        mcp=lambda server, tool, arguments: Call(tool.replace("-", "_"), arguments, f"mcp__{server}".replace("-", "_")),
        write=lambda path: Call("exec_command", {"cmd": patch.format(path)}),
    )


def gemini(model: str) -> Host:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "mcpServers": {"my-shop": SHOP},
    }
    return Host(
        arguments=["-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "Go."],
        variables={"GOOGLE_GEMINI_BASE_URL": model, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        settings={".gemini/settings.json": json.dumps(settings, indent=2)},
        shell=lambda command: Call("run_shell_command", {"command": command}),
        mcp=lambda server, tool, arguments: Call(f"mcp_{server}_{tool}", arguments),
        write=lambda path: Call("write_file", {"file_path": path.name, "content": "text"}),
    )


HOSTS = {"claude-code": claude_code, "codex": codex, "gemini": gemini}
