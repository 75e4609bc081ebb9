"""The one screen: four lists, and the selected item beside or under them."""

from functools import partial

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Footer

from vinv.messages.episode import ACTIVE, UNFINISHED
from vinv.messages.monitor import Snapshot
from vinv.operations.actors import is_restartable, read_log
from vinv.tui import actors, episodes, findings, header, services
from vinv.tui.actions import Actions
from vinv.tui.detail import Detail
from vinv.tui.dialogs import Help
from vinv.tui.panel import Caption, Panel
from vinv.tui.text import BLANK, FAINT, joined, line
from vinv.workspace.layout import Workspace

ROOMY_COLUMNS, ROOMY_LINES = 140, 38  # from here on, all four lists show at once


class Dashboard(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS = [
        Binding("escape", "close", "back", key_display="esc"),
        Binding("enter", "open", "open", key_display="enter", priority=True),
        Binding("r", "act('restart')", "restart"),
        Binding("r", "act('replay')", "replay"),
        Binding("f", "act('fix')", "fix"),
        Binding("c", "act('copy')", "copy"),
        Binding("a", "act('answer')", "answer"),
        Binding("f", "act('carry_on')", "go on"),
        Binding("u", "act('revert')", "revert"),
        Binding("d", "act('dispute')", "dispute"),
        Binding("b", "act('budget')", "budget"),
        Binding("question_mark", "help", "help"),
        Binding("q", "app.quit", "quit"),
        Binding("1", "go('actors')", show=False),
        Binding("2", "go('services')", show=False),
        Binding("3", "go('findings')", show=False),
        Binding("4", "go('episodes')", show=False),
        Binding("tab", "turn(1)", show=False),
        Binding("shift+tab", "turn(-1)", show=False),
    ]

    def __init__(self, workspace: Workspace, actions: Actions, first: Snapshot) -> None:
        super().__init__()
        self._workspace, self._actions, self._snapshot = workspace, actions, first
        self._known_at_first = {finding.id for finding in first.report.findings}
        self._offered: set[str] = set()
        self._detail = Detail()
        self.current = "actors" if first.tree.running else "findings"
        self.panels = {
            "actors": Panel("actors", actors.COLUMNS, ""),
            "services": Panel("services", services.COLUMNS, "No service has been exercised yet."),
            "findings": Panel("findings", findings.COLUMNS, "No finding so far."),
            "episodes": Panel("episodes", episodes.COLUMNS, "None yet. f on a finding starts one."),
        }

    def compose(self) -> ComposeResult:
        with Horizontal(id="header"):
            yield Caption(id="identity")
            yield Caption(id="verdict")
        yield Caption(id="news")
        yield Caption(id="tabs")
        with Container(id="body"):
            yield Vertical(*self.panels.values(), id="lists")
            yield self._detail
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        for number, (name, panel) in enumerate(self.panels.items(), 1):
            panel.border_title = f"{number} {name.title()}"
        self.action_go(self.current)

    def on_resize(self, event: events.Resize) -> None:
        width, height = event.size
        is_roomy = width >= ROOMY_COLUMNS and height >= ROOMY_LINES
        self.set_class(is_roomy, "roomy").set_class(not is_roomy, "tight")

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for name, panel in self.panels.items():
            if panel.rows is self.focused and name != self.current:
                self.action_go(name)

    def on_option_list_option_highlighted(self) -> None:
        self._show_selected()

    def show(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        new = {finding.id for finding in snapshot.report.findings} - self._known_at_first
        listed = {
            "actors": actors.rows(snapshot),
            "services": services.rows(snapshot),
            "findings": findings.rows(snapshot, new),
            "episodes": episodes.rows(snapshot),
        }
        for name, rows in listed.items():
            self.panels[name].show(rows)
        self.panels["services"].sum_up(services.coverage_line(snapshot))
        self.panels["episodes"].sum_up(episodes.budget_line(snapshot))
        counts = {name: len(rows) for name, rows in listed.items()} | {"actors": 0}
        for name, text in {
            "identity": header.identity(snapshot, self._workspace.root.name),
            "verdict": header.verdict(snapshot),
            "news": header.news(snapshot, self._actions.at_work),
            "tabs": header.tabs(counts, self.current),
        }.items():
            self.query_one(f"#{name}", Caption).show(text)
        self._show_selected()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("open", "close"):
            is_open = self.has_class("opened")
            can_open = not is_open and self.panels[self.current].selected is not None
            return is_open if action == "close" else can_open
        return action != "act" or parameters[0] in self._subjects()

    def action_act(self, name: str) -> None:
        self._actions.start(getattr(self._actions, name), self._subjects()[name])

    def action_go(self, name: str) -> None:
        self.current = name
        for each, panel in self.panels.items():
            panel.set_class(each == name, "current")
        self.action_close()
        self.show(self._snapshot)

    def action_turn(self, step: int) -> None:
        names = list(self.panels)
        self.action_go(names[(names.index(self.current) + step) % len(names)])

    def action_open(self) -> None:
        self.add_class("opened")
        self.set_focus(self._detail.pages)

    def action_close(self) -> None:
        self.remove_class("opened")
        self.set_focus(self.panels[self.current].rows)

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def _subjects(self) -> dict[str, object]:
        """The actions that apply now, and what each would act on."""
        snapshot, key = self._snapshot, self.panels[self.current].selected
        subject: object = None
        applies: dict[str, object] = {}
        if self.current == "actors" and (actor := actors.find(snapshot, key)):
            subject, applies = (
                actor,
                {"restart": snapshot.tree.running and is_restartable(actor.name)},
            )
        elif self.current == "findings" and (finding := findings.find(snapshot, key)):
            subject = finding
            applies = {
                "replay": finding.case or finding.probe,
                "fix": finding.state == "open",
                "copy": finding.reproduce,
            }
        elif self.current == "episodes" and (episode := episodes.find(snapshot, key)):
            subject, is_at_rest = episode, episode.state not in ACTIVE
            applies = {
                "answer": episode.state == "stalled" and episode.stall,
                "carry_on": is_at_rest and episode.state in (*UNFINISHED, "interrupted"),
                "revert": is_at_rest and episode.applied,
                "dispute": episode.state == "verified",
            }
        return {name: subject for name, holds in applies.items() if holds} | {"budget": snapshot}

    def _show_selected(self) -> None:
        snapshot, key, show = self._snapshot, self.panels[self.current].selected, self._detail.show
        if key is None:
            show(BLANK, None, Text)
        elif self.current == "actors":
            self.run_worker(partial(self._show_log, key), group="log")  # type: ignore[arg-type]
        elif self.current == "services":
            source = (snapshot.report, snapshot.live_coverage)
            show(line(key, "bold"), source, partial(services.detail, snapshot, key))
        elif self.current == "findings" and (finding := findings.find(snapshot, key)):
            title = joined(line(key, "bold"), line(finding.kind, FAINT))
            show(title, finding, partial(findings.detail, finding))
        elif episode := episodes.find(snapshot, key):
            lead = episodes.lead(snapshot, episode)
            show(line(key, "bold"), episode, partial(episodes.detail, episode), lead)
        if self._offered != (offered := {*self._subjects(), *(["open"] if key else [])}):
            self._offered = offered
            self.refresh_bindings()

    async def _show_log(self, name: str) -> None:
        entries = await read_log(self._workspace, name)
        if (self.current, self.panels["actors"].selected) == ("actors", name):
            lead, render = actors.lead(self._snapshot, name), partial(actors.log, entries)
            self._detail.show(actors.title(name), entries, render, lead, follows_end=True)
