"""Register `vinv mcp`, and the stop hook, with coding agents."""

import sys
from functools import partial
from pathlib import Path

from vinv.agents.clients import Client, SettingsFile, clients
from vinv.agents.hooks import FORMATS, edit_hooks
from vinv.agents.registration import edit_file, register
from vinv.messages.connect import Connected, Registration
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "vscode": "copilot"}


def connect(
    workspace: Workspace,
    name: str | None = None,
    *,
    user: bool = False,
    hook: bool = False,
    remove: bool = False,
    dry_run: bool = False,
) -> Connected:
    """With no `name`, register with every agent that is installed, or remove from all.

    `hook` adds the stop hook as well. With `remove`, it takes out the hook alone.
    """
    chosen = _chosen(clients(workspace.root), name, remove)
    if hook and not any(client.name in FORMATS for client in chosen):
        raise VinvError(
            f"vinv knows of no stop hook in {' or '.join(client.name for client in chosen)}.",
            f"Leave out --hook, or name one of {', '.join(FORMATS)}.",
        )
    registrations = tuple(
        _register(client, file, None if remove else _command(workspace, client, file), dry_run)
        for client in (() if hook and remove else chosen)
        for file in client.files(user=user)
    )
    for client in (client for client in chosen if (hook or remove) and client.name in FORMATS):
        done = _hook(client, None if user else workspace.root, remove, dry_run)
        registrations += (done,) * (hook or done.action == "removed")
    return Connected(_server_command(None if user else workspace.root), registrations, dry_run)


def _hook(client: Client, repo: Path | None, remove: bool, dry_run: bool) -> Registration:
    form = FORMATS[client.name]
    file, command = form.file(client, repo), None if remove else _server_command(repo, "hook")
    try:
        action = edit_file(file, partial(edit_hooks, form, command), dry_run=dry_run)
    except VinvError as error:
        detail = f"{error.problem} {error.next_step}"
        return Registration(client.name, str(file), "left-alone", detail, "hook")
    return Registration(
        client.name, str(file), action, form.next_step * (action == "added"), "hook"
    )


def _server_command(repo: Path | None, name: str = "mcp") -> tuple[str, ...]:
    # Agents started from a desktop have a bare PATH. -P keeps the repo's own modules, which lie
    # in the agent's working folder, from standing in for vinv's.
    return (sys.executable, "-P", "-m", "vinv", name, *(("-C", str(repo)) if repo else ()))


def _command(workspace: Workspace, client: Client, file: SettingsFile) -> tuple[str, ...]:
    return _server_command(workspace.root if file is client.project else None)


def _chosen(known: tuple[Client, ...], name: str | None, remove: bool) -> list[Client]:
    if name is None:
        chosen = [client for client in known if remove or client.is_installed()]
    else:
        wanted = ALIASES.get(name.lower(), name.lower())
        chosen = [client for client in known if client.name == wanted]
    if not chosen:
        raise VinvError(
            "No coding agent was found." if name is None else f"{name!r} is not a known agent.",
            f"Name one of {', '.join(client.name for client in known)}.",
        )
    return chosen


def _register(
    client: Client, file: SettingsFile, command: tuple[str, ...] | None, dry_run: bool
) -> Registration:
    try:
        action = register(file, command, dry_run=dry_run)
    except VinvError as error:
        detail = f"{error.problem} {error.next_step}"
        return Registration(client.name, str(file.path), "left-alone", detail)
    is_new_here = action == "added" and file is client.project
    return Registration(client.name, str(file.path), action, client.next_step * is_new_here)
