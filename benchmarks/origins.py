"""Where a server failed, and whether that is a fault we knew of."""

from dataclasses import dataclass

import msgspec

from benchmarks.witness import MARK


class Origin(msgspec.Struct, frozen=True):
    exception: str
    site: str  # the innermost line of the app's own code, else the line that raised
    frames: tuple[tuple[str, int, str], ...]  # the app's own: file, line, function
    path: str


@dataclass(frozen=True)
class KnownFault:
    """Recognised by a line or a function on its traceback, or by the path that was asked for."""

    trigger: str
    file: str = ""
    line: int = 0
    function: str = ""
    path: str = ""

    def matches(self, origin: Origin) -> bool:
        return (bool(self.path) and self.path in origin.path) or any(
            function == self.function or (line == self.line and file.endswith(self.file))
            for file, line, function in origin.frames
        )


def witnessed(server_output: str) -> list[Origin]:
    records = (line.partition(MARK)[2] for line in server_output.splitlines())
    return [msgspec.json.decode(record, type=Origin) for record in records if record]


def distinct(origins: list[Origin]) -> set[tuple[str, str]]:
    return {(origin.exception, origin.site) for origin in origins}
