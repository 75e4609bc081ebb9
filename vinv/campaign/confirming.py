"""Turns suspects into findings: each is run from a clean state, shrunk, and run again."""

import threading
from collections.abc import Container

from msgspec.structs import replace

from vinv.campaign.oracles.seam import Oracle, Suspect
from vinv.messages.finding import Finding
from vinv.messages.probe import Probe

_CHECKS_PER_SIGNATURE = 2
_MOST_SHRINKS = 60


class Confirmer:
    def __init__(self) -> None:
        self._checks: dict[tuple[str, str], int] = {}
        self._lock = threading.Lock()

    def confirm(self, oracle: Oracle, suspect: Suspect, open_ids: Container[str]) -> Finding | None:
        """Nothing if it is known already, or does not fail twice out of twice."""
        key = oracle.name, suspect.signature
        with self._lock:
            checks = self._checks[key] = self._checks.get(key, 0) + 1
        if checks > _CHECKS_PER_SIGNATURE or not (first := _failure(oracle, suspect.probe)):
            return None
        self._checks[key] = _CHECKS_PER_SIGNATURE
        if first.id in open_ids:
            return None
        again = _failure(oracle, _shrunk(oracle, suspect.probe, first.id))
        return replace(again, repeats="confirmed") if again and again.id == first.id else None


def _failure(oracle: Oracle, probe: Probe) -> Finding | None:
    result = oracle.check(probe)
    return result.finding if result.outcome == "fails" else None


def _shrunk(oracle: Oracle, probe: Probe, finding_id: str) -> Probe:
    candidates = iter(oracle.smaller(probe))
    for _ in range(_MOST_SHRINKS):
        if (candidate := next(candidates, None)) is None:
            break
        if (found := _failure(oracle, candidate)) and found.id == finding_id:
            probe, candidates = candidate, iter(oracle.smaller(candidate))
    return probe
