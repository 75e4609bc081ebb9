import sys
from pathlib import Path
from typing import Annotated

import typer

from vinv import __version__
from vinv.cli.common import Exit, print_error
from vinv.cli.connect import connect
from vinv.messages.errors import VinvError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vinv {__version__}")
        raise typer.Exit


@app.callback()
def vinv(
    context: typer.Context,
    repo: Annotated[
        Path | None, typer.Option("-C", metavar="PATH", help="Work on the repo that holds PATH.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Run a Python backend under a tracer, exercise it, and name the line that broke.

    Exits 0 when checked and fine, 1 when a problem was found, 2 when it could not check.
    """
    if repo and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"repo": repo}}


app.command()(connect)


def main() -> None:
    own_arguments = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    try:
        app()
    except VinvError as error:
        print_error(error, as_json="--json" in own_arguments)
        sys.exit(Exit.COULD_NOT_CHECK)
