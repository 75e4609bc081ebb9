"""The source lines around a fault, and the id that they give it."""

import tokenize
from pathlib import Path

from vinv.messages.feedback import Frame
from vinv.messages.finding import SourceLine, finding_id

_BEFORE, _AFTER = 3, 2
_MAX_LINE_CHARACTERS = 200


def comparable(line: str) -> str:
    """A line as an excerpt keeps it."""
    return line.rstrip()[:_MAX_LINE_CHARACTERS]


class Source:
    def __init__(self, root: str | None) -> None:
        self._root = root
        self._files: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        if file not in self._files:
            self._files[file] = self._read(file)
        return self._files[file]

    def _read(self, file: str) -> list[str]:
        if self._root is None:
            return []
        try:
            with tokenize.open(Path(self._root, file)) as stream:
                return [comparable(line) for line in stream]
        except (OSError, SyntaxError, UnicodeError):
            return []

    def excerpt(self, file: str, line: int) -> tuple[SourceLine, ...]:
        lines = self.lines(file)
        numbers = range(max(1, line - _BEFORE), min(len(lines), line + _AFTER) + 1)
        return tuple(SourceLine(number, lines[number - 1]) for number in numbers)

    def fault_id(self, frame: Frame, exception: str) -> str:
        """The same whichever service, test or script ran into it."""
        anchor = self._anchor(frame.file, frame.line)
        return finding_id(frame.file, frame.symbol, exception, *anchor)

    def _anchor(self, file: str, line: int) -> tuple[str, int]:
        """Names a line wherever it moves: its text, and how many twins its function has above."""
        lines = [text.strip() for text in self.lines(file)[:line]]
        if len(lines) < line or not lines:
            return "", 0
        twins = 0
        for text in reversed(lines):
            twins += text == lines[-1]
            if text.startswith(("def ", "async def ")):
                break
        return lines[-1], twins - 1
