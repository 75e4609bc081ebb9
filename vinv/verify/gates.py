"""Gathers what one gate saw, and rules on it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from vinv.messages.verdict import Gate, Objection

MAX_LISTED = 50
_NAMED = 3


@dataclass
class Observations:
    objections: list[Objection] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # work that could not be done
    checked: list[str] = field(default_factory=list)  # work that was; with none, it does not apply
    notes: list[str] = field(default_factory=list)

    def gate(self, name: str, accepted: Container[str], otherwise: str) -> Gate:
        """`otherwise` says why it does not apply, if it turns out not to."""
        distinct = list({(each.name, each.detail): each for each in self.objections}.values())
        excused = tuple(each for each in distinct if each.name and each.name in accepted)
        standing = tuple(each for each in distinct if each not in excused)
        notes = tuple(dict.fromkeys(self.notes))[:MAX_LISTED]
        if standing:
            more = f" (and {len(standing) - 1} more)" * (len(standing) > 1)
            detail = standing[0].detail + more
            return Gate(name, "failed", detail, standing[:MAX_LISTED], excused, notes)
        if self.doubts:
            return Gate(name, "not-run", " ".join(dict.fromkeys(self.doubts)), (), excused, notes)
        if self.checked:
            return Gate(name, "passed", " ".join(self.checked), (), excused, notes)
        return Gate(name, "not-applicable", otherwise, (), excused, notes)


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
