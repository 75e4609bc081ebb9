"""Questions for the user, and the help."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from vinv.tui.text import BUSY, FAINT, heading, labelled, line, plain

LONGEST_ANSWER = 2000
HELP = {
    "Anywhere": {
        "1 2 3 4, tab": "Actors, services, findings, episodes",
        "↑ ↓, j k": "Select, or scroll what is open",
        "enter, esc": "Open the log, service, finding or episode; go back",
        "b": "Grant more budget for fixes",
        "q": "Leave. A running vinv carries on",
    },
    "On an actor": {"r": "Restart it, or start one that is idle or degraded"},
    "On a finding": {
        "r": "Replay it from a clean state",
        "f": "Fix it: hand it to your agent, and verify the patch",
        "c": "Copy the shell lines that repeat it",
    },
    "On an episode": {
        "u, d": "Revert its patch; dispute its verdict",
        "a, f": "Answer a stall; carry the episode on",
        "✓ ✗ ? -": "A gate passed, failed, did not run, does not apply",
    },
}


class Field(NamedTuple):
    label: str
    value: str = ""
    is_number: bool = False


class Confirm(ModalScreen[bool | None]):
    """Answers yes, no, or None for "not now"."""

    BINDINGS = [
        Binding("y", "answer(True)"),
        Binding("n", "answer(False)"),
        Binding("escape,q", "dismiss"),
    ]

    def __init__(self, question: str, explanation: str, yes: str, no: str = "cancel") -> None:
        super().__init__()
        self._question, self._explanation, self._answers = question, explanation, (yes, no)

    def compose(self) -> ComposeResult:
        with _box(self._question):
            with VerticalScroll(classes="explanation"):
                yield Static(plain(self._explanation))
            yield _keys(*zip("yn", self._answers, strict=True))

    def action_answer(self, answer: bool) -> None:
        self.dismiss(answer)


class Form(ModalScreen[list[str] | None]):
    BINDINGS = [Binding("escape", "dismiss")]

    def __init__(self, title: str, explanation: str, fields: Sequence[Field]) -> None:
        super().__init__()
        self._title, self._explanation, self._fields = title, explanation, fields

    def compose(self) -> ComposeResult:
        with _box(self._title):
            yield Static(plain(self._explanation))
            for field in self._fields:
                yield Label(Text(field.label, "bold"))
                digits = r"[0-9]{0,4}" if field.is_number else None
                yield Input(field.value, restrict=digits, max_length=LONGEST_ANSWER)
            more = [("tab", "next field")] * (len(self._fields) > 1)
            yield _keys(("enter", "send"), *more, ("esc", "cancel"))

    def on_input_submitted(self) -> None:
        self.dismiss([each.value.strip() for each in self.query(Input)])


class Help(ModalScreen[None]):
    BINDINGS = [Binding("escape,q,question_mark,enter", "dismiss")]

    def compose(self) -> ComposeResult:
        parts: list[Group] = []
        for title, keys in HELP.items():
            rows = ((Text(f"  {key:<13}", BUSY), Text(does)) for key, does in keys.items())
            parts.append(Group(heading(title) if parts else Text(title, "bold"), labelled(rows)))
        with VerticalScroll(classes="box") as box:
            box.border_title, box.border_subtitle = "Keys", "esc closes"
            yield Static(Group(*parts))


def _box(title: str) -> Vertical:
    box = Vertical(classes="box")
    box.border_title = line(title)
    return box


def _keys(*keys: tuple[str, str]) -> Static:
    pairs = (Text.assemble((key, f"bold {BUSY}"), (f" {does}", FAINT)) for key, does in keys)
    return Static(Text("   ").join(pairs), classes="keys")
