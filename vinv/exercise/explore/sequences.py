"""Several requests about the same resources: repeats, uses after deletion, state machines."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from vinv.exercise.explore.aftermath import Aftermath
from vinv.exercise.explore.nouns import deletes, noun_of
from vinv.exercise.explore.scene import Scene
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.solving import Solver
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.sweeping import field_values
from vinv.exercise.explore.unit import Move, Seed, Task, Unit, features_of
from vinv.exercise.inputs.draft import COMPARED, ORDINARY, Draft, fields

MAX_TRAIL = 7
_MAX_TRAILS_PER_UNIT = 30
_MAX_NEXT_MOVES = 24
_MAX_WALK = 12
_MAX_SOLVINGS_AFTER = 2  # of one unit
_INPUT_REFUSED = (400, 422)
_MAX_STORED_FIELDS, _MAX_STORED_OPERANDS = 12, 12
_EVERY_ORDER_UP_TO = 3  # trails this short are extended even if they reached nothing new


def _family(unit: Unit) -> str:
    """The first resource in a path: `/cart/items` and `/cart/checkout` share state, not ids."""
    nouns = (noun_of(segment) for segment in unit.operation.path.split("/"))
    return next(filter(None, nouns), "")


def _plain_seeds(unit: Unit) -> list[Seed]:
    """The best ways known to call a unit. One that never succeeded may only lack earlier steps."""
    plain = [seed for seed in unit.seeds if not seed.draft.is_hostile]
    working = [seed for seed in plain if seed.accepted]
    furthest = sorted(plain, key=lambda seed: (len(seed.nouns), seed.reach), reverse=True)
    distinct = {id(seed.draft): seed for seed in [*filter(None, [unit.base]), *working]}
    refused = [seed for seed in furthest if not seed.accepted and seed.draft.causes]
    return [*distinct.values(), *refused[:2]] if working else furthest[:3]


def _is_locked(unit: Unit) -> bool:
    """It has never succeeded, or only on a guessed id."""
    return unit.base is None or not unit.base.nouns


class Sequencer:
    def __init__(self, session: Session, aftermath: Aftermath) -> None:
        self._session, self._aftermath = session, aftermath
        self._extended: set[Hashable] = set()
        self._trails: Counter[Unit] = Counter()
        self._solved_after: Counter[Unit] = Counter()

    def plan(self, seed: Seed, delay: int) -> None:
        unit = seed.unit
        if not (seed.accepted and unit.operation.writes) or seed.draft.is_hostile:
            return
        trail = (*seed.setup, Move(unit, seed.draft))
        self._plan(trail, delay + (1 if seed.first_anywhere or seed is unit.base else 2))
        if seed is not unit.base:
            return
        if seed.nouns and unit.operation.method == "POST":
            unit.plan(delay, self._orphan(trail, seed.nouns))
        self._plan_unlocking(trail, seed.nouns)
        if len(seed.setup) > 1:
            unit.plan(delay, self._twice(trail))
        for index in range(len(seed.setup)):
            unit.plan(delay, self._vary_earlier(trail, index, hostile=False))
            unit.plan(delay + 1, self._vary_earlier(trail, index, hostile=True))

    def _twice(self, trail: tuple[Move, ...]) -> Task:
        """The last step may lead back to the start, as reopening does."""
        self._play(trail * 2)
        yield

    def _plan_unlocking(self, trail: tuple[Move, ...], nouns: set[str]) -> None:
        """A write that is always refused may be waiting for this one, as paying does for items."""
        for unit in self._session.units.values():
            if unit.entered and unit.operation.writes and _is_locked(unit):
                related = (s for s in unit.seeds if s.nouns & nouns and not s.draft.is_hostile)
                furthest = {s.draft.identity: s for s in sorted(related, key=lambda s: s.reach)}
                for seed in furthest.values():
                    unit.plan(0, self._unlock(trail, seed), at_once=True)

    def _unlock(self, trail: tuple[Move, ...], seed: Seed) -> Task:
        if not _is_locked(unit := seed.unit):
            return
        scene = self._play(trail)
        with unit.rebasing():
            reply = self._session.send(unit, seed.draft, scene).reply
        yield
        got_further = reply.status in _INPUT_REFUSED and len(features_of(reply)) > seed.reach
        if got_further and _is_locked(unit) and self._solved_after[unit] < _MAX_SOLVINGS_AFTER:
            self._solved_after[unit] += 1
            yield from Solver(self._session, unit, {}).solve_after(trail, seed.draft)

    def _vary_earlier(self, trail: tuple[Move, ...], index: int, *, hostile: bool) -> Task:
        """A value that one step stores may break only the last, which needs that step first."""
        session, move = self._session, trail[index]
        stage = Stage(session, move.unit, trail[:index])
        for draft in self._variations(move, hostile):
            if (sent := stage.attempt(draft)) and sent.accepted:
                for later in trail[index + 1 :]:
                    if not session.send(later.unit, later.draft, stage.scene).accepted:
                        break
                stage.retire()
            yield

    def _variations(self, move: Move, hostile: bool) -> Iterator[Draft]:
        stored = [address for address, _ in fields(move.draft.parts) if address[0] == "body"]
        for address in stored[:_MAX_STORED_FIELDS]:
            for value in field_values(self._session, move.unit, move.draft, address):
                if value.first and value.boundary and bool(value.cause) == hostile:
                    yield move.draft.put(address, value.value, value.cause or ORDINARY)
            compared = () if hostile else move.unit.operands.get(address, ())
            for operand in compared[:_MAX_STORED_OPERANDS]:
                yield move.draft.put(address, operand, COMPARED)

    def _orphan(self, trail: tuple[Move, ...], parents: set[str]) -> Task:
        """Delete each resource that a new one refers to, and read what is left."""
        session = self._session
        for noun, deleter in self._aftermath.deleters().items():
            if noun in parents and not deleter.unit.destructive:
                scene = self._play(trail, disposable=True)
                if session.send(deleter.unit, deleter.draft, scene).accepted:
                    self._aftermath.read_back(trail[-1].unit, scene)
                yield

    def _plan(self, trail: tuple[Move, ...], tier: int) -> None:
        unit, key = trail[-1].unit, tuple(id(move.draft) for move in trail)
        allowed = _MAX_TRAILS_PER_UNIT * (2 if tier < 2 else 1)
        if len(trail) <= MAX_TRAIL and key not in self._extended and self._trails[unit] < allowed:
            self._extended.add(key)
            self._trails[unit] += 1
            unit.plan(tier, self._extend(trail))

    def _play(self, trail: Sequence[Move], *, disposable: bool = False) -> Scene:
        disposable = disposable or any(deletes(move.unit.operation) for move in trail)
        scene = Scene(private=True, disposable=disposable)
        for move in trail:
            self._session.send(move.unit, move.draft, scene)
        return scene

    def _neighbours(self, scene: Scene, units: Sequence[Unit]) -> list[list[Seed]]:
        """For each unit that could bear on a scene, its plain seeds."""
        families = {_family(unit) for unit in units if not unit.operation.parameters}
        found = []
        for unit in self._session.units.values():
            if (
                unit.active
                and unit.entered
                and not unit.destructive
                and (seeds := _plain_seeds(unit))
            ):
                shares_ids = any(seed.nouns & scene.focus.keys() for seed in seeds)
                if shares_ids or (not unit.operation.parameters and _family(unit) in families):
                    found.append(seeds)
        return found

    def _extend(self, trail: tuple[Move, ...]) -> Task:
        """Follow a trail with each request that could come next, twice, and read the result."""
        session, scene = self._session, self._play(trail)
        neighbours = self._neighbours(scene, [move.unit for move in trail])
        ranked = [seeds[rank] for rank in range(6) for seeds in neighbours if rank < len(seeds)]
        for seed in [s for s in ranked if not s.unit.operation.writes][:_MAX_NEXT_MOVES]:
            session.send(seed.unit, seed.draft, scene)
        yield
        for seed in [s for s in ranked if s.unit.operation.writes][:_MAX_NEXT_MOVES]:
            if len(scene.moves) > len(trail) or scene.epoch != session.epoch:
                scene = self._play(trail)
            if not seed.unit.active:
                continue
            sent = session.send(seed.unit, seed.draft, scene)
            if sent.accepted:
                self._aftermath.read_back(seed.unit, scene)
                longer = (*trail, Move(seed.unit, seed.draft))
                if deletes(seed.unit.operation) and len(trail) < 3:
                    self._plan(longer, 2)
                elif len(longer) <= _EVERY_ORDER_UP_TO and seed.nouns:
                    self._plan(longer, 3)
                session.send(seed.unit, seed.draft, scene)
            yield

    def walk(self, seed: Seed) -> None:
        """A random sequence that starts from one seed."""
        session, rng = self._session, self._session.rng
        scene = self._play((*seed.setup, Move(seed.unit, seed.draft)))
        visited, epoch = [seed.unit], session.epoch
        strangers = [u for u in session.units.values() if u.active and u.base and not u.destructive]
        others = session.bench.runner.identities
        neighbours = self._neighbours(scene, visited)
        for _ in range(rng.randint(3, _MAX_WALK)):
            if session.epoch != epoch or not strangers:
                return
            roams = not neighbours or rng.random() < 0.15
            seeds = _plain_seeds(rng.choice(strangers)) if roams else self._next(neighbours)
            if not seeds or not seeds[0].unit.active:
                continue
            chosen, known = rng.choice(seeds[:1] * 2 + seeds), len(scene.focus)
            draft = (
                chosen.draft.sent_by(rng.choice(others)) if rng.random() < 0.05 else chosen.draft
            )
            session.send(chosen.unit, draft, scene)
            visited.append(chosen.unit)
            if roams or len(scene.focus) != known:
                neighbours = self._neighbours(scene, visited)
        self._aftermath.read_back(visited[-1], scene)

    def _next(self, neighbours: list[list[Seed]]) -> list[Seed]:
        """Writes move a state machine on; a deletion or a new start mostly ends the story."""

        def weight(seed: Seed) -> float:
            operation = seed.unit.operation
            if not operation.writes:
                return 0.4
            restarts = not seed.nouns and any(
                m.unit is seed.unit for m in self._session.binder.makers.values()
            )
            return 0.3 if deletes(operation) or restarts else 1.0

        weights = [weight(seeds[0]) for seeds in neighbours]
        return self._session.rng.choices(neighbours, weights)[0]
