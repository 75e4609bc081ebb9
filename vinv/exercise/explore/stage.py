"""Sends variations of one seed, each against resources in the state that the seed needs."""

from vinv.exercise.explore.session import Scene, Sent, Session, deletes
from vinv.exercise.explore.unit import Move, Seed, Unit
from vinv.exercise.inputs.draft import Address, Draft, as_number

_TRIAL_SIZE = 20_000
_COSTLY_SIZES = range(10**5, 2**63 - 1)  # anything larger fails at once rather than allocating


class Stage:
    def __init__(self, session: Session, unit: Unit, setup: tuple[Move, ...] = ()) -> None:
        self._session, self._unit, self._setup = session, unit, setup
        self.scene = Scene()
        self._used_up = True

    @classmethod
    def of(cls, session: Session, seed: Seed) -> "Stage":
        return cls(session, seed.unit, seed.setup)

    def attempt(self, draft: Draft, serial: int | None = None) -> Sent | None:
        """None if the draft is known to do harm, or asks for too much."""
        if not self._unit.active or not all(self._allows(draft, c.address) for c in draft.causes):
            return None
        if any((cause.address, cause.label) in self._unit.toxic for cause in draft.causes):
            return None
        return self._send(draft, serial)

    def _send(self, draft: Draft, serial: int | None = None) -> Sent:
        session, operation = self._session, self._unit.operation
        if self._used_up or self.scene.epoch != session.epoch:
            private = operation.writes or bool(self._setup)
            self.scene = Scene(private, disposable=deletes(operation))
            for move in self._setup:
                session.send(move.unit, move.draft, self.scene)
        else:
            self.scene.entries[:] = [entry for entry in self.scene.entries if entry.changed]
        sent = session.send(self._unit, draft, self.scene, serial)
        self._used_up = sent.entry.changed or not (operation.writes or self._setup)
        return sent

    def _allows(self, draft: Draft, address: Address) -> bool:
        """A number may be a size or a duration. Before a costly one, a modest one is tried."""
        number, ceilings = as_number(draft.get(address)), self._unit.ceilings
        if number is None or not number > 0:
            return True
        if address not in ceilings and _COSTLY_SIZES.start <= number < _COSTLY_SIZES.stop:
            reply = self._send(draft.put(address, _TRIAL_SIZE, "a large number")).reply
            grew = len(reply.body) >= _TRIAL_SIZE or reply.seconds > 0.02 + 5 * self._unit.latency
            ceilings.setdefault(address, _TRIAL_SIZE if grew else float("inf"))
        return number <= ceilings.get(address, number)
