"""Where a finding belongs in text that may have been edited since it was seen."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vinv.messages.finding import Finding
from vinv.workspace.source import comparable

LINE_CHANGED = "this line has changed since"
NEARBY_CHANGED = "the code around this line has changed since"


class Anchor(NamedTuple):
    row: int  # from 0
    stale: str = ""  # why the finding may no longer hold


def lines_of(text: str) -> list[str]:
    """As Python and editors count them: `splitlines` would also break at a form feed."""
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


def locate(finding: Finding, lines: Sequence[str]) -> Anchor:
    """The line where most of its excerpt fits; among equals, the nearest to where it was."""
    was = (finding.line or 1) - 1
    excerpt = {each.number - 1 - was: each.text.strip() for each in finding.excerpt}
    if not excerpt.get(0):
        return Anchor(max(0, min(was, len(lines) - 1)))
    today = {index: comparable(text).strip() for index, text in enumerate(lines)}
    telling = {offset: text for offset, text in excerpt.items() if text}

    def fit(index: int) -> tuple[float, int]:
        # The line itself outweighs any one neighbour, but a twin elsewhere does not outweigh two.
        matched = (offset for offset, text in telling.items() if today.get(index + offset) == text)
        return sum(1 if offset else 1.5 for offset in matched), -abs(index - was)

    best = max(today, key=fit)
    if today[best] != excerpt[0]:
        return Anchor(best, LINE_CHANGED)
    is_intact = all(today.get(best + offset) == text for offset, text in telling.items())
    return Anchor(best, "" if is_intact else NEARBY_CHANGED)
