"""Sends variations of one seed, each against resources in the state that the seed needs."""

from vinv.exercise.explore.journal import Thing
from vinv.exercise.explore.nouns import IDS, deletes, split_name
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.unit import Move, Seed, Unit
from vinv.exercise.inputs.draft import MISSING, Address, Draft, as_number, name_of

_PROP_USES = 6
_TRIAL_SIZE = 20_000
_COSTLY_SIZES = range(10**5, 2**63 - 1)  # anything larger fails at once rather than allocating


class Stage:
    def __init__(self, session: Session, unit: Unit, setup: tuple[Move, ...] = ()) -> None:
        self._session, self.unit, self._setup = session, unit, setup
        self._seed: Seed | None = None
        self.scene = Scene()
        self._used_up = True
        self._prepared = 0  # how many of the scene's entries set it up

    @classmethod
    def of(cls, session: Session, seed: Seed) -> "Stage":
        stage = cls(session, seed.unit, seed.setup)
        stage._seed = seed
        return stage

    def attempt(self, draft: Draft, serial: int | None = None) -> Sent | None:
        """None if the draft is known to do harm, asks for too much, or varies a dead end."""
        if self._seed and self._seed.is_superseded:
            return None
        if not self.unit.active or not all(self._allows(draft, c.address) for c in draft.causes):
            return None
        if not self._stays_on_route(draft):
            return None
        if any((cause.address, cause.label) in self.unit.toxic for cause in draft.causes):
            return None
        return self._send(draft, serial)

    def _stays_on_route(self, draft: Draft) -> bool:
        """An empty path value, or one with a slash, would be a request for something else."""
        operation = self.unit.operation
        for name in operation.parameters:
            value = draft.get(("path", name))
            if value is MISSING or value in ("", ".", ".."):
                return False
            if isinstance(value, str) and "/" in value and not operation.spans_segments(name):
                return False
        return True

    def _send(self, draft: Draft, serial: int | None = None) -> Sent:
        session, operation = self._session, self.unit.operation
        is_gone = not all(thing.alive for thing in self.scene.focus.values())
        if self._used_up or is_gone or self.scene.epoch != session.epoch:
            private = operation.writes or bool(self._setup)
            self.scene = Scene(
                private, deletes(operation), focus=self._props(), epoch=session.epoch
            )
            for move in self._setup:
                session.send(move.unit, move.draft, self.scene)
            session.gather(self.unit, draft, self.scene)
            self._prepared = len(self.scene.entries)
        else:
            del self.scene.entries[self._prepared :]
            del self.scene.moves[len(self._setup) :]
        sent = session.send(self.unit, draft, self.scene, serial)
        self._keep_props(sent)
        # An update overwrites the one before it, so its resource can be used again.
        overwrites = operation.method in ("PUT", "PATCH") and not (self._setup or sent.made)
        is_spent = sent.entry.changed and not (
            overwrites and sent.accepted and self._is_whole(draft)
        )
        self._used_up = is_spent or not (operation.writes or self._setup)
        return sent

    def _props(self) -> dict[str, Thing]:
        """What a body only refers to can serve several requests before it is made anew."""
        unit = self.unit
        unit.props_uses += 1
        is_stale = unit.props_epoch != self._session.epoch or unit.props_uses % _PROP_USES == 0
        if self._setup or is_stale or not all(thing.alive for thing in unit.props.values()):
            return {}
        return dict(unit.props)

    def _keep_props(self, sent: Sent) -> None:
        used = {ref.thing for address, ref in sent.entry.refs if address[0] == "body"}
        nouns = {thing.noun for thing in (*sent.targets, *sent.made)}
        props = {
            slot: thing
            for slot, thing in self.scene.focus.items()
            if thing in used and thing.noun not in nouns and not thing.scope
        }
        # A refusal may mean that they are used up, as stock is.
        self.unit.props = props if sent.accepted or sent.entry.is_hostile else {}
        self.unit.props_epoch = self.scene.epoch or 0

    @staticmethod
    def _is_whole(draft: Draft) -> bool:
        return all(len(cause.address) > 1 and cause.address[0] == "body" for cause in draft.causes)

    def retire(self) -> None:
        """Take new resources for the next attempt."""
        self._used_up = True

    def _allows(self, draft: Draft, address: Address) -> bool:
        """A number may be a size or a duration. Before a costly one, a modest one is tried."""
        number, ceilings = as_number(draft.get(address)), self.unit.ceilings
        if number is None or not number > 0:
            return True
        is_id = split_name(name_of(address))[1] in IDS
        if (
            not is_id
            and address not in ceilings
            and _COSTLY_SIZES.start <= number < _COSTLY_SIZES.stop
        ):
            reply = self._send(draft.put(address, _TRIAL_SIZE, "a large number")).reply
            grew = len(reply.body) >= _TRIAL_SIZE or reply.seconds > 0.02 + 5 * self.unit.latency
            ceilings.setdefault(address, _TRIAL_SIZE if grew else float("inf"))
        return number <= ceilings.get(address, number)
