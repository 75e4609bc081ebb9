from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from vinv.cli.common import AsJson, Repo, console, print_json, until_interrupted, workspace_of
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

if TYPE_CHECKING:
    from vinv.messages.runtime import Answer, Captures


class Query(StrEnum):
    RANK_SUSPECTS = "rank-suspects"
    VALUES_OF = "values-of"
    SLICE = "slice"
    COVERAGE_OF = "coverage-of"
    CALLERS_OF = "callers-of"
    BLAST_RADIUS = "blast-radius"
    WHY_DID_THIS_RUN = "why-did-this-run"
    RELEVANT_TO = "relevant-to"
    CAPTURES = "captures"


class Direction(StrEnum):
    BOTH = "both"
    UP = "up"
    DOWN = "down"


def runtime(
    query_name: Annotated[str, typer.Argument(metavar="QUERY", help="One of those above.")],
    symbols: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SYMBOL]...", help="Any unambiguous end of a name, or FILE:LINE."),
    ] = None,
    capture: Annotated[
        str | None, typer.Option(metavar="ID", help="Read this capture, by id or label.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option("--limit", "--budget", help="rank-suspects, relevant-to: list this many."),
    ] = None,
    direction: Annotated[
        Direction,
        typer.Option(case_sensitive=False, help="blast-radius: up to callers, down to callees."),
    ] = Direction.BOTH,
    max_hops: Annotated[
        int | None, typer.Option(help="relevant-to: at most this many calls away.")
    ] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Ask what traced code really did.

    \b
    rank-suspects            Where the fault behind the failed runs most likely is.
    values-of SYMBOL         What it was given and what it returned.
    slice SYMBOL             Real calls of it, with the callers and values above them.
    coverage-of [SYMBOL]     Calls, errors, time, and lines that never ran.
    callers-of SYMBOL        Who called it and how often, and who else could.
    blast-radius SYMBOL      Everything above and below it.
    why-did-this-run SYMBOL  The tests, requests and entry points that reached it.
    relevant-to SYMBOL...    The functions that ran closest to these.
    captures                 What has been traced.
    """
    from vinv.operations import runtime as operations

    query, names = _query(query_name), symbols or []
    _check_symbols(query, names)
    workspace = workspace_of(repo)
    _catch_up(workspace)
    answer: Answer | Captures
    match query:
        case Query.RANK_SUSPECTS:
            shown = 10 if limit is None else limit
            answer = operations.rank_suspects(workspace, shown, capture=capture)
        case Query.VALUES_OF:
            answer = operations.values_of(workspace, names[0], capture=capture)
        case Query.SLICE:
            answer = operations.slice_of(workspace, names[0], capture=capture)
        case Query.COVERAGE_OF:
            answer = operations.coverage_of(workspace, *names, capture=capture)
        case Query.CALLERS_OF | Query.BLAST_RADIUS:
            answer = _ask_graph(workspace, query, names[0], direction, capture)
        case Query.WHY_DID_THIS_RUN:
            answer = operations.why_did_this_run(workspace, names[0], capture=capture)
        case Query.RELEVANT_TO:
            shown = 20 if limit is None else limit
            answer = operations.relevant_to(workspace, names, shown, max_hops, capture=capture)
        case Query.CAPTURES:
            answer = operations.captures(workspace)
    if as_json:
        print_json(answer)
    else:
        from vinv.cli.render_runtime import render

        console().print(render(answer))


def _ask_graph(
    workspace: Workspace, query: Query, symbol: str, direction: Direction, capture: str | None
) -> "Answer":
    from vinv.cli.render_index import index_progress
    from vinv.operations import graph

    with index_progress() as show:
        if query is Query.CALLERS_OF:
            return until_interrupted(
                lambda: graph.callers_of(workspace, symbol, capture=capture, on_progress=show)
            )
        return until_interrupted(
            lambda: graph.blast_radius(
                workspace, symbol, direction.value, capture=capture, on_progress=show
            )
        )


def _query(name: str) -> Query:
    """Also takes the MCP tools' spelling."""
    try:
        return Query(name.lower().replace("_", "-"))
    except ValueError:
        raise VinvError(f"There is no query {name!r}.", f"Use {', '.join(Query)}.") from None


def _check_symbols(query: Query, names: list[str]) -> None:
    if query in (Query.RANK_SUSPECTS, Query.CAPTURES):
        if names:
            raise VinvError(f"{query} takes no symbol.", f"Run `vinv runtime {query}`.")
    elif not names and query is not Query.COVERAGE_OF:
        raise VinvError(f"{query} needs a symbol.", f"For example: vinv runtime {query} Cart.total")
    elif len(names) > 1 and query is not Query.RELEVANT_TO:
        raise VinvError(f"{query} takes one symbol.", "Ask about each in turn.")


def _catch_up(workspace: Workspace) -> None:
    # Checked here as well, because the client is slow to import and seldom needed.
    if any(workspace.spools.glob("*/*")):
        from vinv.operations.observe import catch_up

        until_interrupted(lambda: catch_up(workspace))
