"""Reads the last Python traceback out of what a program printed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vinv.messages.feedback import Frame

# Python's own form, an exception group's, and the box that Rich draws for Typer.
_START = re.compile(
    r"^(?:  \+ Exception Group |[╭+][─-]+ )?Traceback \(most recent call last\)", re.M
)
_PLACE = re.compile(
    r'^[ |]+File "(?P<file>[^"\n]+)", line (?P<line>\d{1,9}), in (?P<name>\S+)'
    r"|^[│|] (?P<boxed>/\S+\.py):(?P<at>\d{1,9}) in (?P<within>\S+)",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"^(?:  \| )?(?:[\w<>]+\.)*([A-Za-z_]\w*)(?:: (.*)|$)", re.MULTILINE)


@dataclass(frozen=True)
class Traceback:
    exception: str
    message: str
    frames: tuple[Frame, ...]  # the project's own


def last_traceback(output: str, roots: Sequence[str]) -> Traceback | None:
    """`roots` are the paths that the repo may go by."""
    starts = list(_START.finditer(output))
    if not starts:
        return None
    rest = output[starts[-1].end() :].partition("\n")[2]
    ending = _EXCEPTION.search(rest)
    places = _PLACE.finditer(rest[: ending.start()] if ending else rest)
    frames = tuple(filter(None, (_frame(place, roots) for place in places)))
    return Traceback(ending[1], ending[2] or "", frames) if ending else Traceback("", "", frames)


def _frame(place: re.Match[str], roots: Sequence[str]) -> Frame | None:
    path, line, name = (part for part in place.groups() if part is not None)
    file = next((path[len(root) + 1 :] for root in roots if path.startswith(f"{root}/")), path)
    if file.startswith(("/", "<")) or "-packages/" in file:
        return None
    file = file.removeprefix("./")
    module = file.removesuffix(".py").removeprefix("src/").replace("/", ".")
    return Frame(file, int(line), f"{module.removesuffix('.__init__')}.{name}")
