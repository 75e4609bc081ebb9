"""Where each coding agent keeps its list of MCP servers."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    table: str = "mcpServers"
    extras: dict[str, str | list[str]] = field(default_factory=dict)  # for a new entry


@dataclass(frozen=True)
class Client:
    name: str
    programs: tuple[str, ...]
    home: Path  # the folder that the agent makes when it first runs
    project: SettingsFile
    user: SettingsFile
    # Read by another edition of the agent, which ignores `project`. Used where its folder exists.
    other_edition: SettingsFile | None = None
    next_step: str = ""

    def is_installed(self) -> bool:
        return self.home.is_dir() or any(map(shutil.which, self.programs))

    def files(self, *, user: bool) -> list[SettingsFile]:
        files = [self.user if user else self.project]
        other = self.other_edition
        if other and other not in files and other.path.parent.is_dir():
            files.append(other)
        return files


def clients(repo: Path) -> tuple[Client, ...]:
    home = Path.home()
    codex = _folder("CODEX_HOME", home / ".codex")
    copilot = SettingsFile(
        _folder("COPILOT_HOME", home / ".copilot") / "mcp-config.json",
        extras={"type": "stdio", "tools": ["*"]},
    )
    return (
        Client(
            "claude",
            ("claude",),
            _folder("CLAUDE_CONFIG_DIR", home / ".claude"),
            SettingsFile(repo / ".mcp.json"),
            SettingsFile(_folder("CLAUDE_CONFIG_DIR", home) / ".claude.json"),
            next_step="Approve the server when Claude Code next starts here.",
        ),
        Client(
            "cursor",
            ("cursor", "cursor-agent"),
            home / ".cursor",
            SettingsFile(repo / ".cursor/mcp.json"),
            SettingsFile(home / ".cursor/mcp.json"),
            next_step="Approve the server in Cursor's MCP settings.",
        ),
        Client(
            "codex",
            ("codex",),
            codex,
            SettingsFile(repo / ".codex/config.toml", "mcp_servers"),
            SettingsFile(codex / "config.toml", "mcp_servers"),
            next_step="Codex reads this file once you trust the folder.",
        ),
        Client(
            "gemini",
            ("gemini",),
            home / ".gemini",
            SettingsFile(repo / ".gemini/settings.json"),
            SettingsFile(home / ".gemini/settings.json"),
            next_step="Gemini CLI reads this file once you trust the folder.",
        ),
        Client(
            "copilot",
            ("copilot", "code"),
            copilot.path.parent,
            SettingsFile(repo / ".vscode/mcp.json", "servers", {"type": "stdio"}),
            copilot,
            other_edition=copilot,
        ),
        Client(
            "windsurf",
            ("windsurf", "devin"),
            home / ".codeium/windsurf",
            SettingsFile(repo / ".devin/mcp_config.json"),
            SettingsFile(home / ".config/devin/mcp_config.json"),
            other_edition=SettingsFile(home / ".codeium/windsurf/mcp_config.json"),
        ),
    )


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)
