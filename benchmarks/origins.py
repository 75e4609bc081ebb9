"""Where a server failed, and whether that is a fault we knew of."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks import witness


class Origin(msgspec.Struct, frozen=True):
    exception: str
    site: str  # the innermost line of the app's own code, else the line that raised
    frames: tuple[tuple[str, int, str], ...]  # the app's own: file, line, function
    path: str
    at: float = 0.0  # when the witness saw it, by the wall clock


@dataclass(frozen=True)
class KnownFault:
    """Recognised by a line or a function on its traceback, or by the path that was asked for."""

    trigger: str
    file: str = ""
    line: int = 0
    function: str = ""
    path: str = ""

    def __str__(self) -> str:
        return f"{self.trigger} ({self.function or self.path or f'{self.file}:{self.line}'})"

    def matches(self, origin: Origin) -> bool:
        return (bool(self.path) and self.path in origin.path) or any(
            function == self.function or (line == self.line and file.endswith(self.file))
            for file, line, function in origin.frames
        )


def plant_witness(starter: Path, log: Path) -> None:
    """`starter` is a file that Python runs at start-up: a `.pth` or `sitecustomize.py`."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("")
    shutil.copy(witness.__file__, starter.with_name("_witness.py"))
    starter.write_text(f"import _witness; _witness.install({str(log)!r})\n")


def witnessed(log: Path) -> list[Origin]:
    return msgspec.json.Decoder(Origin).decode_lines(log.read_bytes())
