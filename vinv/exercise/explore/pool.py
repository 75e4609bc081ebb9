"""The resources that exist, and which of their attributes might fit an input."""

import random
from collections import defaultdict

from vinv.exercise.explore.journal import Thing
from vinv.exercise.explore.nouns import IDS, KEYS, NAMES, singular, split_name
from vinv.exercise.inputs.draft import Want
from vinv.messages.case import Json

MAX_THINGS_PER_NOUN = 24
MAX_WANTS = 3000


class Pool:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._made: dict[str, list[Thing]] = defaultdict(list)
        self._found: dict[str, list[Thing]] = defaultdict(list)
        self._seen: set[tuple[str, str, str]] = set()
        self._ever_made: set[str] = set()
        self._standing: set[tuple[str, str]] = set()  # a field, and a choice that no made thing is
        self.samples: dict[Want, object] = {}  # one value of every attribute ever seen
        self.leftovers: list[Thing] = []  # made since the last clean-up

    def is_new(self, noun: str, attribute: str, value: object) -> bool:
        return (noun, attribute, str(value)) not in self._seen

    def add(self, thing: Thing, *, usable: bool = True) -> None:
        """A thing that is not `usable` holds hostile data, so other requests must not draw it."""
        for attribute, ref in thing.refs.items():
            self._seen.add((thing.noun, attribute, str(ref.value)))
            if len(self.samples) < MAX_WANTS:
                self.samples.setdefault(Want(thing.noun, attribute), ref.value)
        thing.from_the_start = not thing.made_by and thing.noun not in self._ever_made
        if thing.made_by:
            self._ever_made.add(thing.noun)
            self.leftovers.append(thing)
        if usable and thing.made_by:
            self._made[thing.noun] = [*self._made[thing.noun][1 - MAX_THINGS_PER_NOUN :], thing]
        elif usable and len(self._found[thing.noun]) < MAX_THINGS_PER_NOUN:
            self._found[thing.noun].append(thing)

    def withdraw(self, thing: Thing) -> None:
        """Stop handing out a thing that this pass made."""
        if thing in self._made[thing.noun]:
            self._made[thing.noun].remove(thing)

    def demote(self, thing: Thing) -> None:
        """Hand out the other things that were found before this one."""
        if thing in (found := self._found[thing.noun]):
            found.append(found.pop(found.index(thing)))

    def forget(self) -> None:
        """After a reset, only what was there from the start is left."""
        self._made.clear()
        self.leftovers.clear()
        self._seen.clear()
        for things in self._found.values():
            things[:] = [
                t
                for t in things
                if t.from_the_start and not any(s.made_by for s in t.scope.values())
            ]
            for thing in things:
                thing.alive = True
                self._seen |= {(thing.noun, name, str(r.value)) for name, r in thing.refs.items()}

    def made(self, want: Want, owner: str, focus: dict[str, Thing]) -> Thing | None:
        fitting = [t for t in self._made[want.noun] if t.owner == owner and _fits(t, want, focus)]
        return self._rng.choice(fitting[-6:]) if fitting else None

    def found(self, want: Want, focus: dict[str, Thing]) -> Thing | None:
        things = self._found[want.noun] + self._made[want.noun]
        fitting = [thing for thing in things if _fits(thing, want, focus)]
        # What was found under a resource that exists most likely exists too.
        return max(fitting, key=lambda thing: (thing.proven, bool(thing.scope)), default=None)

    def found_values(self, want: Want) -> list[Json]:
        """Of the things that were there from the start."""
        things = (thing for thing in self._found[want.noun] if thing.from_the_start)
        return [t.refs[want.attribute].value for t in things if want.attribute in t.refs]

    def holder_of(self, value: object) -> Want | None:
        """The attribute of a made thing that has this value: it will differ in another world."""
        for noun, things in self._made.items():
            for thing in things:
                for attribute, ref in thing.refs.items():
                    if ref.value == value:
                        return Want(noun, attribute)
        return None

    def for_path(self, noun: str, attribute: str) -> list[Want]:
        """What might fill a path parameter, the likeliest first."""

        def fit(want: Want) -> float:
            rank = NAMES.index(want.attribute) / 100 if want.attribute in NAMES else 0
            if want.noun == noun and want.attribute == attribute:
                return 10
            if split_name(want.attribute) == (noun, attribute) and noun:
                return 8
            if want.attribute == attribute and attribute not in IDS:
                return 7
            if want.noun in (noun, singular(attribute)) and want.attribute in NAMES:
                return 6 - rank
            return 2 - rank if want.attribute in KEYS and attribute in KEYS else 0

        return sorted((want for want in self.samples if fit(want)), key=fit, reverse=True)[:8]

    def for_field(self, name: str, own_noun: str) -> Want | None:
        """What a field of a query or body refers to, where its name makes that plain."""
        noun, attribute = split_name(name)
        guesses = [Want(noun, attribute), Want(noun, name)] if noun else []
        if noun and attribute in IDS:
            guesses += [Want(noun, other) for other in IDS]
        if (named := singular(name.lower())) != own_noun:
            guesses += [Want(named, other) for other in KEYS]
        if attribute in KEYS and attribute not in IDS and not noun:
            guesses += [w for w in self.samples if w.attribute == name and w.noun != own_noun]
        return next((want for want in guesses if want in self.samples), None)

    def for_choices(self, field: str, choices: list[Json]) -> Want | None:
        """The attribute whose values a form offers as its choices.

        Most tables have an id 1, so what was on offer before a thing was made is not that thing.
        """
        offered = {(field, str(choice)) for choice in choices}
        fitting = (
            want
            for want in self.identifiers()
            if want.noun in self._ever_made
            and not any(self.is_new(want.noun, want.attribute, choice) for choice in choices)
        )
        want = None if offered <= self._standing else next(fitting, None)
        if want is None:
            self._standing |= offered
        return want

    def identifiers(self) -> list[Want]:
        """One identifying attribute for each noun; those that this pass can make come first."""
        best: dict[str, Want] = {}
        for want in self.samples:
            if want.attribute in KEYS and (want.noun not in best or want.attribute == "id"):
                best[want.noun] = want
        return sorted(best.values(), key=lambda want: not self._made[want.noun])


def _fits(thing: Thing, want: Want, focus: dict[str, Thing]) -> bool:
    if not thing.alive or want.attribute not in thing.refs or thing is focus.get(want.noun):
        return False
    return all(
        parent.alive and focus.get(noun, parent) is parent for noun, parent in thing.scope.items()
    )
