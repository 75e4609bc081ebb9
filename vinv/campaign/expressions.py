"""Small Python expressions, for comparing an evaluator with CPython."""

import ast
import random
from collections.abc import Iterator

_NUMBERS = ("0", "1", "2", "3", "7", "-1", "-7", "0.5", "2.5", "True", "False")
_OTHERS = ("''", "'ab'", "None", "[]", "[1, 2]", "(1, 2)")
_ARITHMETIC = ("+", "-", "*", "/", "//", "%")
_COMPARISONS = ("<", "<=", "==", "!=", ">", ">=")
# Where evaluators most often part from CPython: signs, remainders and floats.
BASICS = tuple(
    f"{a} {operator} {b}"
    for operator in (*_ARITHMETIC, "**")
    for a, b in (("7", "2"), ("-7", "2"), ("7", "-2"), ("2.5", "2"), ("0", "7"))
)


def draw(rng: random.Random, depth: int = 2) -> str:
    """Operands are not always bracketed, so that precedence is tried too."""
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(_NUMBERS if rng.random() < 0.85 else _OTHERS)
    drawn = (draw(rng, depth - 1) for _ in range(3))
    a, b, c = (f"({each})" if " " in each and rng.random() < 0.6 else each for each in drawn)
    return rng.choice(
        (
            *(f"{a} {rng.choice(_ARITHMETIC)} {b}" for _ in range(5)),
            f"{a} {rng.choice(_COMPARISONS)} {b}",
            f"{a} {rng.choice(_COMPARISONS)} {b} {rng.choice(_COMPARISONS)} {c}",
            f"{a} {rng.choice(('and', 'or'))} {b}",
            f"({a}) ** {rng.choice(('2', '0', '-1'))}",
            f"-{rng.choice(_NUMBERS)} ** 2",
            f"(not {a})",
            f"({a} if {b} else {c})",
            f"{a} {rng.choice(('in', 'not in'))} [{b}, {c}]",
        )
    )


def simpler_calls(call: str) -> Iterator[str]:
    """`evaluate('...')` with each part of its expression in place of the whole."""
    name, _, rest = call.partition("(")
    whole = ast.parse(ast.literal_eval(rest[:-1]), mode="eval").body
    parts = {ast.unparse(n) for n in ast.walk(whole) if isinstance(n, ast.expr) and n is not whole}
    yield from (f"{name}({part!r})" for part in sorted(parts, key=lambda p: (len(p), p)))
