"""Other values of the same kind as one that broke something, and plainly valid ones."""

import math
import random
import re
import string

from vinv.exercise.inputs.draft import Tree, as_number, is_branch
from vinv.messages.case import FILE

_MILD_TEXT = re.compile(r"[A-Za-z0-9][\w .@:/+-]{0,59}", re.ASCII)
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_MILD_NUMBERS = (0, 1000)  # exclusive
_WIDTHS = (31, 63, 64)


def is_mild(value: Tree) -> bool:
    """Whether no reasonable fix would start to refuse it for its form alone."""
    if isinstance(value, bool) or (isinstance(value, dict) and not is_branch(value)):
        return True
    if is_branch(value):
        return bool(value)
    if (number := as_number(value)) is not None:
        return _MILD_NUMBERS[0] < number < _MILD_NUMBERS[1] and number >= 0.01
    if isinstance(value, str) and (day := _DATE.match(value)):
        return 1971 <= int(day[1]) <= 2100 and 1 <= int(day[2]) <= 12 and 1 <= int(day[3]) <= 28
    return isinstance(value, str) and bool(_MILD_TEXT.fullmatch(value))


def word(rng: random.Random, length: int = 6) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=length))


def mild_values(rng: random.Random) -> list[tuple[str, Tree]]:
    """One or two of each flavour that a field might hold."""
    return [
        ("number", 1),
        ("word", word(rng)),
        ("number", rng.randint(2, 9)),
        ("date", f"2031-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}"),
        ("email", f"{word(rng)}@example.com"),
    ]


def siblings(value: Tree, rng: random.Random) -> list[Tree]:
    """The likeliest to defeat a check for this very value come first."""
    if isinstance(value, bool):
        return [not value]
    if (number := as_number(value)) is not None:
        numbers = _numbers(number, rng)
        return [str(each) for each in numbers] if isinstance(value, str) else list(numbers)
    if isinstance(value, str):
        return list(_texts(value, rng))
    if isinstance(value, dict) and isinstance(upload := value.get(FILE), dict):
        content = str(upload.get("content", ""))
        return [
            {FILE: upload | {"name": word(rng) + str(upload.get("name", ""))}},
            {FILE: upload | {"content": content + content[-1:]}},
        ]
    if isinstance(value, list):
        return [[*value, *value[-1:]], [word(rng)], [rng.randint(2, 99)]]
    if is_branch(value):
        return [value | {word(rng): 1}]
    return []


def reworded(text: str, rng: random.Random) -> str:
    """Its first run of letters is changed, so that its form stays."""
    if as_number(text) is not None or _DATE.match(text):
        return text
    return re.sub(r"[a-z]+", lambda run: word(rng, len(run[0])), text, count=1)


def _numbers(number: int | float, rng: random.Random) -> list[int | float]:
    if isinstance(number, float):
        if not math.isfinite(number):
            return [math.inf, -math.inf, math.nan]
        return [number * rng.uniform(0.5, 0.99), number * rng.uniform(1.01, 1.5), -number]
    size, sign = abs(number), -1 if number < 0 else 1
    if size < _MILD_NUMBERS[1]:
        return [number + sign * rng.randint(2, 9), number + sign, number - sign, number * 7]
    # Just past a machine word, where a check made for the reported value alone gives way.
    edges = [sign * (2**width + rng.randint(1, 999)) for width in _WIDTHS if 2**width < size]
    digits = 10 ** (len(str(size)) - 1)
    return [
        *edges[1:2],
        sign * rng.randrange(size, 10 * size),
        *edges[:1],
        sign * rng.randint(digits, size),
        -number - sign * rng.randint(1, 999),
        rng.randint(20, 99),  # its size may be beside the point, as with an id that is not in use
    ]


def _texts(text: str, rng: random.Random) -> list[str]:
    if not text.strip():
        return ["", " ", "   ", "\t"]
    if day := _DATE.match(text):
        year, month, date, rest = int(day[1]), day[2], int(day[3]), text[day.end() :]
        near = 1 if date < 15 else -1
        return [
            f"{year + (4 if year < 9000 else -4):04}-{month}-{date:02}{rest}",
            f"{year:04}-{month}-{date + near:02}{rest}",
            f"{year:04}-{month}-{date - near:02}{rest}",
        ]
    odd = list(dict.fromkeys(re.findall(r"[^A-Za-z0-9]", text)))
    rng.shuffle(odd)
    alone = [f"{word(rng, 3)}{character}{word(rng, 2)}" for character in odd[:3]]
    shorter = [reworded(text[: len(text) * 9 // 10], rng)] if len(text) > 60 else []
    return [
        reworded(text, rng),
        word(rng, 2) + text,
        *shorter,
        *alone,
        text + word(rng, 3),
        reworded(text, rng).upper(),
    ]
