"""The random part: each strategy varies a seed in its own way. A bandit chooses among them."""

from collections.abc import Callable

from vinv.exercise.explore.aftermath import Aftermath
from vinv.exercise.explore.drafting import Drafter
from vinv.exercise.explore.sequences import Sequencer
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.sweeping import addresses, field_values
from vinv.exercise.explore.unit import Seed, Unit
from vinv.exercise.inputs.draft import (
    COMPARED,
    MISSING,
    ORDINARY,
    Address,
    Draft,
    Own,
    Want,
    is_branch,
    lookup,
    name_of,
)
from vinv.exercise.inputs.hostile import ODD_TEXT

VALID, BOUNDARY, NEGATIVE = "valid", "boundary", "negative"
OBSERVED, COMPARED_VALUES, SEQUENCE, WRITTEN = "observed", "compared", "sequence", "written"
_SPLICES = (",", ":", "-", "/", ".", " ", "=", "'", '"', "[", "\x00", "0", "-1", "9" * 20, "\u00e9")


class Strategies:
    def __init__(self, session: Session, aftermath: Aftermath, sequencer: Sequencer) -> None:
        self._session, self._aftermath, self._sequencer = session, aftermath, sequencer
        self._rng = session.rng
        self._changes: dict[str, Callable[[Seed, Draft, Address], Draft]] = {
            VALID: self._valid,
            BOUNDARY: self._boundary,
            NEGATIVE: self._negative,
            OBSERVED: self._observed,
            COMPARED_VALUES: self._compared,
        }

    def available(self, unit: Unit) -> list[str]:
        if not (unit.active and unit.seeds):
            return []
        names = [SEQUENCE] if unit.operation.writes and unit.entered else []
        if addresses(unit.operation, unit.seeds[0].draft):
            names += [VALID, BOUNDARY, NEGATIVE, OBSERVED]
        return names + [COMPARED_VALUES] * bool(unit.operands) + [WRITTEN] * bool(unit.written)

    def play(self, unit: Unit, strategy: str) -> None:
        seed = self._seed(unit)
        if strategy == WRITTEN:
            seed, strategy = self._rng.choice(unit.written), self._rng.choice((BOUNDARY, NEGATIVE))
        if strategy == SEQUENCE:
            self._sequencer.walk(
                seed if not seed.draft.is_hostile or seed.accepted else unit.base or seed
            )
            return
        draft, choices = seed.draft, addresses(unit.operation, seed.draft)
        if not choices:
            return
        # Now and then a seed goes as it is: some faults need a repeat, or luck.
        for round_ in range(self._rng.choice((int(strategy != VALID), 1, 2, 2, 3, 4))):
            # Further changes are mostly valid ones, or validation would refuse nearly all.
            name = strategy if round_ == 0 or self._rng.random() < 0.4 else VALID
            pool = list(unit.operands) if name == COMPARED_VALUES else choices
            draft = self._changes[name](seed, draft, self._rng.choice(pool))
        stage = Stage.of(self._session, seed)
        if self._rng.random() < 0.3:
            self._aftermath.attempt(stage, draft, deep=self._rng.random() < 0.3)
        else:
            stage.attempt(draft)

    def _seed(self, unit: Unit) -> Seed:
        seeds = [seed for seed in unit.seeds if not seed.is_superseded] or unit.seeds
        weights = [
            (4 if seed.accepted else 1) * (1 if seed.draft.is_hostile else 4) for seed in seeds
        ]
        return self._rng.choices(seeds, weights)[0]

    def _valid(self, seed: Seed, draft: Draft, address: Address) -> Draft:
        operation = seed.unit.operation
        if isinstance(draft.get(address), Want | Own):
            return draft
        is_optional = address[-1] not in operation.shape_at(address[:-1] or address).required
        if is_optional and len(address) > 1 and self._rng.random() < 0.15:
            return draft.put(address, MISSING)
        value = Drafter(self._session, operation).value_at(address, varied=True)
        return draft.put(address, value, ORDINARY)

    def _hostile(self, seed: Seed, draft: Draft, address: Address, *, boundary: bool) -> Draft:
        values = field_values(self._session, seed.unit, draft, address)
        chosen = self._rng.choice([v for v in values if v.boundary == boundary] or values)
        if chosen.value is MISSING and address[0] == "path":
            return draft
        return draft.put(address, chosen.value, chosen.cause or ORDINARY)

    def _boundary(self, seed: Seed, draft: Draft, address: Address) -> Draft:
        text = lookup(seed.sent, address)
        if isinstance(text, str) and self._rng.random() < 0.5:
            # Most of a value that passed its check is kept, and a part of it disturbed.
            start = self._rng.randint(0, len(text))
            end = self._rng.choice((start, start + 1, len(text)))
            middle = self._rng.choice(("", text, *_SPLICES))
            return draft.put(address, text[:start] + middle + text[end:], ODD_TEXT)
        return self._hostile(seed, draft, address, boundary=True)

    def _negative(self, seed: Seed, draft: Draft, address: Address) -> Draft:
        return self._hostile(seed, draft, address, boundary=False)

    def _observed(self, seed: Seed, draft: Draft, address: Address) -> Draft:
        """A value or a field's name from the app's own answers, or another of this request's."""
        wants, roll = list(self._session.pool.samples), self._rng.random()
        if is_branch(draft.get(address)):
            return draft
        if roll < 0.25 or not wants:
            other = draft.get(self._rng.choice(addresses(seed.unit.operation, draft) or [address]))
            if other is MISSING or is_branch(other):
                return draft
            twin = Want(other.noun, other.attribute, True) if isinstance(other, Want) else other
            return draft.put(address, twin, "the same value twice")
        if roll < 0.5:
            return draft.put(address, self._rng.choice(wants).attribute, ORDINARY)
        alike = [want for want in wants if want.attribute == name_of(address)]
        return draft.put(address, self._rng.choice(alike or wants), ORDINARY)

    def _compared(self, seed: Seed, draft: Draft, address: Address) -> Draft:
        return draft.put(address, self._rng.choice(seed.unit.operands[address]), COMPARED)
