"""What the oracles that serve both functions and services start from."""

from fnmatch import fnmatchcase

from vinv.campaign.oracles.seam import Ground, Haul
from vinv.exercise.login import words
from vinv.exercise.target import Target
from vinv.messages.bank import Bank
from vinv.messages.campaign import Callee
from vinv.messages.case import Case
from vinv.messages.errors import VinvError
from vinv.messages.settings import IgnoreSettings


def callees_of(ground: Ground) -> list[Callee]:
    """Where functions cannot be called, the services can still be checked."""
    try:
        callees = ground.lab.inventory().callees
    except VinvError:
        if not ground.services:
            raise
        return []
    skipped = ground.settings.campaign.skip
    return [c for c in callees if not any(fnmatchcase(c.id, pattern) for pattern in skipped)]


def shortest_cases(bank: Bank, ignore: IgnoreSettings) -> list[Case]:
    """For each unit, a case that ends in a request to it which was answered normally."""
    found: dict[str, Case] = {}
    for banked in bank.cases:
        for index, baseline in enumerate(banked.baselines):
            case = Case(banked.case.steps[: index + 1])
            step = case.steps[-1]
            if not baseline.earned or any(ignore.covers_route(s.unit) for s in case.steps):
                continue
            if words.LOGOUT.search(step.path) or step.method in ("HEAD", "OPTIONS"):
                continue
            if step.unit not in found or index + 1 < len(found[step.unit].steps):
                found[step.unit] = case
    return list(found.values())


def served(ground: Ground, service: str) -> Target:
    if (target := ground.serve(service)) is None:
        raise VinvError(f"{service} is not being served.", "See `vinv doctor`.")
    return target


def nothing_banked(service: str, purpose: str) -> Haul:
    why = f"No request to {service} has succeeded yet, so there was none to {purpose}."
    return Haul(exhausted=True, unchecked=[why])
