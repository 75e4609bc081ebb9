"""What was sent since the last reset, and how any part of that becomes a case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from vinv.exercise.inputs.draft import Address, Cause, inputs_of, parts_of, put
from vinv.exercise.wire import Reply
from vinv.messages.case import FROM_STEP, Case, Json, Step


@dataclass(eq=False, slots=True)
class Thing:
    """One resource in the app, as far as its answers show it."""

    noun: str
    owner: str
    scope: dict[str, "Thing"]  # the resources that it was made or found under, by noun
    refs: dict[str, "Ref"] = field(default_factory=dict)
    made_by: "Entry | None" = None  # None if it was only found
    alive: bool = True
    proven: bool = False  # a request that named it has succeeded
    from_the_start: bool = False  # found before anything of its kind was made


@dataclass(eq=False, slots=True)
class Ref:
    """One attribute of a thing, and how a case gets hold of it."""

    value: Json
    thing: Thing
    source: "Entry | None" = None
    selector: str = ""  # into the source's answer; without one, the value is sent as it is


@dataclass(eq=False, slots=True)
class Entry:
    number: int
    step: Step  # with the values that were really sent
    refs: list[tuple[Address, Ref]]
    causes: tuple[Cause, ...] = ()
    needs: tuple["Entry", ...] = ()  # earlier requests whose effect it was sent to see
    changed: bool = False  # a write that was accepted or broke off, so it may have left state
    made_something: bool = False
    reply: Reply | None = None  # kept for the bank

    @property
    def is_hostile(self) -> bool:
        return any(cause.is_hostile for cause in self.causes)


def closure(entries: Iterable[Entry]) -> list[Entry]:
    """The entries, with all that their values come from, in the order sent."""
    found: set[Entry] = set()
    pending = list(entries)
    while pending:
        if (entry := pending.pop()) not in found:
            found.add(entry)
            pending += entry.needs
            pending += [ref.source for _, ref in entry.refs if ref.source]
    return sorted(found, key=lambda entry: entry.number)


def things_of(entries: Iterable[Entry]) -> set[Thing]:
    return {ref.thing for entry in entries for _, ref in entry.refs}


def symbolic_step(entry: Entry, positions: dict[Entry, int]) -> Step:
    """The entry's step, referring to the answers of the steps at `positions`."""
    parts = parts_of(entry.step.inputs)
    for address, ref in entry.refs:
        if ref.selector and ref.source in positions:
            parts = put(parts, address, {FROM_STEP: f"{positions[ref.source]} {ref.selector}"})
    step = entry.step
    return Step(step.method, step.path, inputs_of(parts, step.inputs.encoding), step.identity)


def case_of(entries: Sequence[Entry]) -> Case:
    positions = {entry: index for index, entry in enumerate(entries)}
    return Case(tuple(symbolic_step(entry, positions) for entry in entries))


def with_sent_values(entries: Sequence[Entry]) -> list[Entry]:
    """Copies that refer to earlier answers only for their paths, and send the rest as it was."""
    copies: dict[Entry, Entry] = {}
    for entry in entries:
        refs = [
            (address, replace(ref, source=copies.get(ref.source) if ref.source else None))
            for address, ref in entry.refs
            if address[0] == "path"
        ]
        copies[entry] = replace(entry, refs=refs, needs=())
    return list(copies.values())
