"""Which open defects a change brought, and which its base has too."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.report import Report, Verdict

Standing = Literal["new", "existing", "unknown"]


class Novelty(Record):
    standing: Standing
    detail: str


class AgainstBase(Record):
    ref: str
    commit: str
    defects: dict[str, Novelty]  # by id


def verdict_of(report: Report, base: AgainstBase | None) -> Verdict:
    """With a base, the defects that it has too are no problem."""
    if base is None or report.verdict != "problems-found":
        return report.verdict
    standings = {novelty.standing for novelty in base.defects.values()}
    if "new" in standings:
        return "problems-found"
    return "could-not-check" if "unknown" in standings or report.unchecked else "fine"
