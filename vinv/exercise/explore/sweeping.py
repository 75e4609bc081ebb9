"""The systematic part: one hostile value at a time, in every field."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from vinv.exercise.catalog import Operation
from vinv.exercise.catalog.shape import Shape
from vinv.exercise.explore.aftermath import Aftermath
from vinv.exercise.explore.drafting import Drafter, is_door
from vinv.exercise.explore.nouns import IDS, NAMES, noun_of, split_name
from vinv.exercise.explore.scene import Scene
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.unit import Seed, Task, Unit
from vinv.exercise.inputs import hostile
from vinv.exercise.inputs.draft import (
    MISSING,
    ORDINARY,
    Address,
    Draft,
    Fresh,
    Tree,
    Want,
    as_number,
    fields,
    is_branch,
    name_of,
    transform,
)
from vinv.exercise.inputs.hostile import Hostile, flavour, hostile_bodies, hostile_values
from vinv.exercise.inputs.values import ValueMaker
from vinv.messages.case import CSV

MAX_FIELDS = 300  # of one operation
TRIAL_KEY = "name"  # sent though nobody asked for it, to see what the code does with keys
_TRIAL_VALUE = Fresh("value{}".format)
_COMMON = 4  # a key asked by this many operations is most likely read by one shared piece of code
_MAX_RESWEEPS = 16
_JSON_TYPES = (
    Hostile(7, hostile.WRONG_TYPE),
    Hostile(None, hostile.NULL),
    Hostile({}, hostile.WRONG_TYPE),
    Hostile("a\ud800", hostile.SURROGATE),
)
_VOLLEY = (
    Hostile("abc", hostile.NOT_A_NUMBER),
    Hostile(hostile.BIG, hostile.HUGE_INTEGER),
    Hostile("'\"([{<", hostile.UNBALANCED),
)


def addresses(operation: Operation, draft: Draft) -> list[Address]:
    """Every input of a draft, and every one that is known and could be added to it."""
    found = [address for address, _ in fields(draft.parts)]
    has_members = draft.encoding not in ("none", "raw")
    found += [a for a in declared_addresses(operation) if a[0] != "body" or has_members]
    return list(dict.fromkeys(found))[:MAX_FIELDS]


def field_values(session: Session, unit: Unit, draft: Draft, address: Address) -> list[Hostile]:
    """Hostile values for a field, and for an id the other resources that were there already."""
    values = hostile_values(unit.operation.shape_at(address), draft, address)
    current = draft.get(address)
    if session.binder.can_make(current):
        # A small id would hit whatever earlier requests left, which makes for a long case.
        values = [v for v in values if not 0 < (as_number(v.value) or 0) < 10_000]
    if CSV in address and isinstance(current, Want) and current.attribute not in IDS:
        # An import may pass over what exists, and read the other cells only of what is new.
        new = ValueMaker(session.rng).make(Shape("string"), name_of(address))
        values.insert(0, Hostile(new, "", True, True))
    others: list[Tree] = session.pool.found_values(current) if isinstance(current, Want) else []
    if (
        address[0] == "path"
        and isinstance(current, int | Want)
        and not session.binder.can_make(current)
    ):
        others += [number for number in (1, 2, 3, 4) if number not in others]
    return values + [Hostile(other, "", index < 4, True) for index, other in enumerate(others)]


def declared_addresses(operation: Operation) -> list[Address]:
    found: list[Address] = [("path", name) for name in operation.parameters]
    found += [("query", name) for name in operation.query.properties]
    found += [("headers", name) for name in operation.headers.properties]
    return [*found, *islice(_declared(operation.body, ("body",), ()), MAX_FIELDS)]


def _declared(shape: Shape, address: Address, within: tuple[Shape, ...]) -> Iterator[Address]:
    if shape not in within and len(within) < 4:
        for name, member in shape.properties.items():
            if not member.read_only:
                yield (*address, name)
                yield from _declared(member, (*address, name), (*within, shape))
        if shape.kind == "array" and shape.items:
            yield from _declared(shape.items, (*address, 0), (*within, shape))


class Sweeper:
    def __init__(self, session: Session, aftermath: Aftermath) -> None:
        self._session, self._aftermath = session, aftermath
        self._swept: set[tuple[Unit, Address, bool]] = set()
        self._retyped: set[Unit] = set()
        self._askers: Counter[Address] = Counter()
        self._resweeps: Counter[Unit] = Counter()

    def plan(self, seed: Seed, delay: int, *, again: bool) -> None:
        """Plan what this seed makes possible, `delay` tiers later than usual.

        With `again`, fields that were swept from another seed may be swept from this one too.
        """
        unit, draft = seed.unit, seed.draft
        if draft.is_hostile and unit.base and not seed.accepted:
            seed, draft, again = unit.base, unit.base.draft, False
        works = seed.accepted and not draft.is_hostile
        everything = addresses(unit.operation, draft)
        # A key that nobody asked for is worth sweeping only where it made a difference.
        on_trial = {c.address for c in draft.causes if not unit.operation.knows(c.address)}
        everything = [a for a in everything if seed.is_new_path or a not in on_trial]
        new = [
            address
            for address in everything
            if not {(unit, address, True), (unit, address, works)} & self._swept
        ]
        self._swept |= {(unit, address, works) for address in new}
        self._askers.update(address for address in new if address[0] in ("query", "headers"))
        if works and unit.base and (unit.base.draft.encoding, draft.encoding) == ("form", "json"):
            self._plan_types(seed, everything)
        loose = [a for a in new if a[0] == "query" and self._askers[a] <= _COMMON]
        needed = [a for a in new if a[0] == "query" and works and draft.get(a) is not MISSING]
        if len(loose) > 2 or needed:
            unit.plan(delay, self._volley(seed, draft, list(dict.fromkeys(loose + needed))))
        has_body = any(address[0] == "body" for address in everything)
        for address in sorted(new, key=lambda address: _patience(draft.get(address))):
            later = delay + (self._askers[address] > _COMMON)
            later -= address in on_trial and seed.first_anywhere and works and later == 0
            is_id = address[0] == "path" and isinstance(draft.get(address), int | Want)
            is_aside = address[0] == "headers" or (address[0] == "query" and has_body)
            later += is_aside - (is_id and works and later == 0)
            # A file's contents can seldom be guessed, so its route may never have a base.
            later -= later > 0 and not unit.base and flavour(Shape(), draft.get(address)) == "file"
            if draft.get(address) is MISSING:
                unit.plan(later, self._fill(seed, draft, address))
            unit.plan(later + 1, self._sweep(seed, draft, address, first=True))
            unit.plan(max(later, 0) + 2, self._sweep(seed, draft, address, first=False))
        if not {(unit, (), True), (unit, (), works)} & self._swept and not draft.is_hostile:
            self._swept.add((unit, (), works))
            unit.plan(delay + (1 if everything else 2), self._whole_request(seed))
            unit.plan(delay + (not works), self._offer_unasked(seed), at_once=works)
        elif (
            again and not draft.is_hostile and seed.first_anywhere and (draft.causes or seed.setup)
        ):
            self._plan_again(seed, [address for address in everything if address not in new])

    def _plan_types(self, seed: Seed, everything: list[Address]) -> None:
        if seed.unit not in self._retyped:
            self._retyped.add(seed.unit)
            for address in everything:
                if address[0] == "body":
                    seed.unit.plan(0, self._retype(seed, address))

    def _retype(self, seed: Seed, address: Address) -> Task:
        stage = Stage.of(self._session, seed)
        for value in _JSON_TYPES:
            stage.attempt(seed.draft.put(address, value.value, value.cause))
            yield

    def _plan_again(self, seed: Seed, old: list[Address]) -> None:
        """Behind a guard, fields that were harmless may be used in new ways."""
        self._resweeps[seed.unit] += 1
        if self._resweeps[seed.unit] <= _MAX_RESWEEPS:
            guards = {cause.address for cause in seed.draft.causes}
            for address in old:
                is_id = isinstance(seed.draft.get(address), Want)
                if address not in guards and not is_id:
                    is_new_row = any(
                        CSV in guard and guard[:-1] == address[:-1] for guard in guards
                    )
                    tier = 1 if is_new_row else 2 if len(old) < 12 else 3
                    if seed.draft.get(address) is MISSING:
                        seed.unit.plan(tier, self._fill(seed, seed.draft, address))
                    seed.unit.plan(tier, self._sweep(seed, seed.draft, address, first=True))

    def _volley(self, seed: Seed, draft: Draft, targets: list[Address]) -> Task:
        """The same value in many query keys at once, which matters most on slow pages."""
        stage = Stage.of(self._session, seed)
        for shot in _VOLLEY:
            loaded = draft
            for address in targets:
                loaded = loaded.put(address, shot.value, shot.cause)
            stage.attempt(loaded)
            yield

    def _fill(self, seed: Seed, draft: Draft, address: Address) -> Task:
        filled = self._with_field(seed.unit, draft, address)
        self._aftermath.attempt(Stage.of(self._session, seed), filled, deep=False)
        yield

    def _sweep(self, seed: Seed, draft: Draft, address: Address, *, first: bool) -> Task:
        unit, stage = seed.unit, Stage.of(self._session, seed)
        absent = draft.get(address) is MISSING
        if absent:
            draft = self._with_field(unit, draft, address)
        current = draft.get(address)
        for value in field_values(self._session, unit, draft, address):
            needless = value.value is MISSING and (absent or address[0] == "path")
            if value.first == first and not needless and value.value is not current:
                varied = draft.put(address, value.value, value.cause or ORDINARY)
                self._aftermath.attempt(
                    stage, varied, deep=first or not isinstance(value.value, str)
                )
                yield

    def _with_field(self, unit: Unit, draft: Draft, address: Address) -> Draft:
        """Adds a valid value, and valid parents for it."""
        drafter = Drafter(self._session, unit.operation)
        for length in range(2, len(address) + 1):
            held = draft.get(address[:length])
            if held is MISSING or (length < len(address) and not is_branch(held)):
                draft = draft.put(address[:length], drafter.value_at(address[:length]), ORDINARY)
        return draft

    def _offer_unasked(self, seed: Seed) -> Task:
        """What a handler takes without having asked for it."""
        operation, draft = seed.unit.operation, seed.draft
        stage, body = Stage.of(self._session, seed), draft.get(("body",))
        if draft.encoding == "form" and isinstance(body, dict) and body:
            # Form libraries take JSON too, and then meet types that no form can hold.
            texts = transform(body, lambda _, leaf: _as_text(leaf))
            stage.attempt(replace(draft, encoding="json").put(("body",), texts, ORDINARY))
            yield
        part, shape = ("body", operation.body) if operation.writes else ("query", operation.query)
        is_free = isinstance(draft.get((part,)), dict) and TRIAL_KEY not in shape.properties
        if seed.reach > 1 and is_free:
            # Code that loops over the keys it is given asks for none, but compares each.
            trial = draft.put((part, TRIAL_KEY), _TRIAL_VALUE, ORDINARY)
            stage.attempt(trial)
            yield

    def _whole_request(self, seed: Seed) -> Task:
        unit, draft, stage = seed.unit, seed.draft, Stage.of(self._session, seed)
        if unit.operation.writes and seed.accepted:
            yield from self._duplicates(seed)
        for varied in self._other_requests(seed):
            self._aftermath.attempt(stage, varied, deep=False)
            yield
        for identity in self._session.bench.runner.identities:
            if identity != draft.identity and not is_door(unit.operation):
                yield from self._as_another(seed, identity)

    def _other_requests(self, seed: Seed) -> Iterable[Draft]:
        operation, draft = seed.unit.operation, seed.draft
        drafter = Drafter(self._session, operation)
        if len(operation.query.properties) > 1:
            yield draft.put(("query",), drafter.maker().make(operation.query, ""))
        if operation.writes and draft.encoding != "none":
            if seed.accepted and operation.body.properties:
                sparse = drafter.maker(0.0).make(operation.body, "")
                kept = {key: draft.get(("body", key)) for key in sparse if isinstance(sparse, dict)}
                yield draft.put(("body",), _present(kept), hostile.MISSING_KEY)
            for option in operation.body.options[1:6]:
                yield draft.put(("body",), drafter.maker().make(option, ""))
            if operation.encodings:
                yield from hostile_bodies(draft)

    def _as_another(self, seed: Seed, identity: str) -> Task:
        """First on the owner's resources, then on the other identity's own."""
        session, unit = self._session, seed.unit
        draft = seed.draft.sent_by(identity)
        if seed.nouns:
            scene = Scene(private=True)
            for move in seed.setup:
                session.send(move.unit, move.draft, scene)
            session.gather(unit, seed.draft, scene)
            session.send(unit, draft, scene)
            yield
        Stage(session, unit).attempt(draft)
        yield

    def _duplicates(self, seed: Seed) -> Task:
        """The same unique values twice: all together, then each alone, and by renaming."""
        session, unit, draft = self._session, seed.unit, seed.draft
        scene = Scene(private=True)
        for move in seed.setup:
            session.send(move.unit, move.draft, scene)
        serial, before = session.next_serial(), dict(scene.focus)
        first = session.send(unit, draft, scene, serial)
        scene.focus.update(before)
        session.send(unit, draft.put((), draft.parts, hostile.DUPLICATE), scene, serial)
        self._aftermath.read_back(unit, scene)
        yield
        for address, value in fields(draft.parts)[:40]:
            name = name_of(address)
            is_text = address[0] == "body" and not is_branch(value) and not isinstance(value, Want)
            if first.accepted and is_text and (split_name(name)[1] in NAMES or len(address) == 2):
                yield from self._duplicate_one(seed, address)

    def _duplicate_one(self, seed: Seed, address: Address) -> Task:
        """Two requests about two resources that agree in one field."""
        session, unit = self._session, seed.unit
        value: Tree = seed.draft.get(address)
        if not isinstance(value, Fresh):
            return
        same = seed.draft.put(address, value.render(session.next_serial()), hostile.DUPLICATE)
        scene = Scene(private=True)
        for _ in range(2):
            if unit.operation.method != "POST":
                scene.focus.pop(noun_of(unit.operation.path), None)
                scene.disposable = True
            for move in seed.setup:
                session.send(move.unit, move.draft, scene)
            session.send(unit, same, scene)
        self._aftermath.read_back(unit, scene)
        yield


def _patience(value: Tree) -> int:
    """Values that are sent anyway go first; then containers, then what the draft leaves out."""
    return 2 if value is MISSING else int(is_branch(value))


def _as_text(leaf: Tree) -> Tree:
    return str(leaf) if isinstance(leaf, int | float) else leaf


def _present(members: dict[str, Tree]) -> dict[str, Tree]:
    return {key: value for key, value in members.items() if value is not MISSING}
