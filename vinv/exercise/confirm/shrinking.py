"""Fewer steps and simpler values, for as long as a case keeps failing at the same origin."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from vinv.exercise.explore.nouns import IDS, split_name
from vinv.exercise.inputs.draft import (
    MISSING,
    Address,
    Tree,
    Unique,
    fields,
    inputs_of,
    is_branch,
    lookup,
    name_of,
    parts_of,
    put,
    transform,
)
from vinv.exercise.inputs.hostile import BIG
from vinv.exercise.wire.references import parse_from
from vinv.messages.case import ANONYMOUS, FROM_STEP, Case, Step

Fails = Callable[[Case], bool]  # False too once there is no time left to tell

_FEW_STEPS = 4
_SMALL_NUMBER = re.compile(r"[1-9][0-9]{0,3}")


def _map_leaves(step: Step, change: Callable[[Address, Tree], Tree]) -> Step:
    parts = transform(parts_of(step.inputs), change)
    return replace(step, inputs=inputs_of(parts, step.inputs.encoding))


def _source(leaf: Tree) -> int | None:
    is_reference = isinstance(leaf, dict) and FROM_STEP in leaf
    return parse_from(leaf[FROM_STEP])[0] if is_reference else None


def sources(step: Step) -> set[int]:
    """The steps whose answers this one refers to."""
    found: set[int | None] = set()
    transform(parts_of(step.inputs), lambda _, leaf: found.add(_source(leaf)))
    return {number for number in found if number is not None}


def _with_sources(case: Case, numbers: Iterable[int]) -> set[int]:
    """These steps, those that they refer to, and so on."""
    needed = set(numbers)
    for number in reversed(range(len(case.steps))):
        if number in needed:
            needed |= sources(case.steps[number])
    return needed


def without(case: Case, unwanted: Collection[int]) -> Case:
    """Drops steps, but neither the last nor any that a remaining one refers to."""
    last = len(case.steps) - 1
    kept = _with_sources(case, [last, *(n for n in range(last) if n not in unwanted)])
    positions = {old: new for new, old in enumerate(sorted(kept))}

    def renumber(_: Address, leaf: Tree) -> Tree:
        if (old := _source(leaf)) is None:
            return leaf
        return {FROM_STEP: f"{positions[old]} {leaf[FROM_STEP].partition(' ')[2]}"}

    return Case(tuple(_map_leaves(case.steps[old], renumber) for old in positions))


def renamed(case: Case, offset: int) -> Case:
    """The same case with other unique values, to run in a world where it has run before."""

    def rename(_: Address, leaf: Tree) -> Tree:
        return leaf.recipe.render(leaf.serial + offset) if isinstance(leaf, Unique) else leaf

    return Case(tuple(_map_leaves(step, rename) for step in case.steps))


def _related(case: Case) -> Case:
    """The steps that made what the last one refers to, and those that did something with it."""
    made = _with_sources(case, sources(case.steps[-1]))
    return without(case, {n for n, step in enumerate(case.steps) if not sources(step) & made})


def _linked(case: Case) -> Case:
    """The steps that made or used any resource. A listing refers to none, yet shows them all."""
    return without(case, {n for n, step in enumerate(case.steps) if not sources(step)})


def _with_lowest_ids(case: Case) -> Case:
    """A last step that names record 12 needs eleven others made before it; record 1, none."""
    lowered: dict[str, int] = {}

    def lower(address: Address, leaf: Tree) -> Tree:
        is_id = split_name(name_of(address))[1] in IDS and type(leaf) in (int, str)
        if not (is_id and _SMALL_NUMBER.fullmatch(str(leaf))):
            return leaf
        return type(leaf)(lowered.setdefault(str(leaf), len(lowered) + 1))

    return Case((*case.steps[:-1], _map_leaves(case.steps[-1], lower)))


def fewer_steps(case: Case, fails: Fails) -> Case:
    """Delta debugging: try without each half, then each quarter, down to each step."""
    if len(case.steps) > _FEW_STEPS and (lower := _with_lowest_ids(case)) != case and fails(lower):
        case = lower
    for guess in (_related, _linked):
        shorter = guess(case)
        if len(shorter.steps) * 3 < len(case.steps) * 2 and fails(shorter):
            case = shorter
    size = max(1, len(case.steps) // 2)
    while True:
        start = 0
        while start < len(case.steps) - 1:
            shorter = without(case, range(start, start + size))
            if len(shorter.steps) < len(case.steps) and fails(shorter):
                case = shorter
                start = 0 if size == 1 and len(case.steps) < 8 else start
            else:
                start += size
        if size == 1:
            return case
        size = max(1, min(size, len(case.steps)) // 2)


def simpler_values(case: Case, fails: Fails) -> Case:
    if any(step.identity != ANONYMOUS for step in case.steps):
        strangers = Case(tuple(replace(step, identity=ANONYMOUS) for step in case.steps))
        case = strangers if fails(strangers) else case
    for number in reversed(range(len(case.steps))):
        case = _simpler_step(case, number, fails)
    return case


def with_value(case: Case, number: int, address: Address, value: Tree) -> Case:
    step = case.steps[number]
    parts = put(parts_of(step.inputs), address, value)
    changed = replace(step, inputs=inputs_of(parts, step.inputs.encoding))
    return Case((*case.steps[:number], changed, *case.steps[number + 1 :]))


def _simpler_step(case: Case, number: int, fails: Fails) -> Case:
    # Later list items go first, so that removing one leaves the other addresses as they were.
    found = [address for address, _ in reversed(fields(parts_of(case.steps[number].inputs)))]
    for address in sorted(found, key=len):
        for _ in range(12):
            value = lookup(parts_of(case.steps[number].inputs), address)
            if value is MISSING:
                break
            removable = address[0] != "path" and len(address) > 1
            choices = [*([MISSING] if removable else []), *_simpler(value)]
            attempts = ((choice, with_value(case, number, address, choice)) for choice in choices)
            better = next((attempt for attempt in attempts if fails(attempt[1])), None)
            if better is None:
                break
            case = better[1]
            if better[0] is MISSING:
                break
    return case


def _simpler(value: Tree) -> Iterator[Tree]:
    if isinstance(value, list) and len(value) > 3:
        yield from (value[:1], value[:2], value[: len(value) // 2])
    elif is_branch(value) or isinstance(value, Unique | bool):
        return
    elif isinstance(value, str) and len(value) > 24:
        yield value[: len(value) // 2]
    elif isinstance(value, str) and len(value) > 1 and not any(map(str.isalnum, value)):
        yield from dict.fromkeys(value)
    elif isinstance(value, int) and abs(value) > BIG:
        yield BIG
