"""Who calls what: the calls that were observed, with those that only the source shows."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from anyio import to_thread
from msgspec.structs import replace

from vinv.analysis.lookup import candidates, find
from vinv.index.callgraph import MergedGraph
from vinv.ledger.index import read_index
from vinv.messages.errors import VinvError
from vinv.messages.runtime import BlastRadius, Callers, Direction
from vinv.operations import runtime
from vinv.operations.index import OnProgress, freshen
from vinv.workspace.layout import Workspace

A = TypeVar("A", bound=Callers | BlastRadius)


async def callers_of(
    workspace: Workspace,
    symbol: str,
    *,
    capture: str | None = None,
    on_progress: OnProgress | None = None,
) -> Callers:
    observe = partial(runtime.callers_of, workspace, symbol, capture=capture)
    merge = MergedGraph.add_to_callers
    return await _merged(workspace, symbol, capture, on_progress, observe, merge)


async def blast_radius(
    workspace: Workspace,
    symbol: str,
    direction: Direction = "both",
    *,
    capture: str | None = None,
    on_progress: OnProgress | None = None,
) -> BlastRadius:
    observe = partial(runtime.blast_radius, workspace, symbol, direction, capture=capture)
    merge = MergedGraph.add_to_radius
    return await _merged(workspace, symbol, capture, on_progress, observe, merge)


async def _merged(
    workspace: Workspace,
    symbol: str,
    capture: str | None,
    on_progress: OnProgress | None,
    observe: Callable[[], A],
    merge: Callable[[MergedGraph, A], A],
) -> A:
    def with_static_edges() -> A:
        with candidates(workspace, capture) as found, read_index(workspace) as index:
            return merge(MergedGraph(find(workspace, found, symbol), index), observe())

    observed = await to_thread.run_sync(observe)  # a wrong name needs no index to be refused
    try:
        await freshen(workspace, on_progress=on_progress)
        return await to_thread.run_sync(with_static_edges)
    except VinvError as error:
        note = f"Only observed calls are listed, as there is no index. {error}"
        return replace(observed, notes=(*observed.notes, note))
