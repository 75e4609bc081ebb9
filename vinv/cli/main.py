import sys
from typing import Annotated

import typer

from vinv import __version__
from vinv.cli.ask import ask
from vinv.cli.campaign import campaign
from vinv.cli.common import Exit, Repo, json_output, print_error
from vinv.cli.connect import connect
from vinv.cli.dead_code import dead_code
from vinv.cli.deficits import deficits
from vinv.cli.doctor import doctor
from vinv.cli.findings import findings
from vinv.cli.fix import dispute, episodes, fix, revert
from vinv.cli.hook import hook
from vinv.cli.index import index
from vinv.cli.init import init
from vinv.cli.learn import learn
from vinv.cli.lsp import lsp
from vinv.cli.mcp import mcp
from vinv.cli.profile import optimize, profile
from vinv.cli.regress import regress
from vinv.cli.replay import replay
from vinv.cli.report import report
from vinv.cli.run import run
from vinv.cli.runtime import runtime
from vinv.cli.scenarios import scenarios
from vinv.cli.search import search
from vinv.cli.status import status
from vinv.cli.top import top
from vinv.cli.trace import SETTINGS as TRACE_SETTINGS
from vinv.cli.trace import trace
from vinv.cli.verify import verify
from vinv.messages.errors import VinvError
from vinv.workspace.disk import disk_trouble_explained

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
    repo: Repo = None,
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


app.command()(run)
app.command()(campaign)
app.command()(findings)
app.command()(replay)
app.command()(regress)
app.command()(verify)
app.command()(fix)
app.command()(episodes)
app.command()(revert)
app.command()(dispute)
app.command()(report)
app.command()(status)
app.command()(top)
app.command()(doctor)
app.command()(init)
app.command(context_settings=TRACE_SETTINGS)(trace)
app.command()(runtime)
app.command()(index)
app.command()(search)
app.command()(ask)
app.command()(dead_code)
app.command()(scenarios)
app.command()(profile)
app.command()(optimize)
app.command()(learn)
app.command()(mcp)
app.command()(lsp)
app.command()(connect)
app.command(hidden=True)(hook)
app.add_typer(deficits, name="deficits")


def main() -> None:
    own_arguments = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    as_json = "--json" in own_arguments
    try:
        with disk_trouble_explained():
            app()
    except VinvError as error:
        print_error(error)
        if as_json:
            json_output.fail(error)
        sys.exit(Exit.COULD_NOT_CHECK)
    except SystemExit as ending:
        if as_json and ending.code == Exit.INTERRUPTED:
            json_output.fail(VinvError("Interrupted."))
        elif as_json and ending.code:
            json_output.fail(VinvError("The command was not understood.", "See `vinv --help`."))
        raise
