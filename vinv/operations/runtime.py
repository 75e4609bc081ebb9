"""Questions about what traced code did. `capture` is the start of an id, or a label."""

from collections.abc import Sequence
from typing import get_args

from vinv.analysis import calls, chains, suspects, usage, values
from vinv.analysis.capture import read_captures
from vinv.analysis.failures import still_failing
from vinv.analysis.lookup import Subject, candidates, find
from vinv.messages.errors import VinvError
from vinv.messages.runtime import (
    BlastRadius,
    Callers,
    Captures,
    Direction,
    Relevant,
    Slice,
    Suspects,
    Usage,
    Values,
    Why,
)
from vinv.workspace.layout import Workspace

MAX_RESULTS = 200
MAX_SEEDS = 20


def captures(workspace: Workspace) -> Captures:
    with read_captures(workspace) as found:
        return Captures(tuple(capture.info for capture in found))


def rank_suspects(workspace: Workspace, limit: int = 20, *, capture: str | None = None) -> Suspects:
    _require_between("The limit", limit, MAX_RESULTS)
    with candidates(workspace, capture) as found:
        return suspects.rank_suspects(found, limit, chosen=capture is not None)


def values_of(workspace: Workspace, symbol: str, *, capture: str | None = None) -> Values:
    with candidates(workspace, capture) as found:
        return values.values_of(find(workspace, found, symbol))


def slice_of(workspace: Workspace, symbol: str, *, capture: str | None = None) -> Slice:
    """Follows `rank_suspects` to its capture, while that one is of today's source."""
    with candidates(workspace, capture) as found:
        subject = find(workspace, found, symbol)
        failing = still_failing(found)
        if failing and failing is not subject.capture and not failing.changed_files:
            function = failing.function_of.get(subject.function.ids[0])
            if function and failing.ran(function):
                subject = Subject(failing, function)
        return chains.slice_of(subject)


def coverage_of(
    workspace: Workspace, symbol: str | None = None, *, capture: str | None = None
) -> Usage:
    with candidates(workspace, capture) as found:
        if symbol is None:
            return usage.overview(workspace, found[0])
        return usage.coverage_of(find(workspace, found, symbol))


def callers_of(workspace: Workspace, symbol: str, *, capture: str | None = None) -> Callers:
    with candidates(workspace, capture) as found:
        return calls.callers_of(find(workspace, found, symbol))


def blast_radius(
    workspace: Workspace, symbol: str, direction: Direction = "both", *, capture: str | None = None
) -> BlastRadius:
    if direction not in get_args(Direction):
        raise VinvError(f"{direction!r} is not a direction.", "Use both, up or down.")
    with candidates(workspace, capture) as found:
        return calls.blast_radius(find(workspace, found, symbol), direction)


def why_did_this_run(workspace: Workspace, symbol: str, *, capture: str | None = None) -> Why:
    with candidates(workspace, capture) as found:
        return calls.why_did_this_run(find(workspace, found, symbol))


def relevant_to(
    workspace: Workspace,
    symbols: Sequence[str],
    budget: int = 40,
    max_hops: int | None = None,
    *,
    capture: str | None = None,
) -> Relevant:
    """Reads the capture of the first symbol that ever ran."""
    _require_between("The number of symbols", len(symbols), MAX_SEEDS)
    _require_between("The budget", budget, MAX_RESULTS)
    if max_hops is not None:
        _require_between("The number of hops", max_hops, MAX_RESULTS)
    with candidates(workspace, capture) as found:
        subjects = [find(workspace, found, symbol) for symbol in dict.fromkeys(symbols)]
        read = next((s.capture for s in subjects if s.capture.ran(s.function)), found[0])
        return calls.relevant_to(read, subjects, budget, max_hops)


def _require_between(what: str, number: int, most: int) -> None:
    if not 1 <= number <= most:
        raise VinvError(f"{what} is {number}.", f"Give 1 to {most}.")
