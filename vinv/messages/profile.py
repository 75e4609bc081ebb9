"""What `vinv profile` sent and measured, which `vinv optimize` sends again."""

from vinv.messages.advice import Advice, Gain
from vinv.messages.base import Record
from vinv.messages.case import Case
from vinv.messages.login import LoginPlan

GAINS_JOURNAL = "gains"
PROFILE_JOURNAL = "profile"  # the latest report of `vinv profile`, without its findings


def workload_journal(service: str) -> str:
    return f"workload/{service}"


class Recipe(Record):
    """A valid request: the last step of `case`. The steps before it make what it needs."""

    case: Case
    varying: tuple[str, ...] = ()  # inputs that the app accepts other values for, as "body name"
    destructive: bool = False  # it takes data away, so it is not measured

    @property
    def unit(self) -> str:
        return self.case.steps[-1].unit


class Workload(Record):
    service: str
    login: LoginPlan = LoginPlan()
    recipes: tuple[Recipe, ...] = ()  # one for each unit
    others: tuple[Case, ...] = ()  # valid requests that reach further branches
    rounds: int = 0  # of creating records, before anything is measured
    version: int = 1


class Candidate(Record):
    """A finding that `vinv optimize` can take."""

    id: str
    kind: str
    unit: str
    service: str
    file: str | None
    line: int | None
    symbol: str | None
    summary: str
    advice: Advice
    playbook: str = ""  # what usually cures this kind, and what to beware of
    attempts: tuple[Gain, ...] = ()


class Candidates(Record):
    candidates: tuple[Candidate, ...]  # the largest saving first; time before memory
    omitted: int = 0
    note: str = ""
