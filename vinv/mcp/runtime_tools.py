"""Questions about what traced code did. An agent chooses among them by their docstrings."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from pydantic import Field

from vinv.mcp.context import Repo
from vinv.messages.base import Record
from vinv.messages.runtime import Direction
from vinv.operations import graph, runtime

Symbol = Annotated[
    str,
    Field(
        max_length=500,
        description="A function's dotted name, or any unambiguous ending of it, such as "
        "`orders.total` or `Cart.add`.",
    ),
]
Capture = Annotated[
    str | None,
    Field(max_length=100, description="A capture's id from vinv_run_status. Default: the newest."),
]


async def rank_suspects(
    repo: Repo, limit: Annotated[int, Field(ge=1, le=200)] = 20, capture: Capture = None
) -> Record:
    """Call this first when tests or requests fail and you do not know where the fault is.

    Ranks functions and lines by how much more failing runs executed them than passing ones, with
    the real error messages. Record the runs first with `vinv trace -- pytest` or a sweep.
    """
    return await to_thread.run_sync(partial(runtime.rank_suspects, repo, limit, capture=capture))


async def values_of(repo: Repo, symbol: Symbol, capture: Capture = None) -> Record:
    """Call this instead of adding print statements: the types, ranges and common values that a
    function really received and returned, and what it raised. Text is shown as length and hash.
    """
    return await to_thread.run_sync(partial(runtime.values_of, repo, symbol, capture=capture))


async def slice(repo: Repo, symbol: Symbol, capture: Capture = None) -> Record:
    """Call this to see where a bad value came from: real calls of a function, failing ones
    first, each with the chain of callers and the arguments at every step.
    """
    return await to_thread.run_sync(partial(runtime.slice_of, repo, symbol, capture=capture))


async def coverage_of(repo: Repo, symbol: Symbol | None = None, capture: Capture = None) -> Record:
    """Call this to check that code really ran, such as after an edit: a function's calls, errors,
    timing and missed lines. With no symbol: totals, the slowest functions and those never run.
    """
    return await to_thread.run_sync(partial(runtime.coverage_of, repo, symbol, capture=capture))


async def callers_of(repo: Repo, symbol: Symbol, capture: Capture = None) -> Record:
    """Call this before changing a signature: the functions that call this one directly. `edge` is
    `observed` (with counts; includes dynamic calls that a text search misses), `static` (in the
    source, but not seen to happen) or `guessed` (only the method's name matches).
    """
    return await graph.callers_of(repo, symbol, capture=capture)


async def blast_radius(
    repo: Repo, symbol: Symbol, direction: Direction = "both", capture: Capture = None
) -> Record:
    """Call this before changing behaviour, to learn what could break: everything that leads to
    a function (`up`) and everything it leads to (`down`), nearest first, each with an `edge`.
    """
    return await graph.blast_radius(repo, symbol, direction, capture=capture)


async def why_did_this_run(repo: Repo, symbol: Symbol, capture: Capture = None) -> Record:
    """Call this to find a test or request that reaches a function: the runs that executed it,
    their entry points, and the shortest call path from each.
    """
    query = partial(runtime.why_did_this_run, repo, symbol, capture=capture)
    return await to_thread.run_sync(query)


async def relevant_to(
    repo: Repo,
    symbols: Annotated[list[Symbol], Field(min_length=1, max_length=50)],
    budget: Annotated[int, Field(ge=1, le=200, description="How many functions to list.")] = 40,
    max_hops: Annotated[int | None, Field(ge=1, le=100)] = None,
    capture: Capture = None,
) -> Record:
    """Call this to decide what to read for a task: the functions most tied to the given ones by
    observed calls, best first.
    """
    query = partial(runtime.relevant_to, repo, symbols, budget, max_hops, capture=capture)
    return await to_thread.run_sync(query)


TOOLS = (
    rank_suspects,
    values_of,
    slice,
    coverage_of,
    callers_of,
    blast_radius,
    why_did_this_run,
    relevant_to,
)
