"""A list with columns, whose selection follows its item as rows come and go."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from vinv.tui.text import FAINT

LAST_COLUMN = 18  # the gaps narrow to leave it this much


class Column(NamedTuple):
    title: str
    is_number: bool = False
    widest: float = 0.3  # as a share of the list; the last column takes what is left


class Row(NamedTuple):
    key: str
    cells: Sequence[Text]


class Caption(Static):
    _text = Text()

    def show(self, text: Text) -> None:
        """Each update lays the whole screen out again, so one that changes nothing is left out."""
        # As a span: Textual would take a whole text's "red" for the one of CSS.
        if (spanned := Text.assemble(text)) != self._text:
            self._text = spanned
            self.update(spanned)


class Rows(OptionList):
    BINDINGS = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]


class Panel(Vertical):
    def __init__(self, name: str, columns: Sequence[Column], when_empty: str) -> None:
        super().__init__(id=name)
        self.rows = Rows(markup=False, compact=True)
        self._columns, self._when_empty = columns, when_empty
        self._titles = Caption(classes="titles")
        self._wanted: Sequence[Row] = ()
        self._summary = Text()
        self._shown: dict[str, Text] = {}

    def compose(self) -> ComposeResult:
        yield self._titles
        yield self.rows

    @property
    def selected(self) -> str | None:
        option = self.rows.highlighted_option
        return option.id if option else None

    def on_resize(self) -> None:
        self.show(self._wanted)

    def sum_up(self, summary: Text) -> None:
        if summary != self._summary:
            self._summary, self.border_subtitle = summary, summary

    def show(self, rows: Sequence[Row]) -> None:
        self._wanted = rows
        # A hidden list has no size yet, and will fill the screen's width.
        width = self.content_size.width or self.app.size.width - 1
        titles, *lines = lay_out(self._columns, rows, width - 1)
        self._titles.show(titles if rows else Text(self._when_empty, FAINT))
        wanted = {row.key: text for row, text in zip(rows, lines, strict=True)}
        if list(wanted) == list(self._shown):
            for key, text in wanted.items():
                if text != self._shown[key]:
                    self.rows.replace_option_prompt(key, text)
        else:
            selected = self.selected
            self.rows.set_options(Option(text, id=key) for key, text in wanted.items())
            if wanted:
                self.rows.highlighted = list(wanted).index(selected) if selected in wanted else 0
        self._shown = wanted


def lay_out(columns: Sequence[Column], rows: Sequence[Row], width: int) -> list[Text]:
    """The titles, then each row."""
    table = [[Text(column.title, FAINT) for column in columns], *(row.cells for row in rows)]
    widths = [
        min(max(cells[at].cell_len for cells in table), max(12, int(column.widest * width)))
        for at, column in enumerate(columns[:-1])
    ]
    gap = " " * (2 if sum(widths) + 2 * len(widths) + LAST_COLUMN <= width else 1)
    widths.append(max(1, width - sum(widths) - len(gap) * len(widths)))
    return [Text(gap).join(map(_fitted, cells, columns, widths)) for cells in table]


def _fitted(cell: Text, column: Column, width: int) -> Text:
    fitted = Text().append_text(cell)
    fitted.truncate(width, overflow="ellipsis")
    fitted.align("right" if column.is_number else "left", width)
    return fitted
