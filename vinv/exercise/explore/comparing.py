"""Sends the values that a seed's inputs were compared with."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, islice, takewhile, zip_longest

from vinv.exercise.catalog.html import path_of
from vinv.exercise.explore.nouns import KEYS, split_name
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.unit import Seed, Task, Unit
from vinv.exercise.inputs.draft import (
    COMPARED,
    MISSING,
    Address,
    Draft,
    Own,
    Tree,
    Want,
    as_number,
    lookup,
    name_of,
)
from vinv.exercise.inputs.operands import (
    FILLER,
    Substitutions,
    is_number,
    measure,
    resized,
    solve_linear,
    turning_points,
    with_measure,
)
from vinv.messages.feedback import Comparison

Variation = tuple[tuple[int, Address, Tree], Draft]  # under its site, its place and its value

_MAX_PER_SEED = 120
_PATIENCE = 10  # substitutions that reach nothing new; the rest then wait for a later tier
_MISSES = 6  # texts in a path that find nothing; it is being looked up, not compared
_MAX_MEASURED_FIELDS = 12
_MAX_OPERANDS_PER_FIELD = 64
_SECANT_ROUNDS = 4


def _is_operator(unit: Unit, address: Address) -> bool:
    """A key such as `age__gt`. Any entry in the table of such operators may be the odd one out."""
    return "__" in name_of(address).strip("_") and not unit.operation.knows(address)


def _is_route(path: str, comparison: Comparison) -> bool:
    """Any path can be made to end with a text or to hold it: only the text itself is a route."""
    texts = comparison.right if isinstance(comparison.right, tuple) else (comparison.right,)
    if comparison.op in ("endswith", "in") and path not in (comparison.left, *texts):
        return False
    if comparison.op == "startswith" and path not in texts and not path.endswith(f"/{FILLER}"):
        return False  # `/admin` + filler is no member of `/admin/`
    return path.startswith("/") and "//" not in path and path.isprintable()


class Comparer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._tried: set[Hashable] = set()
        self._misses: Counter[tuple[Unit, Address]] = Counter()

    def _is_untried(self, *key: object) -> bool:
        if (text := repr(key)) in self._tried:
            return False
        self._tried.add(text)
        return True

    def _variations(self, seed: Seed) -> Iterator[Variation]:
        """Each substitution for a seed, under a key that is the same for any seed of its unit."""
        found = Substitutions(seed.sent, self._session.bench.runner.redact)
        # The latest comparisons stand between this seed and the code that it has not reached.
        latest_first = dict.fromkeys(reversed(seed.comparisons))
        lists = [list(self._turning(seed, found, comparison)) for comparison in latest_first]
        mixed = filter(None, chain.from_iterable(zip_longest(*lists)))
        # Other names for a key on trial come first, then what made this seed new; paths last.
        changed = {cause.address for cause in seed.draft.causes[-1:]}

        def rank(variation: Variation) -> tuple[bool, ...]:
            address = variation[1].causes[-1].address
            is_renamed = seed.draft.get(address) is MISSING
            is_compound = is_renamed and "_" in name_of(address).strip("_")  # operator and field
            return not is_compound, not is_renamed, address not in changed, address[0] == "path"

        return iter(sorted(mixed, key=rank))

    def _novel_first(self, variations: Iterable[Variation]) -> Iterator[Variation]:
        """Many seeds reach one table of operators. Together they should get to its end sooner."""
        familiar = []
        for variation in variations:
            site, _, value = variation[0]
            operand = value.rpartition("__")[2] if isinstance(value, str) else value
            if self._is_untried("anywhere", site, operand):
                yield variation
            else:
                familiar.append(variation)
        yield from familiar

    def _turning(
        self, seed: Seed, found: Substitutions, comparison: Comparison
    ) -> Iterator[Variation]:
        for address, values in found.for_values(comparison).items():
            is_id = isinstance(seed.draft.get(address), Want | Own)
            if not (is_id and comparison.op in ("in", "match")):  # looked up, or its form checked
                for value in values:
                    yield (comparison.site, address, value), self._substitute(seed, address, value)
        for address, key in found.for_keys(comparison):
            knows = seed.unit.operation.knows
            is_on_trial = any(cause.address == address for cause in seed.draft.causes)
            if is_on_trial and not knows(address) and not knows((*address[:-1], key)):
                moved = seed.draft.put(address, MISSING)
                renamed = moved.put((*address[:-1], key), seed.draft.get(address), COMPARED)
                yield (comparison.site, address[:-1], key), renamed

    def _substitute(self, seed: Seed, address: Address, value: Tree) -> Draft:
        template = seed.draft.get(address)
        if isinstance(value, list) and isinstance(template, list):
            value = resized(template, len(value))
        elif isinstance(value, str) and len(value) > 3:
            value = self._session.pool.holder_of(value) or value
        known = seed.unit.operands.setdefault(address, [])
        if value not in known and len(known) < _MAX_OPERANDS_PER_FIELD:
            known.append(value)
        return seed.draft.put(address, value, COMPARED)

    def substitute(self, seed: Seed, *, again: bool = False) -> Task:
        """With `again`, also what other seeds have tried: two guards may matter only together."""
        if seed is seed.unit.base or not seed.unit.base:
            self._discover_paths(seed)
        stage = Stage.of(self._session, seed)
        # A superseded seed sends nothing, so it must leave its substitutions to the others.
        ranked = self._novel_first(self._variations(seed))
        variations = takewhile(lambda _: not seed.is_superseded, ranked)
        untried = (
            draft
            for key, draft in variations
            if (self._is_untried(seed.unit.id, key) or again) and self._is_untried(id(seed), key)
        )
        drafts = islice(untried, _MAX_PER_SEED)
        yield from self._send(stage, drafts, _PATIENCE)
        seed.unit.plan(3 if again else 2, self._send(stage, drafts, _MAX_PER_SEED))

    def _send(self, stage: Stage, drafts: Iterator[Draft], patience: int) -> Task:
        fruitless = 0
        while fruitless < patience and (draft := next(drafts, None)):
            address = draft.causes[-1].address
            if isinstance(draft.get(address), str) and self._misses[stage.unit, address] >= _MISSES:
                continue
            sent = stage.attempt(draft)
            if sent and sent.reply.status == 404 and address[0] == "path":
                self._misses[stage.unit, address] += not (sent.seed and sent.seed.first_anywhere)
            if sent and sent.seed and sent.seed.is_new_path:
                fruitless = 0
            elif not (sent and sent.accepted and _is_operator(stage.unit, address)):
                fruitless += 1
            yield

    def _discover_paths(self, seed: Seed) -> None:
        """An app that routes by hand compares the path with each one that it knows."""
        operation = seed.unit.operation
        if self._session.catalog.routed or operation.parameters:
            return
        for comparison in seed.comparisons:
            for seen, wanted in turning_points(comparison):
                if seen == operation.path:
                    limit = 1 if comparison.op == "match" else None
                    for path in wanted[:limit]:
                        if isinstance(path, str) and _is_route(path, comparison):
                            self._session.learner.discover("GET", path_of(path))
                if seen == operation.method:
                    for method in {"POST", "PUT", "PATCH", "DELETE"}.intersection(wanted):
                        self._session.learner.discover(str(method), operation.path)
        self._session.adopt_grown()  # now, since the pass may have nothing else to send

    def infer_arithmetic(self, seed: Seed, *, lengths: bool) -> Task:
        """Nudge each number, or each length; see which operands move; solve for where they meet."""
        sites = {c.site for c in seed.comparisons if is_number(c.left)}
        found = Substitutions(seed.sent, self._session.bench.runner.redact)
        stage = Stage.of(self._session, seed)
        chosen = [pair for pair in found.measurable() if (as_number(pair[1]) is None) == lengths]
        for address, value in chosen[:_MAX_MEASURED_FIELDS]:
            if seed.is_superseded:
                return
            is_id = address[0] == "path" or split_name(name_of(address))[1] in KEYS
            if is_id and isinstance(seed.draft.get(address), Want | Own):
                continue
            # One nudge tells for all the comparisons that a seed reaches.
            if not [
                site for site in sites if self._is_untried(seed.unit.id, "nudge", address, site)
            ]:
                continue
            start = measure(value)
            after = self._observe(stage, seed, address, start + 1)
            yield
            for site, root in list(solve_linear(seed.comparisons, after, start, 1))[-8:]:
                if self._is_untried(seed.unit.id, site, address, round(root, 3)):
                    yield from self._close_in(stage, seed, address, site, (start, root))

    def _close_in(
        self, stage: Stage, seed: Seed, address: Address, site: int, span: tuple[float, float]
    ) -> Task:
        """The secant method: exact for a sum or product at once, and soon for a gentle curve."""
        last, root = span
        before = [comparison for comparison in seed.comparisons if comparison.site == site]
        for _ in range(_SECANT_ROUNDS):
            after = self._observe(stage, seed, address, root)
            yield
            roots = list(solve_linear(before, after, last, root - last))
            if not roots or abs(roots[0][1] - root) < 0.5:
                break
            before, last, root = [c for c in after if c.site == site], root, roots[0][1]
        for near in {math.floor(root + 1), math.ceil(root - 1)}:
            self._observe(stage, seed, address, near)
            yield

    def _observe(
        self, stage: Stage, seed: Seed, address: Address, size: float
    ) -> tuple[Comparison, ...]:
        value = with_measure(lookup(seed.sent, address), size)
        sent = None if value is None else stage.attempt(self._substitute(seed, address, value))
        if sent is None or sent.reply.feedback is None:
            return ()
        return sent.reply.feedback.comparisons
