"""The pane that shows the selected item in full."""

from collections.abc import Callable

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from vinv.tui.panel import Caption
from vinv.tui.text import BLANK


class Pages(VerticalScroll):
    BINDINGS = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]


class Detail(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.pages = Pages()
        self._lead, self._body = Caption(classes="lead"), Static()
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self._lead
        with self.pages:
            yield self._body

    def show(
        self,
        title: Text,
        source: object,
        render: Callable[[], RenderableType],
        lead: Text = BLANK,
        *,
        follows_end: bool = False,
    ) -> None:
        """A long page is costly to lay out, so it is rendered only when its `source` changes."""
        self._lead.show(lead)
        self._lead.display = bool(lead)
        if self._shown == (title, source):
            return
        is_another = not isinstance(self._shown, tuple) or self._shown[0] != title
        self._shown, self.border_title = (
            (title, source),
            Text.assemble(" ", title, " ") if title else None,
        )
        self._body.update(render())
        if is_another:
            self.pages.anchor(follows_end)
            if not follows_end:
                self.pages.scroll_home(animate=False)
