"""Cases near a finding's own. Running them on the old code says what each is good for."""

import random
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from vinv.episodes.acceptance.values import is_mild, mild_values, reworded, siblings
from vinv.exercise.confirm.shrinking import without
from vinv.exercise.inputs.draft import (
    MISSING,
    Address,
    Tree,
    as_number,
    fields,
    inputs_of,
    is_branch,
    lookup,
    name_of,
    parts_of,
    put,
    transform,
)
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import parse_from
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.case import FROM_STEP, Case, Inputs, Step

_PARTS = {"query": "query", "form": "body", "json": "body"}
_MOST_STEPS_DOUBLED = 6


class Nearby(NamedTuple):
    case: Case
    field: str = ""  # the input that differs, if only one does
    flavour: str = ""  # of a value that vinv guessed, knowing nothing of the field's type


class _Input(NamedTuple):
    step: int
    address: Address
    value: Tree

    @property
    def name(self) -> str:
        return name_of(self.address) or "the body"


def is_plain(case: Case) -> bool:
    return all(is_mild(each.value) for each in _inputs(case))


def like_it(case: Case, rng: random.Random) -> Iterator[Nearby]:
    """Meant to break the old code in the same way."""
    inputs = _inputs(case)
    odd = [each for each in inputs if not is_mild(each.value)]
    mild = [each for each in inputs if each not in odd and not is_branch(each.value)]

    def varied(each: _Input) -> list[Nearby]:
        return [Nearby(_with(case, each, v), each.name) for v in siblings(each.value, rng)]

    wholly = [Nearby(_primed(case, rng)), Nearby(_reworded(case, rng))]
    others = list(_in_turns(*map(varied, mild)))
    return _in_turns(*map(varied, odd), _in_turns(wholly, others))


def valid_beside_it(
    case: Case, last: Reply, banked: Sequence[Case], rng: random.Random
) -> Iterator[Nearby]:
    """Meant to succeed. `last` is the reply that showed the defect."""
    unit, inputs = case.steps[-1].unit, _inputs(case)
    odd = [each for each in inputs if not is_mild(each.value)]
    known = [
        Nearby(Case(each.steps[: number + 1]))
        for each in (Case(case.steps[:-1]), *banked)
        for number, step in enumerate(each.steps)
        if step.unit == unit
    ]
    shorter = [Nearby(without(case, {number})) for number in range(len(case.steps) - 1)]
    leaves = odd or [each for each in inputs if not isinstance(each.value, dict | list)]
    guessed = [_replaced(case, each, last, banked, rng) for each in leaves + _absent(case, last)]
    every = _in_turns(_in_turns(*guessed), known, shorter)
    return (each for each in every if is_plain(each.case))


def near_misses(valid: Iterable[Nearby]) -> Iterator[Nearby]:
    """Valid values with their form kept and their digits spoilt, which a check of form lets by."""
    for nearby in valid:
        for each in _inputs(nearby.case):
            if each.name == nearby.field and isinstance(each.value, str):
                yield Nearby(_with(nearby.case, each, re.sub(r"\d", "9", each.value)), each.name)


def known_choices(case: Case, last: Reply) -> Iterator[Nearby]:
    """The words that the code itself lists for an input. They are no guesses, so each must stay."""
    for each in _inputs(case):
        choices = (value for value in _compared_with(each.value, last) if isinstance(value, str))
        yield from (Nearby(_with(case, each, choice)) for choice in choices)


def read_back(valid: Iterable[Nearby], units: Container[str]) -> Iterator[Nearby]:
    """Each write, then a read of the same address: an answer does not show what was stored."""
    for nearby in valid:
        write = nearby.case.steps[-1]
        read = Step("GET", write.path, Inputs(write.inputs.path), write.identity)
        if write.method not in SAFE_METHODS and read.unit in units:
            yield nearby._replace(case=Case((*nearby.case.steps, read)))


def _replaced(
    case: Case, each: _Input, last: Reply, banked: Sequence[Case], rng: random.Random
) -> Iterator[Nearby]:
    unit = case.steps[each.step].unit
    steps = (step for other in banked for step in other.steps if step.unit == unit)
    seen = (lookup(parts_of(step.inputs), each.address) for step in steps)
    values = [("banked", v) for v in seen if v is not MISSING and FROM_STEP not in repr(v)]
    values = [(flavour, value) for flavour, value in values if is_mild(value)][:2]
    values += [("compared", value) for value in _compared_with(each.value, last)][:2]
    if is_mild(each.value):
        values += [("sibling", value) for value in siblings(each.value, rng)[:2]]
    for flavour, value in [*values, *mild_values(rng)]:
        yield Nearby(_with(case, each, value), each.name, flavour)
    if each.address[0] == "query":
        yield Nearby(_with(case, each, MISSING), each.name, "left out")


def _compared_with(value: Tree, reply: Reply) -> Iterator[Tree]:
    for comparison in reply.feedback.comparisons if reply.feedback else ():
        if comparison.left in (value, as_number(value)) and comparison.left is not None:
            right = comparison.right
            yield from right if isinstance(right, tuple) else (right,)


def _absent(case: Case, reply: Reply) -> list[_Input]:
    """The keys that the handler asked for and was not sent."""
    last, asked = len(case.steps) - 1, reply.feedback.asked if reply.feedback else ()
    parts = parts_of(case.steps[last].inputs)
    addresses = [
        (_PARTS[each.location], *each.key.split("."))
        for each in asked
        if each.location in _PARTS and "*" not in each.key
    ]
    return [_Input(last, each, None) for each in addresses if lookup(parts, each) is MISSING]


def _inputs(case: Case) -> list[_Input]:
    """Those of later steps first, as they are nearer to the fault."""
    return [
        _Input(number, address, value)
        for number, step in reversed(list(enumerate(case.steps)))
        for address, value in fields(parts_of(step.inputs))
        if address[0] != "headers" or name_of(address).lower() != "content-type"
    ]


def _with(case: Case, each: _Input, value: Tree) -> Case:
    step = case.steps[each.step]
    changed = _sending(step, put(parts_of(step.inputs), each.address, value))
    return Case((*case.steps[: each.step], changed, *case.steps[each.step + 1 :]))


def _sending(step: Step, parts: Tree) -> Step:
    return replace(step, inputs=inputs_of(parts, step.inputs.encoding))


def _reworded(case: Case, rng: random.Random) -> Case:
    """Equal texts stay equal, so that a duplicate is still one."""
    words: dict[str, str] = {}

    def reword(address: Address, leaf: Tree) -> Tree:
        is_free = isinstance(leaf, str) and address[0] != "headers"
        return words.setdefault(leaf, reworded(leaf, rng)) if is_free else leaf

    return Case(tuple(_sending(s, transform(parts_of(s.inputs), reword)) for s in case.steps))


def _primed(case: Case, rng: random.Random) -> Case:
    """After other records have been made, so that its own get other ids."""
    lead = _reworded(case, rng).steps[:-1] if len(case.steps) <= _MOST_STEPS_DOUBLED else ()

    def shift(_: Address, leaf: Tree) -> Tree:
        if not (isinstance(leaf, dict) and FROM_STEP in leaf):
            return leaf
        source = parse_from(leaf[FROM_STEP])[0] + len(lead)
        return {FROM_STEP: f"{source} {leaf[FROM_STEP].partition(' ')[2]}"}

    return Case((*lead, *(_sending(s, transform(parts_of(s.inputs), shift)) for s in case.steps)))


def _in_turns(*groups: Iterable[Nearby]) -> Iterator[Nearby]:
    return (each for each in chain.from_iterable(zip_longest(*groups)) if each is not None)
