import shlex
from typing import Annotated

import typer

from vinv.cli.common import AsJson, Exit, Repo, console, finish, print_json, printable, workspace_of

DRY_RUN_WORDS = {"added": "would add", "updated": "would update", "removed": "would remove"}


def connect(
    client: Annotated[
        str | None,
        typer.Argument(
            help="claude, cursor, codex, gemini, copilot or windsurf. Default: those installed."
        ),
    ] = None,
    user: Annotated[
        bool, typer.Option("--user", help="For every repo, in the settings in your home folder.")
    ] = False,
    hook: Annotated[
        bool, typer.Option("--hook", help="Also verify the agent's work when it tries to finish.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take vinv's entry out.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Register vinv's MCP server with your coding agent."""
    from vinv.operations import connect as operation

    done = operation.connect(
        workspace_of(repo), client, user=user, hook=hook, remove=remove, dry_run=dry_run
    )
    if as_json:
        print_json(done)
    else:
        for each in done.registrations:
            word = DRY_RUN_WORDS.get(each.action, each.action) if dry_run else each.action
            style = {"left-alone": "red", "unchanged": "dim"}.get(each.action)
            line = f"{each.client:<9}{word.replace('-', ' '):<13}{each.file}"
            line += " (stop hook)" * (each.what == "hook")
            console().print(printable(line), style=style)
            if each.detail:
                console().print(printable(f"{'':<22}{each.detail}"))
        if not remove:
            console().print(printable(f"\nThe agent runs: {shlex.join(done.command)}"))
    refused = any(each.action == "left-alone" for each in done.registrations)
    finish(Exit.COULD_NOT_CHECK if refused else Exit.FINE)
