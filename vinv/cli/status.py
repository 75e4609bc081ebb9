from vinv.cli.common import (
    AsJson,
    Repo,
    console,
    print_json,
    printable,
    until_interrupted,
    workspace_of,
)


def status(repo: Repo = None, as_json: AsJson = False) -> None:
    """Show the actor tree of the running vinv."""
    from vinv.operations import status as operation

    tree = until_interrupted(lambda: operation.status(workspace_of(repo)))
    if as_json:
        print_json(tree)
        return
    if not tree.running:
        print("vinv is not running in this repo. Start it with `vinv run`.")
        return

    from rich.table import Table
    from rich.text import Text

    console().print(f"`vinv {tree.command}` is running (pid {tree.pid}).\n")
    table = Table(
        "actor", "under", "state", "pid", "restarts", "last exit", box=None, pad_edge=False
    )
    for actor in sorted(tree.actors, key=lambda actor: actor.supervisor or ""):
        colour = {"running": "green", "idle": "dim", "degraded": "red"}.get(actor.state, "yellow")
        table.add_row(
            Text(printable(actor.name), "bold"),
            Text(printable(actor.supervisor or "")),
            Text(actor.state, colour),
            str(actor.pid or ""),
            str(actor.restarts),
            Text(printable(actor.last_exit or "")),
        )
    console().print(table)
