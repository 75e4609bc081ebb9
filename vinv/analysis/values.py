"""What a function was given and what it gave back."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from vinv.analysis.chunks import Calls
from vinv.analysis.lookup import Subject
from vinv.analysis.spans import Spans
from vinv.analysis.summaries import describe_range, describe_type
from vinv.ledger.traces import ValueKind
from vinv.messages.runtime import Count, TypeCount, ValueProfile, Values
from vinv.messages.tracing import Symbol
from vinv.tracer.spool import RESULT, Tag, describe_value

SAMPLED_CHUNKS = 8
MAX_TYPES = 8
MAX_COMMON = 5
RETURN = "return"  # a keyword, so no parameter has this name

_WORTH_COUNTING = (Tag.BOOL, Tag.INT, Tag.FLOAT, Tag.STR, Tag.BYTES)


def values_of(subject: Subject) -> Values:
    """Types and ranges count every call; the common values, only the newest calls."""
    capture, spans = subject.capture, Spans(subject.capture.stored)
    definitions = [symbol for _, symbol in subject.function.definitions]
    kinds: dict[str, list[ValueKind]] = {name: [] for s in definitions for name in s.parameters}
    common: dict[str, Counter[tuple[int, int]]] = {name: Counter() for name in (*kinds, RETURN)}
    raises: Counter[str] = Counter()
    sampled = 0
    for symbol in definitions:
        slots = _slots(symbol)
        for kind in capture.stored.value_kinds(symbol.id):
            if kind.tag == Tag.ERROR:
                raises[describe_type(kind.tag, kind.type, capture.type_names)] += kind.calls
            elif kind.slot in slots:
                kinds.setdefault(slots[kind.slot], []).append(kind)
        if sample := list(spans.recent(symbol.id, max(1, SAMPLED_CHUNKS // len(definitions)))):
            calls = np.concatenate(sample)
            sampled += len(calls)
            for slot, name in slots.items():
                common[name].update(dict(_most_common(calls, slot)))
    profiles = {
        name: _profile(name, seen, common[name], capture.type_names)
        for name, seen in kinds.items()
        if seen
    }
    return Values(
        **subject.heading(),
        sampled=sampled,
        returns=profiles.pop(RETURN, None),
        arguments=tuple(profiles.values()),
        raises=tuple(Count(*entry) for entry in raises.most_common(MAX_TYPES)),
    )


def _slots(symbol: Symbol) -> dict[int, str]:
    return {**dict(enumerate(symbol.parameters)), RESULT: RETURN}


def _most_common(calls: Calls, slot: int) -> Iterator[tuple[tuple[int, int], int]]:
    for tag in _WORTH_COUNTING:
        values = calls["values"][calls["tags"][:, slot] == tag, slot]
        if tag in (Tag.STR, Tag.BYTES):  # long ones have no hash, and may all differ
            values = values[(values & 0xFFFFFFFF != 0) | (values == 0)]
        distinct, counts = np.unique(values, return_counts=True)
        for at in np.argsort(-counts, kind="stable")[:MAX_COMMON]:
            yield (tag, int(distinct[at])), int(counts[at])


def _profile(
    name: str, kinds: list[ValueKind], common: Counter[tuple[int, int]], type_names: dict[int, str]
) -> ValueProfile:
    by_type: dict[tuple[int, int], list[ValueKind]] = {}
    for kind in kinds:
        by_type.setdefault((kind.tag, kind.type), []).append(kind)
    types = [
        TypeCount(
            describe_type(tag, type_id, type_names),
            sum(kind.calls for kind in alike),
            describe_range(tag, min(k.low for k in alike), max(k.high for k in alike)),
        )
        for (tag, type_id), alike in by_type.items()
    ]
    # None is the value that people come looking for, however rare.
    types.sort(key=lambda entry: (entry.type != "None", -entry.count))
    return ValueProfile(
        name,
        tuple(sorted(types[:MAX_TYPES], key=lambda entry: -entry.count)),
        tuple(
            Count(describe_value(tag, value, type_names), count)
            for (tag, value), count in common.most_common(MAX_COMMON)
        ),
        omitted_types=max(0, len(types) - MAX_TYPES),
    )
