"""Reads, without running them, the calls that the repo's tests, docstrings and pages make."""

import ast
import builtins
import contextlib
import doctest
import inspect
import re
import sys
import textwrap
import time
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from . import calling, inventory, sources, usage
from .bindings import Bindings, rows_of

_MOST_EXAMPLES = 300  # for each callee
_MOST_WORDS = 3000
_LONGEST_WORD = 12
_LARGEST_FILE = 500_000
_MOST_READING_S = 8.0  # of CPU: the tests of a large project can take minutes
_EXPECTING = re.compile(r"(?i)raises|xfail|expectedFailure")
_FENCED = re.compile(r"^```py\w*\n(.*?)^```", re.M | re.S)


def mine(callees: list[str], tests: list[str], documents: list[str]) -> dict[str, Any]:
    """By callee, the arguments that it is given and the errors that are expected of it."""
    miner = _Miner(callees)
    for name in callees:
        with contextlib.suppress(Exception):
            value = inventory.resolve(name)
            home = sys.modules[value.__module__]
            miner.read_examples(inspect.getdoc(value) or "", Bindings(stars=[home.__name__]))
    tops = list(dict.fromkeys(name.partition(".")[0] for name in callees))
    for file in documents:
        miner.read_examples(_text(file), Bindings({top: top for top in tops}, tops))
    texts, deadline = list(map(_text, tests)), time.process_time() + _MOST_READING_S
    for text in sorted(texts, key=len):
        if time.process_time() < deadline:
            miner.read(text, Bindings())
    trees = list(_own_trees())
    return {
        "examples": miner.examples,
        "expected": miner.expected,
        "words": _words(trees),
        "used": sorted(usage.used(trees, callees)),
        "offered": sorted(usage.offered(callees, [*texts, *map(_text, documents)])),
    }


class _Miner:
    def __init__(self, callees: list[str]) -> None:
        self.examples: dict[str, list[sources.Arguments]] = defaultdict(list)
        self.expected: dict[str, list[str]] = defaultdict(list)
        self._names: dict[Any, str] = {}
        for name in callees:
            with contextlib.suppress(Exception):
                self._names[inventory.definition(inventory.resolve(name))] = name

    def read_examples(self, text: str, names: Bindings) -> None:
        for block in _FENCED.findall(text):
            self.read(textwrap.dedent(block), names)
        with contextlib.suppress(ValueError):
            for example in doctest.DocTestParser().get_examples(text):
                self.read(example.source, names, example.exc_msg)

    def read(self, source: str, names: Bindings, expecting: str | None = None) -> None:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            self._block(ast.parse(source).body, names, expecting)

    def _block(self, body: list[ast.stmt], names: Bindings, expecting: str | None) -> None:
        for statement in body:
            self._statement(statement, names, expecting)

    def _statement(self, node: ast.stmt, names: Bindings, expecting: str | None) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            expecting = _expectation([getattr(d, "func", d) for d in node.decorator_list])
            sets_up = node.name.lower().startswith("setup")
            for row in [names] if sets_up else rows_of(node, names):
                self._block(node.body, row, expecting)
        elif isinstance(node, ast.ClassDef):
            self._block(node.body, names.copy(), expecting)
        elif isinstance(node, ast.With | ast.AsyncWith):
            self._block(node.body, names, _expectation(node.items) or expecting)
        elif isinstance(node, ast.For):
            self._calls(node.iter, names, expecting)
            for row in names.iterating(node.target, node.iter):
                self._block(node.body, row, expecting)
        elif isinstance(node, ast.Try):
            caught = " ".join(ast.unparse(h.type) for h in node.handlers if h.type)
            self._block(node.body, names, caught or expecting)
        elif isinstance(node, ast.If):
            self._block([*node.body, *node.orelse], names, expecting)
        else:
            self._calls(node, names, expecting)
            names.learn(node)

    def _calls(self, statement: ast.AST, names: Bindings, expecting: str | None) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call):
                with contextlib.suppress(Exception):
                    self._call(node, names, expecting)
                if _EXPECTING.search(sources.dotted(node.func)) and len(node.args) > 1:
                    expecting = ast.unparse(node.args[0])
                    with contextlib.suppress(Exception):
                        self._call(ast.Call(node.args[1], [], []), names, expecting)

    def _call(self, node: ast.Call, names: Bindings, expecting: str | None) -> None:
        value, receiver = _callee(node.func, names)
        name = self._names[inventory.definition(value) or value]
        if expecting is not None:
            self.expected[name] += set(re.findall(r"\w+", expecting)) - set(self.expected[name])
        elif len(known := self.examples[name]) < _MOST_EXAMPLES:
            arguments = {**receiver, **_arguments(node, names, value, skip=len(receiver))}
            if arguments not in known:
                known.append(arguments)


def _expectation(nodes: list[Any]) -> str | None:
    return next((text for text in map(ast.unparse, nodes) if _EXPECTING.search(text)), None)


def _callee(func: ast.expr, names: Bindings) -> tuple[Any, sources.Arguments]:
    """Raises if it cannot be told."""
    known: Any = sources.parse(names.source(func) or "")
    if name := sources.dotted(known):
        return inventory.resolve(name), {}
    owner = inventory.resolve(sources.dotted(known.value.func))
    bound = inspect.isfunction(inspect.getattr_static(owner, known.attr))
    return getattr(owner, known.attr), {sources.RECEIVER: ast.unparse(known.value)} if bound else {}


def _arguments(node: ast.Call, names: Bindings, value: Any, skip: int) -> sources.Arguments:
    """Those that can be told. The others are left out."""
    declared = list(inspect.signature(value).parameters.values())[skip:]
    places = [p.name for p in declared if p.kind <= p.POSITIONAL_OR_KEYWORD]
    given: list[str | None] = []
    for argument in node.args:
        starred = isinstance(argument, ast.Starred)
        given += names.elements(argument.value) if starred else [names.source(argument)]  # type: ignore[attr-defined]
    found = dict(zip(places, given, strict=False))
    if (rest := given[len(places) :]) and None not in rest:
        found[sources.REST] = f"[{', '.join(map(str, rest))}]"
    for keyword in node.keywords:
        one = {keyword.arg: names.source(keyword.value)} if keyword.arg else None
        found |= one or names.entries(keyword.value)
    return {name: source for name, source in found.items() if source is not None}


def _own_trees() -> Iterator[ast.Module]:
    for module in list(sys.modules.values()):
        if file := calling.own_file(str(vars(module).get("__file__") if module else "")):
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                yield ast.parse(_text(file))


def _words(trees: list[ast.Module]) -> list[str]:
    """The short strings in the project's own code, which are what its parsers look for."""
    words: dict[str, None] = {}
    for tree in trees:
        with contextlib.suppress(RecursionError):
            words |= dict.fromkeys(_short_strings(tree))
    return [word for word in words if not hasattr(builtins, word)][:_MOST_WORDS]


def _short_strings(node: ast.AST) -> Iterator[str]:
    labels = [*getattr(node, "targets", ()), getattr(node, "target", None)]
    labels.append(getattr(node, "left", None))
    if any(map(calling.probe("nodes").is_secret, labels)):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        if 0 < len(node.value) <= _LONGEST_WORD and calling.printable(node.value) == node.value:
            yield node.value
    elif not isinstance(node, ast.Raise):
        for child in ast.iter_child_nodes(node):
            yield from _short_strings(child)


def _text(file: str) -> str:
    unreadable = contextlib.suppress(OSError, SyntaxError, UnicodeError)
    with unreadable, tokenize.open(calling.ROOT + file) as stream:
        return stream.read(_LARGEST_FILE)
    return ""
