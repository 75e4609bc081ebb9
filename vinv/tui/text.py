"""Pieces of text. Whatever came from an app passes through `plain` or `line`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from vinv.messages.text import printable

GOOD, BAD, DOUBT, BUSY, FAINT = "green", "red", "yellow", "cyan", "dim"
BLANK = Text()
_LEVELS = "▁▂▃▄▅▆▇█"
_SPANS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text).expandtabs(4), style)


def line(text: str, style: str = "") -> Text:
    return plain(" ".join(text.split("\n")), style)


def joined(*parts: Text | str) -> Text:
    texts = (line(part) if isinstance(part, str) else part for part in parts if part)
    return Text.assemble((" · ", FAINT)).join(texts)


def heading(text: str) -> Text:
    return Text("\n").append_text(line(text, "bold"))


def labelled(rows: Iterable[tuple[Text | str, RenderableType]], gap: int = 2) -> Table:
    """Two columns, so that what wraps stays clear of the labels."""
    table = Table.grid(padding=(0, gap))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in rows:
        table.add_row(line(label, FAINT) if isinstance(label, str) else label, value)
    return table


@dataclass(frozen=True)
class Hanging:
    """A text that folds clear of its label, for less than a table's row costs."""

    label: Text
    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = self.label.cell_len
        room = max(1, options.max_width - indent)
        for number, part in enumerate(self.text.divide(range(room, len(self.text), room))):
            yield Text.assemble(" " * indent if number else self.label, part)


def share(done: int, total: int, cells: int = 8) -> Text:
    filled = min(cells, cells * done // total) if total else 0
    return Text.assemble(("━" * filled, GOOD), ("─" * (cells - filled), FAINT), f" {done}/{total}")


def sparkline(values: Sequence[float]) -> Text:
    top = max(values, default=0.0) or 1.0
    return Text("".join(_LEVELS[round(value / top * (len(_LEVELS) - 1))] for value in values), BUSY)


def size(number: int) -> str:
    megabytes = number / 2**20
    return f"{megabytes:.0f}M" if megabytes < 1000 else f"{megabytes / 1024:.1f}G"


def span(seconds: float) -> str:
    unit, length = next((each for each in _SPANS if seconds >= each[1]), _SPANS[-1])
    return f"{max(0, int(seconds // length))} {unit}"
