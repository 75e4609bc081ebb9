"""What one run leaves on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from benchmarks.origins import Origin
from benchmarks.subjects import Subject

T = TypeVar("T")


class Exploration(msgspec.Struct):
    seconds: float  # of the whole command; vinv's include starting the app
    requests: int
    witnessed: list[Origin]
    reported: dict[str, Origin] = {}  # vinv's open findings, by id
    problem: str = ""
    started_at: float = 0.0  # by the wall clock
    app_seconds: float = 0.0  # of CPU in the untraced server; measured for the peer only


class Replays(msgspec.Struct):
    exit_codes: dict[str, int]  # by finding; 1 means that it failed again


class Regressions(msgspec.Struct):
    exit_codes: list[int]
    diffs: list[str]


@dataclass(frozen=True)
class Trial:
    subject: Subject
    seed: int
    seconds: int
    work: Path

    @property
    def repo(self) -> Path:
        return self.work / "apps" / self.subject.name

    @property
    def folder(self) -> Path:
        return self.work / "results" / f"{self.subject.name}-{self.seconds}s-seed{self.seed}"

    @property
    def witness_starter(self) -> Path:
        (site_packages,) = self.repo.glob(".venv/lib/python*/site-packages")
        return site_packages / "witness.pth"

    def result_file(self, part: str) -> Path:
        return self.folder / f"{part}.json"

    def load(self, part: str, kind: type[T]) -> T | None:
        file = self.result_file(part)
        return msgspec.json.decode(file.read_bytes(), type=kind) if file.exists() else None

    def save(self, part: str, result: msgspec.Struct) -> None:
        draft = self.folder / "draft"
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(result)))
        draft.replace(self.result_file(part))
