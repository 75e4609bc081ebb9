"""Changes a value and keeps its type."""

import ast
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

from . import samples, shrinking, sources

_TOKEN = r"\w+|\s+|[^\w\s]"
_ODD_TEXT = ("\n", " ", "\t", "\r\n", "é", "字", "'", '"', "\\", "-", ".", ",", "(", ")", "0", "1")
_LONGEST_TEXT = 240
_MOST_ITEMS = 12


class Mutator:
    def __init__(self, rng: random.Random, words: Sequence[str]) -> None:
        self._rng = rng
        marks = [word for word in words if len(word) <= 4 and not re.search(r"[\w\\]", word)]
        self._vocabularies = [each for each in (_ODD_TEXT, marks, words) if each]

    def mutate(self, source: str, relatives: Sequence[str]) -> str:
        """`relatives` are other values of the same parameter, which lend their parts."""
        root = sources.parse(source)
        part, depth = self._rng.choice(list(sources.parts(root)))
        donor = sources.parse(self._rng.choice(relatives))
        lent = [node for node, level in sources.parts(donor) if level == depth]
        # Only the cells of lists are alike; a tuple's or a call's places each have their own type.
        alike = all(isinstance(n, ast.List) for n, level in sources.parts(root) if level < depth)
        if depth and alike and lent and type(donor) is type(root) and self._rng.random() < 0.3:
            cell = self._rng.choice(lent)
            if isinstance(cell, ast.Constant) and isinstance(part, ast.Constant):
                return sources.replaced(root, part, cell)
        return sources.replaced(root, part, self._changed(part, depth, lent))

    def _changed(self, node: Any, depth: int, lent: list[ast.expr]) -> ast.expr:
        value = getattr(node, "value", None) if isinstance(node, ast.Constant) else None
        if isinstance(value, str):
            others = [n.value for n in lent if isinstance(n, ast.Constant)]
            donor = self._rng.choice([value, *(text for text in others if isinstance(text, str))])
            return ast.Constant(self._text(value, donor))
        if isinstance(value, bytes):
            text = value.decode("latin-1")
            return ast.Constant(self._text(text, text).encode("latin-1", "ignore"))
        if sources.is_number(node) and self._rng.random() < 0.6:
            return ast.Constant(self._number(value))
        if isinstance(node, ast.List) and node.elts:
            return self._list(node) if depth == 0 else node
        source = ast.unparse(node)
        return sources.parse(self._rng.choice(samples.edges(source) or [source]))

    def _number(self, value: Any) -> Any:
        changed = self._rng.choice(
            (value + 1, value - 1, -value, value * 10, value * 2, value // 2)
        )
        return changed if abs(changed) <= 10**30 else value

    def _list(self, node: ast.List) -> ast.expr:
        items, rng = list(node.elts), self._rng
        at = rng.randrange(len(items))
        if shrinking.is_table(node) and rng.random() < 0.3:
            return shrinking.without_column(node, rng.randrange(2))
        choices = (items[:at] + items[at + 1 :], [*items, items[at]], items[::-1], items[:at])
        return ast.List(rng.choice(choices)[:_MOST_ITEMS], ast.Load())

    def _text(self, text: str, donor: str) -> str:
        rng = self._rng
        tokens = re.findall(_TOKEN, text) if rng.random() < 0.85 else list(text)
        start = rng.randint(0, len(tokens))
        end = min(len(tokens), start + rng.choice((1, 1, 2, 4, 8)))
        word = rng.choice(rng.choice(self._vocabularies))
        borrowed = re.findall(_TOKEN, donor)[rng.randint(0, len(donor) // 3) :]
        before, chosen, after = tokens[:start], tokens[start:end], tokens[end:]
        edits = (
            [before, after],
            [before],
            [chosen, after],
            [before, [word], chosen, after],
            [before, [word], after],
            [before, [word], chosen, [word], after],
            [before, chosen, chosen, after],
            [before, borrowed[: rng.randint(1, 6)], chosen, after],
            [before, borrowed],
            [tokens, [word]],
        )
        return "".join(token for piece in rng.choice(edits) for token in piece)[:_LONGEST_TEXT]


def solutions(source: str, operation: str, left: Any, right: Any, *, whole: bool) -> Iterator[str]:
    """Variants of a value that might turn one comparison. `whole` rules out edits within text."""
    root = sources.parse(source)
    wanted = right if isinstance(right, tuple) else (right,)
    for part, _ in list(sources.parts(root)):
        if isinstance(part, ast.Constant) and operation != "match":
            for other in wanted:
                values = [*_turned(part.value, operation, left, other, whole)]
                values += _turned(part.value, f"~{operation}", other, left, whole)
                yield from (sources.replaced(root, part, ast.Constant(value)) for value in values)


def _turned(held: Any, operation: str, seen: Any, other: Any, whole: bool) -> Iterator[Any]:
    """What `held` could be instead, given that `seen` was compared with `other`."""
    if type(held) is bytes and isinstance(seen, str) and isinstance(other, str):
        texts = _turned(held.decode("latin-1"), operation, seen, other, whole)
        yield from (text.encode("latin-1", "ignore") for text in texts)
    elif type(held) is str and isinstance(seen, str) and isinstance(other, str):
        if held.strip().lower() == seen.lower():
            yield other
        if not whole and seen and seen.lower() in held.lower():
            yield re.sub(re.escape(seen), lambda _: other, held, count=1, flags=re.I)
            if operation in ("startswith", "endswith", "~in"):
                yield from (other + held, held + other)
    elif type(held) in (int, float) and type(other) in (int, float) and held == seen:
        steps = (0,) if operation.lstrip("~") in ("==", "!=", "in") else (0, 1, -1)
        yield from (type(held)(other + step) for step in steps if abs(other) <= 10**30)
