"""Fills a draft with unique values and with ids, making the resources that it lacks."""

from collections.abc import Callable

from vinv.exercise.explore.journal import Ref, Thing
from vinv.exercise.explore.nouns import noun_of
from vinv.exercise.explore.pool import Pool
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.unit import Seed, Unit
from vinv.exercise.inputs.draft import Address, Draft, Fresh, Own, Tree, Want, transform
from vinv.messages.case import ANONYMOUS, FROM_IDENTITY, USER

_SLOW_MAKER = 8  # times a usual request, as when it hashes a password; its things are shared
_MAX_MAKING_DEPTH = 4


class Binder:
    def __init__(self, pool: Pool, send: Callable[[Unit, Draft, Scene], Sent]) -> None:
        self._pool, self._send = pool, send
        self.makers: dict[Want, Seed] = {}
        self.wanted_nouns: set[str] = set()
        self.usual_s = 0.005  # what a request to this app takes, kept up to date by the explorer

    def can_make(self, leaf: Tree) -> bool:
        return isinstance(leaf, Want) and Want(leaf.noun, leaf.attribute) in self.makers

    def note_maker(self, seed: Seed, made: list[Thing]) -> None:
        """An answer may mention many resources; the route that is named after one makes it."""
        for thing in made:
            for attribute in thing.refs:
                known = self.makers.get(want := Want(thing.noun, attribute), seed)
                is_named = thing.noun == noun_of(seed.unit.operation.path)
                is_better = is_named and thing.noun != noun_of(known.unit.operation.path)
                # An id in the answer itself saves reading a page for it.
                is_direct = is_named and thing.refs[attribute].source is thing.made_by
                if known.unit is seed.unit or is_better or (is_direct and known.unit.redirects):
                    self.makers[want] = seed

    def bind(
        self, unit: Unit, draft: Draft, scene: Scene, serial: int
    ) -> tuple[dict[str, Tree], list[tuple[Address, Ref]]]:
        """The draft's parts as they are to be sent, and where each id in them came from."""
        refs: list[tuple[Address, Ref]] = []
        named: set[Want] = set()
        # The innermost resource of a path settles the outer ones.
        for name in reversed(unit.operation.parameters):
            if isinstance(want := draft.get(("path", name)), Want):
                self._thing(Want(want.noun, want.attribute), want.noun, draft.identity, scene)

        def resolve(address: Address, leaf: Tree) -> Tree:
            if isinstance(leaf, Fresh):
                return leaf.render(serial)
            if isinstance(leaf, Own):
                who = USER if draft.identity == ANONYMOUS else draft.identity
                return {FROM_IDENTITY: f"{who} {leaf.attribute}"}
            if not isinstance(leaf, Want):
                return leaf
            want = Want(leaf.noun, leaf.attribute)
            slot = f"other {want.noun}" if want in named and not leaf.same else want.noun
            named.add(want)
            if (thing := self._thing(want, slot, draft.identity, scene)) is None:
                return self._pool.samples.get(want, 1)
            refs.append((address, ref := thing.refs[want.attribute]))
            return ref.value

        return transform(draft.parts, resolve), refs

    def _thing(self, want: Want, slot: str, identity: str, scene: Scene) -> Thing | None:
        thing = scene.focus.get(slot)
        if thing and want.attribute in thing.refs:
            return thing
        self.wanted_nouns.add(want.noun)
        maker = self.makers.get(want)
        is_cheap = maker is not None and maker.unit.latency < _SLOW_MAKER * self.usual_s
        anew = scene.disposable or (scene.private and is_cheap)
        thing = None if anew else self._pool.made(want, identity, scene.focus)
        thing = thing or (self._make(want, maker, identity, scene) if maker else None)
        thing = thing or self._pool.found(want, scene.focus)
        if thing:
            scene.focus[slot] = thing
            for noun, parent in thing.scope.items():
                scene.focus.setdefault(noun, parent)
        return thing

    def _make(self, want: Want, maker: Seed, identity: str, scene: Scene) -> Thing | None:
        too_deep = want.noun in scene.making or len(scene.making) >= _MAX_MAKING_DEPTH
        if too_deep or not maker.unit.active:
            return None
        held, aside = scene.focus.get(want.noun), scene.aside(making=want.noun)
        for move in maker.setup:
            self._send(move.unit, move.draft, aside)
        # What only an admin may make is made by the admin; what is anyone's, by whoever needs it.
        is_common = identity != ANONYMOUS and maker.draft.identity == USER
        draft = maker.draft.sent_by(identity) if is_common else maker.draft
        made = self._send(maker.unit, draft, aside).made
        if held:
            scene.focus[want.noun] = held
        return next((t for t in made if t.noun == want.noun and want.attribute in t.refs), None)
