"""Who calls what: the calls that were observed, with those that only the source shows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from anyio import to_thread
from msgspec.structs import replace

from vinv.analysis.lookup import candidates, find
from vinv.index.callgraph import MergedGraph, function_named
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
    question = _Question(workspace, symbol, capture, observe, Callers, MergedGraph.add_to_callers)
    return await question.answer(on_progress)


async def blast_radius(
    workspace: Workspace,
    symbol: str,
    direction: Direction = "both",
    *,
    capture: str | None = None,
    on_progress: OnProgress | None = None,
) -> BlastRadius:
    observe = partial(runtime.blast_radius, workspace, symbol, direction, capture=capture)
    blank = partial(BlastRadius, direction=direction)
    question = _Question(workspace, symbol, capture, observe, blank, MergedGraph.add_to_radius)
    return await question.answer(on_progress)


@dataclass(frozen=True)
class _Question(Generic[A]):
    workspace: Workspace
    symbol: str
    capture: str | None
    observe: Callable[[], A]
    blank: Callable[..., A]  # an answer with no calls in it
    merge: Callable[[MergedGraph, A], A]

    async def answer(self, on_progress: OnProgress | None) -> A:
        try:
            await freshen(self.workspace, on_progress=on_progress)
        except VinvError as error:
            observed = await to_thread.run_sync(self.observe)
            note = f"Only observed calls are listed, as there is no index. {error}"
            return replace(observed, notes=(*observed.notes, note))
        return await to_thread.run_sync(self._from_both)

    def _from_both(self) -> A:
        try:
            observed = self.observe()
        except VinvError as refusal:
            if self.capture is not None:
                raise
            return self._from_source(refusal)
        with candidates(self.workspace, self.capture) as found, read_index(self.workspace) as index:
            subject = find(self.workspace, found, self.symbol)
            return self.merge(MergedGraph.around(subject, index), observed)

    def _from_source(self, refusal: VinvError) -> A:
        """For a repo that has not been traced, or a language that cannot be."""
        with read_index(self.workspace) as index:
            if (function := function_named(index, self.symbol)) is None:
                raise refusal
            why = str(refusal) if function.language == "python" else "vinv traces only Python."
            blank = self.blank(
                capture=None,
                notes=(f"These calls were read from the source alone. {why}",),
                symbol=function.symbol,
                file=function.file,
                line=function.line,
                calls=0,
            )
            return self.merge(MergedGraph.of_source(function, index), blank)
