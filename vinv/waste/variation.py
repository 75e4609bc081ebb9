"""Makes a valid request differ from the last one, as real traffic does."""

import random
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from vinv.exercise.inputs.values import words_of
from vinv.messages.case import Inputs, Json, Step

Change = Callable[[str, Json], Json]  # from an input's name and value

_NAMES_A_THING = frozenset({"id", "key", "code", "seed", "sku", "number"})
SPREAD = 5  # any other number may be a size or a depth, so it stays near where it was


def variables(step: Step) -> list[str]:
    """Its plain inputs, as "query name"."""
    return [
        f"{place} {name}"
        for place, values in _places(step.inputs).items()
        for name, value in values.items()
        if isinstance(value, str | int | float) and not isinstance(value, bool)
    ]


def has_numbers(step: Step, varying: tuple[str, ...]) -> bool:
    """Then it takes `SPREAD` requests to see every value that they will have."""
    return any(
        f"{place} {name}" in varying and not str(value).strip("-.0123456789")
        for place, values in _places(step.inputs).items()
        for name, value in values.items()
    )


def varied(step: Step, varying: tuple[str, ...], serial: int) -> Step:
    return _changed(step, varying, lambda name, value: _another(name, value, serial))


def surprises(step: Step, rng: random.Random) -> Iterator[Step]:
    """One input at a time, at its edges and at values that nobody could have known."""
    size, letters = rng.randrange(6, 25), _letters(rng.randrange(26**4))
    changes: list[Change] = [
        lambda _, value: "" if isinstance(value, str) else 0,
        lambda _, value: value.swapcase() if isinstance(value, str) else 1,
        lambda _, value: value[:1] if isinstance(value, str) else -1,
        lambda _, value: f" {letters}é" if isinstance(value, str) else size,
        lambda _, value: str(size) if isinstance(value, str) else size + 1,
    ]
    for variable in variables(step):
        yield from (_changed(step, (variable,), change) for change in changes)


def _changed(step: Step, varying: tuple[str, ...], change: Change) -> Step:
    inputs = step.inputs
    places = {
        place: {
            name: change(name, value) if f"{place} {name}" in varying else value
            for name, value in values.items()
        }
        for place, values in _places(inputs).items()
    }
    body = places.get("body", inputs.body)
    return replace(
        step, inputs=Inputs(places["path"], places["query"], inputs.headers, body, inputs.encoding)
    )


def _places(inputs: Inputs) -> dict[str, dict[str, Json]]:
    body = {"body": inputs.body} if isinstance(inputs.body, dict) else {}
    return {"path": inputs.path, "query": inputs.query, **body}


def _another(name: str, value: Json, serial: int) -> Json:
    if isinstance(value, str):
        if re.fullmatch(r"[0-9]{1,9}", value):
            return str(_another(name, int(value), serial))
        mailbox, at, domain = value.partition("@")
        return mailbox + _letters(serial) + at + domain
    if isinstance(value, int | float):
        is_a_name = not _NAMES_A_THING.isdisjoint(words_of(name))
        return value + (serial if is_a_name else 1 + serial % SPREAD)
    return value


def _letters(number: int) -> str:
    """Letters pass more validators than digits do."""
    rest, last = divmod(number, 26)
    return (_letters(rest) if rest else "") + chr(ord("a") + last)
