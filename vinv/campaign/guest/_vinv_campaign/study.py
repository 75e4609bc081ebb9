"""Works out what each parameter of a callee takes, and on whose word.

A parameter's *pool* holds its `values` and its `trust`: "annotated", "shown" (by an example, a
default or the docstring) or "guessed". *Data* may be varied freely within its type. The others are
options, which keep to values that the project itself names.
"""

import inspect
import itertools
import json
import re
from typing import Any

from . import calling, inventory, prose, samples, sources
from .sources import RECEIVER, REST, Arguments
from .subject import Subject, Trial

Pool = dict[str, Any]
_MOST_TRIES = 120
_MOST_ACCEPTED = 150
_MOST_STALLS = 3
_EXAMPLES_SHOWN = 6
_EMPTY_COLLECTION = re.compile(r"(\w+\()?(\[\]|\{\})\)?")
_GUESSES: tuple[Any, ...] = (str, int, list[int], list[str], dict[str, int], float, bytes)
_NAMED_LIKE: dict[str, Any] = {
    r"(text|str|string|name|line|word|path|url|key|title|prefix|suffix|sep|^s)$": str,
    r"(^[nkijxyab]|num|number|count|size|width|length|index|total|value|amount|seconds)$": int,
    r"(names|lines|words|keys|strings|parts|tokens)$": list[str],
    r"(s|seq|sequence|list|iterable|data)$": list[int],
}


def study(
    callee: dict[str, Any], examples: list[Arguments], owner: dict[str, Any] | None
) -> dict[str, Any]:
    """`owner` holds a method's `receivers`, and whether their arguments were `guessed`."""
    subject = Subject(callee, [])
    for source in [*(s for e in examples for s in e.values()), *(owner or {}).get("receivers", ())]:
        subject.load_for(source)
    examples = [{name: subject.plain(s) for name, s in each.items()} for each in examples]
    pools = _declared_pools(subject, owner)
    accepted = _accept_examples(subject, pools, examples)
    accepted += _first_calls(subject, pools)
    _accept_fragments(subject, pools, examples, accepted)
    for pool in pools.values():
        pool["values"] = list(dict.fromkeys(pool["values"]))
    usable = all(pool["values"] for pool in pools.values() if pool["required"])
    knowledge = {
        "pools": pools,
        "defaults": _defaults(subject, pools),
        "starts": [t.arguments for t in _varied(accepted, _MOST_ACCEPTED)] or [_ordinary(pools)],
        "returned": bool(accepted),
        "textual": bool(accepted) and isinstance(accepted[0].value, str),
    }
    shown = [t.arguments for t in _varied(accepted)] or [_ordinary(pools)] * usable
    return {
        "knowledge": json.dumps(knowledge),
        "modules": subject.modules,
        "examples": [subject.as_call(arguments) for arguments in shown],
        "returned": bool(accepted),
        "guessed": any(pool["trust"] == "guessed" for pool in pools.values()),
        "calls": subject.calls,
    }


def _defaults(subject: Subject, pools: dict[str, Pool]) -> Arguments:
    """Those that comparisons may show alternatives to."""
    declared = inspect.signature(subject.value).parameters.items()
    simple = {name: p.default for name, p in declared if type(p.default) in (str, int, float)}
    secret = calling.probe("redact").is_sensitive
    return {name: repr(v) for name, v in simple.items() if name in pools and not secret(name)}


def _pool(values: list[str], trust: str, *, required: bool, data: bool) -> Pool:
    return {"values": values, "trust": trust, "required": required, "data": data}


def _declared_pools(subject: Subject, owner: dict[str, Any] | None) -> dict[str, Pool]:
    pools = {}
    if subject.callee["kind"] == "method":
        receivers, trust = _receivers(subject, owner)
        pools[RECEIVER] = _pool(receivers, trust, required=True, data=trust != "guessed")
    hints, declared = samples.hints_of(subject.value), inspect.signature(subject.value).parameters
    for index, parameter in enumerate(subject.callee["parameters"]):
        name, required = parameter["name"], parameter["required"]
        if parameter["kind"] == "keywords":
            continue
        rest, hint = parameter["kind"] == "rest", hints.get(name, Any)
        values, trust = samples.of_type(list[hint] if rest else hint), "annotated"  # type: ignore[valid-type]
        if not values and not rest:
            kinds = prose.declared_types(subject.doc, name)
            values, trust = [v for kind in kinds for v in samples.of_type(kind)], "shown"
        default = declared[name].default
        data = required or rest or (index == 0 and default in (None, "", ()))
        values = values if data else _options(values, default)
        pools[REST if rest else name] = _pool(values, trust, required=required, data=data)
        # A type that vinv cannot make is not one to guess at.
        pools[REST if rest else name]["open"] = not parameter["annotation"] or _is_loose(hint)
        for source in values:
            subject.load_for(source)
    return pools


def _is_loose(hint: Any) -> bool:
    return re.search(r"\bAny\b|~|^<class '(list|dict|object)'>$", repr(hint)) is not None


def _receivers(subject: Subject, owner: dict[str, Any] | None) -> tuple[list[str], str]:
    made = samples.of_type(inventory.resolve(subject.callee["owner"]))
    for source in made:
        subject.load_for(source)
    guessed = owner is not None and owner["guessed"] and not made
    return [*(owner["receivers"] if owner else ()), *made], "guessed" if guessed else "shown"


def _options(declared: list[str], default: object) -> list[str]:
    """An option seldom takes free text, an empty collection, or a number far from its default."""
    if not declared and type(default) in (bool, int, float):
        declared = samples.of_type(type(default))
    free_text = samples.SCALARS[str][default in (None, "") :]
    kept = (v for v in declared if v not in (*free_text, "None", repr(default)))
    kept = (v for v in kept if not _EMPTY_COLLECTION.fullmatch(v))
    return [v for v in kept if all(0 <= n <= 100 for n in _numbers(v))]


def _numbers(source: str) -> list[float]:
    return [value for value in sources.constants(source) if type(value) in (int, float)]


def _accept_examples(
    subject: Subject, pools: dict[str, Pool], examples: list[Arguments]
) -> list[Trial]:
    required = {name for name, pool in pools.items() if pool["required"]}
    accepted = []
    for example in sorted(examples, key=lambda example: len(str(example))):
        complete = required <= set(example) and subject.stalls < _MOST_STALLS
        if complete and (trial := subject.run(example)).returned:
            accepted.append(trial)
            _add(pools, example)
    return accepted


def _accept_fragments(
    subject: Subject, pools: dict[str, Pool], examples: list[Arguments], accepted: list[Trial]
) -> None:
    """From an example that could be read only in part, each value that works with the rest."""
    fragments = dict.fromkeys(item for example in examples for item in example.items())
    bases = [trial.arguments for trial in _varied(accepted)]
    for name, source in fragments:
        if source not in pools.get(name, {}).get("values", ()) and subject.stalls < _MOST_STALLS:
            calls = ({**base, name: source} for base in bases)
            trials = (subject.run(each) for each in calls if subject.stalls < _MOST_STALLS)
            if trial := next((trial for trial in trials if trial.returned), None):
                accepted.append(trial)
                _add(pools, {name: source})


def _add(pools: dict[str, Pool], example: Arguments) -> None:
    for name, source in example.items():
        pool = pools.setdefault(name, _pool([], "shown", required=False, data=False))
        if source not in pool["values"]:
            pool["values"].append(source)
            pool.setdefault("examples", []).append(source)
            pool["trust"] = "shown" if not pool["values"][:-1] else pool["trust"]


def _first_calls(subject: Subject, pools: dict[str, Pool]) -> list[Trial]:
    required = {name: pool for name, pool in pools.items() if pool["required"]}
    unknown = [name for name, pool in required.items() if not pool["values"]]
    if not all(required[name].get("open") for name in unknown):
        return []
    if unknown:
        return _guess(subject, pools, unknown)
    return _one_at_a_time(subject, pools, slice(4)) or _one_at_a_time(subject, pools, slice(4, 16))


def _one_at_a_time(subject: Subject, pools: dict[str, Pool], which: slice) -> list[Trial]:
    """The calls that return, of those that differ from the ordinary one in one value."""
    usual = _ordinary(pools)
    varied = [{**usual, name: v} for name in usual for v in pools[name]["values"][which]]
    distinct = {str(each): each for each in (usual, *varied)}.values()
    trials = (subject.run(each) for each in distinct if subject.stalls < _MOST_STALLS)
    return [trial for trial in trials if trial.returned]


def _ordinary(pools: dict[str, Pool]) -> Arguments:
    return {name: p["values"][0] for name, p in pools.items() if p["required"] and p["values"]}


def _guess(subject: Subject, pools: dict[str, Pool], unknown: list[str]) -> list[Trial]:
    """The types with which the call returns, having run the most code."""
    likely = [_likely_types(name) for name in unknown]
    ranks = itertools.product(range(len(_GUESSES)), repeat=min(len(unknown), 4))
    best: tuple[Trial, list[Any]] | None = None
    for rank in sorted(ranks, key=sum)[:_MOST_TRIES]:
        kinds = [types[n] for types, n in zip(likely, itertools.cycle(rank), strict=False)]
        tried = {name: samples.of_type(kind)[0] for name, kind in zip(unknown, kinds, strict=True)}
        trial = subject.run({**_ordinary(pools), **tried})
        if trial.returned and (best is None or _blocks(trial) > _blocks(best[0])):
            best = trial, kinds
        if subject.stalls >= _MOST_STALLS:
            break
    for name, kind in zip(unknown, best[1] if best else [], strict=False):
        pools[name] |= {"values": samples.of_type(kind), "trust": "guessed"}
    return [best[0]] if best else []


def _blocks(trial: Trial) -> int:
    return len({feature >> 2 for feature in trial.features})


def _likely_types(name: str) -> list[Any]:
    named = [kind for pattern, kind in _NAMED_LIKE.items() if re.search(pattern, name.lower())]
    return list(dict.fromkeys([*named, *_GUESSES]))


def _varied(accepted: list[Trial], most: int = _EXAMPLES_SHOWN) -> list[Trial]:
    """Those that ran something that the ones before did not come first."""
    seen: set[int] = set()
    novel = []
    for trial in accepted:
        novel.append(bool(trial.features - seen))
        seen |= trial.features
    ranked = sorted(zip(novel, accepted, strict=True), key=lambda pair: not pair[0])
    return list({str(t.arguments): t for _, t in ranked}.values())[:most]
