"""A few requests about the same resources, and what came of one of them."""

from dataclasses import dataclass, field

from vinv.exercise.catalog.html import Page
from vinv.exercise.explore.journal import Entry, Thing, closure
from vinv.exercise.explore.unit import Move, Seed
from vinv.exercise.wire import Reply


@dataclass
class Scene:
    private: bool = False  # it makes its own resources, where that is cheap
    disposable: bool = False  # it makes its own at any cost, since it may delete them
    closely: bool = False  # its answers are read for forms and links, new or not
    focus: dict[str, Thing] = field(default_factory=dict)  # by noun
    moves: list[Move] = field(default_factory=list)  # the writes that took effect
    entries: list[Entry] = field(default_factory=list)
    epoch: int | None = None  # of the world that its resources are in
    making: tuple[str, ...] = ()  # the nouns that it is in the middle of making
    after: Entry | None = None  # the write that made whatever is new in its answers

    def enter(self, epoch: int) -> None:
        if self.epoch != epoch:
            self.focus.clear()
            self.entries.clear()
            self.moves.clear()
            self.epoch = epoch

    def aside(self, *, making: str | None = None, after: Entry | None = None) -> "Scene":
        """For requests that serve this scene without being its moves."""
        return Scene(
            self.private,
            closely=after is not None,
            focus=self.focus,
            entries=self.entries,
            epoch=self.epoch,
            making=self.making if making is None else (*self.making, making),
            after=after,
        )

    def story(self) -> list[Entry]:
        """The latest request, the writes before it, and all that those refer to."""
        return closure([self.entries[-1], *(entry for entry in self.entries if entry.changed)])


@dataclass
class Sent:
    entry: Entry
    reply: Reply
    accepted: bool = False
    failed: bool = False  # it showed a defect, new or not
    seed: Seed | None = None  # if it reached something new
    page: Page | None = None
    made: list[Thing] = field(default_factory=list)

    @property
    def targets(self) -> list[Thing]:
        """The resources in its path, the outermost first."""
        return [ref.thing for address, ref in self.entry.refs if address[0] == "path"]
