"""After a hostile write: read everything back, use what was stored, and clean up."""

from time import monotonic

from vinv.exercise.explore.journal import Thing
from vinv.exercise.explore.nouns import deletes, noun_of
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.unit import Seed, Unit
from vinv.exercise.inputs.draft import Draft, Want

_MAX_READS, _MAX_WRITES = 8, 6  # after one write
_STATIC_AFTER = 8  # identical answers; such a page is seldom read back
_SLOW_READ_S = 0.3
_WRITES_PER_AUDIT = 40
_AUDIT_SHARE = 0.25  # of the time
_RESET_SHARE = 0.2
_CROWDED = 400  # things that nothing deletes


class Aftermath:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._started = monotonic()
        self._unaudited = 0
        self._audit_s = 0.0
        self._clutter = 0

    def _related(self, unit: Unit, scene: Scene, *, writing: bool) -> list[Seed]:
        nouns = {*scene.focus, noun_of(unit.operation.path)}
        return [
            other.base
            for other in self._session.units.values()
            if other.active
            and other.base
            and other is not unit
            and other.operation.writes == writing
            and (
                other.base.nouns & nouns or (not writing and noun_of(other.operation.path) in nouns)
            )
        ]

    def _some(self, seeds: list[Seed], most: int) -> list[Seed]:
        return seeds if len(seeds) <= most else self._session.rng.sample(seeds, most)

    def read_back(self, unit: Unit, scene: Scene) -> bool:
        """Read what a scene has written. True if a read broke."""
        broke, epoch = False, self._session.epoch
        related = self._related(unit, scene, writing=False)
        # Many routes may share a noun. Those under the write's own path must not be drawn out.
        below = f"{unit.operation.path.rstrip('/')}/"
        own = [seed for seed in related if f"{seed.unit.operation.path}/".startswith(below)]
        own = self._some(own, _MAX_READS // 2) if len(related) > _MAX_READS else []
        others = [seed for seed in related if seed not in own]
        for seed in (*own, *self._some(others, _MAX_READS - len(own))):
            is_static = seed.unit.unchanged > _STATIC_AFTER and self._session.rng.random() < 0.8
            if self._session.epoch == epoch and not is_static and self._can_afford(seed.unit):
                broke |= self._play(seed, scene).failed
        return broke

    def _can_afford(self, reader: Unit) -> bool:
        """A slow report is read back the less often, the slower it is."""
        quickest_s = min(reader.successes_s, default=0.0)
        return (
            quickest_s < _SLOW_READ_S or self._session.rng.random() < _SLOW_READ_S / 2 / quickest_s
        )

    def _play(self, seed: Seed, scene: Scene) -> Sent:
        """As whoever wrote, unless only another identity is let in."""
        draft = seed.draft
        if scene.entries and len(seed.unit.admitted) > 1:
            writer = scene.entries[0].step.identity
            if writer in seed.unit.admitted and writer != draft.identity:
                draft = draft.sent_by(writer)
        return self._session.send(seed.unit, draft, scene)

    def attempt(self, stage: Stage, draft: Draft, *, deep: bool) -> None:
        """Send a draft and follow it up. `deep` also acts on the resource that it wrote."""
        session, unit, sent = self._session, stage.unit, stage.attempt(draft)
        scene = stage.scene
        if sent is None or not sent.entry.changed or scene.epoch != session.epoch:
            return
        self._unaudited += 1
        if self.read_back(unit, scene):
            stage.retire()
        if deep and sent.accepted and not session.ailing and scene.epoch == session.epoch:
            actions = [
                seed
                for seed in self._related(unit, scene, writing=True)
                if seed.unit.operation.method == "POST" and not deletes(seed.unit.operation)
            ]
            wrote = [self._play(s, scene).entry.changed for s in self._some(actions, _MAX_WRITES)]
            if any(wrote):
                stage.retire()
                self.read_back(unit, scene)
        if session.ailing and self.recover():
            unit.shun(draft)

    def audit(self, *, final: bool = False) -> None:
        """Now and then, read through every reader's seeds, then delete what has piled up."""
        due = self._unaudited >= (1 if final else _WRITES_PER_AUDIT)
        affordable = self._audit_s <= _AUDIT_SHARE * (monotonic() - self._started)
        if not (due and (affordable or final)):
            return
        session, started, self._unaudited = self._session, monotonic(), 0
        for unit in list(session.units.values()):
            if unit.active and unit.base and not unit.operation.writes and self._can_afford(unit):
                plain = [
                    s for s in unit.seeds if s.accepted and not (s.draft.is_hostile or s.setup)
                ]
                for seed in dict.fromkeys((unit.base, *self._some(plain, _MAX_READS))):
                    if session.send(unit, seed.draft, Scene()).failed and seed is not unit.base:
                        session.ailing.append(seed)
        if not final:
            self._clean_up()
            self.recover()
            if self._clutter > _CROWDED and self._can_reset():
                self.reset()
        self._audit_s += monotonic() - started

    def deleters(self) -> dict[str, Seed]:
        """By noun, a request that deletes one."""
        deleters: dict[str, Seed] = {}
        for unit in self._session.units.values():
            if unit.active and unit.base and deletes(unit.operation) and unit.operation.names_one:
                target = unit.base.draft.get(("path", unit.operation.parameters[-1]))
                if isinstance(target, Want):
                    deleters.setdefault(target.noun, unit.base)
        return deleters

    def _clean_up(self) -> None:
        session, deleters = self._session, self.deleters()
        leftovers, session.pool.leftovers, epoch = session.pool.leftovers, [], session.epoch
        for thing in reversed(leftovers):
            if session.epoch != epoch or not thing.alive:
                continue
            deleter = deleters.get(thing.noun)
            if not (deleter and self._delete(deleter, thing)):
                self._clutter += thing.noun in session.binder.wanted_nouns

    def _delete(self, deleter: Seed, thing: Thing) -> bool:
        scene = Scene(focus={**thing.scope, thing.noun: thing}, epoch=self._session.epoch)
        draft = deleter.draft
        if thing.owner in deleter.unit.admitted and thing.owner != draft.identity:
            draft = draft.sent_by(thing.owner)
        return self._session.send(deleter.unit, draft, scene).accepted

    def recover(self) -> bool:
        """Stored poison that breaks a plain request would hide every other defect behind it.

        True if there was any.
        """
        session = self._session
        ailing = [seed for seed in dict.fromkeys(session.ailing) if self._still_fails(seed)]
        if ailing:
            self._clean_up()
            if self._can_reset() and any(self._still_fails(seed) for seed in ailing):
                self.reset()
                for seed in ailing:
                    seed.unit.chronic |= self._still_fails(seed)
        session.ailing.clear()
        return bool(ailing)

    def undo_vandalism(self) -> bool:
        """Call when a plain request has begun to be refused. True if a reset should mend it."""
        vandal = self._session.vandal
        if vandal is None or not self._can_reset():
            return False
        vandal.destructive = True
        self.reset()
        return True

    def _still_fails(self, seed: Seed) -> bool:
        if seed.unit.chronic or not seed.unit.active or seed.setup:
            return False
        return self._session.send(seed.unit, seed.draft, Scene(private=True)).failed

    def _can_reset(self) -> bool:
        bench = self._session.bench
        allowed = 2 * bench.reset_s + _RESET_SHARE * (monotonic() - self._started)
        return bench.runner.resettable and bench.resetting_s < allowed

    def reset(self) -> None:
        self._session.reset()
        self._clutter = 0
