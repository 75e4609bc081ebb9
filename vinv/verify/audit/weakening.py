"""Tests that were deleted, skipped or made to check less."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from vinv.messages.verdict import Objection
from vinv.verify.audit.marks import Mark, new_marks
from vinv.verify.change import Change, ChangedFile
from vinv.verify.statements import Function, last_name, scoped

_SKIPS = frozenset(
    {"skip", "skipif", "skipIf", "skipUnless", "skipTest", "SkipTest", "importorskip"}
    | {"xfail", "expectedFailure"}
)
_OVERRULING = frozenset(
    {"pytest_runtest_makereport", "pytest_pyfunc_call", "pytest_runtest_call", "load_tests"}
    | {"pytest_ignore_collect", "collect_ignore", "collect_ignore_glob", "__test__"}
    | {"pytest_sessionfinish", "pytest_runtestloop", "pytest_runtest_protocol"}
)
_LOOSE_METHODS = ("assertIn", "assertNot", "assertIsNot", "assertGreater", "assertLess")
_EXACT, _LOOSE = 2, 1  # what a check is worth


@dataclass(frozen=True)
class Test:
    file: str
    path: tuple[str, ...]  # its classes and its name
    node: Function
    helpers: dict[str, Function]  # the functions that it may call, by name
    outer: tuple[ast.AST, ...]  # what marks it from outside: its classes' decorators, its module

    @property
    def name(self) -> str:
        return "::".join((self.file, *self.path))

    @cached_property
    def checks(self) -> list[tuple[str, int]]:
        """Each check that can fail it, as its form and worth."""
        return list(_checks(self.node.body, self.helpers, {self.node.name}))

    @property
    def strength(self) -> int:
        return sum(worth for _, worth in self.checks) * self._runs

    @property
    def skips(self) -> int:
        nodes = (node for part in (self.node, *self.outer) for node in ast.walk(part))
        return sum(not isinstance(n, ast.Call) and last_name(n) in _SKIPS for n in nodes)

    @property
    def _runs(self) -> int:
        runs = 1
        for decorator in self.node.decorator_list:
            match decorator:
                case ast.Call(args=[_, ast.List(rows) | ast.Tuple(rows), *_]):
                    runs *= len(rows) if last_name(decorator) == "parametrize" else 1
        return runs


def weakened_tests(change: Change) -> Iterator[Objection]:
    files = [file for file in change if file.is_python and file.is_test]
    old = {test.name: test for test in _tests(files, after=False)}
    new = {test.name: test for test in _tests(files, after=True)}
    for name, test in old.items():
        grown = [t for t in new.values() if t.name not in old or t.strength > old[t.name].strength]
        if problem := _loss(test, new.get(name), grown):
            line = new[name].node.lineno if name in new else None
            yield Objection(f"test:{name}", f"{name} {problem}.", test.file, line)
    yield from new_marks(files, _overruling, "test")


def _loss(old: Test, new: Test | None, grown: Sequence[Test]) -> str:
    """A test may be renamed, moved, split or merged, as long as its checks live on."""
    heirs = [test for test in grown if test is not new and test.skips <= old.skips]
    if new is not None:
        if new.skips > old.skips:
            return "is now skipped, or expected to fail"
        if new.strength >= old.strength:
            return ""
        heirs.append(new)
    forms = {form for test in heirs for form, _ in test.checks}
    kin = [test for test in heirs if _is_kin(old, test)]
    inherited = all(form in forms for form, _ in old.checks) or any(t is not new for t in kin)
    if inherited and sum(test.strength for test in kin) >= old.strength and kin:
        return ""
    return "was deleted" if new is None else "checks less than it did"


def _is_kin(old: Test, new: Test) -> bool:
    """The same name or a longer form of it, or most of the same values."""
    before, after = _values(old.node), _values(new.node)
    if f"{new.path[-1]}_".startswith(f"{old.path[-1]}_") or (after and after <= before):
        return True
    return len(before & after) >= 0.8 * len(before)


def _values(function: Function) -> set[str]:
    docstring = ast.get_docstring(function, clean=False)
    constants = (node.value for node in ast.walk(function) if isinstance(node, ast.Constant))
    return {repr(value) for value in constants if value != docstring}


def _tests(files: Sequence[ChangedFile], *, after: bool) -> Iterator[Test]:
    trees = {file.path: (file.after if after else file.before).tree for file in files}
    helpers = {
        node.name: node
        for tree in trees.values()
        for node in ast.walk(tree)
        if isinstance(node, Function)
    }

    def within(
        file: str, body: list[ast.stmt], path: tuple[str, ...], outer: tuple[ast.AST, ...]
    ) -> Iterator[Test]:
        outer += tuple(node for node in body if _may_skip_its_neighbours(node))
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from within(
                    file, node.body, (*path, node.name), (*outer, *node.decorator_list)
                )
            elif isinstance(node, Function) and _is_a_test(node):
                yield Test(file, (*path, node.name), node, helpers, outer)

    for file, tree in trees.items():
        yield from within(file, tree.body, (), ())


def _is_a_test(function: Function) -> bool:
    is_fixture = "fixture" in map(last_name, function.decorator_list)
    return function.name.startswith("test") and not is_fixture


def _may_skip_its_neighbours(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        return last_name(node.targets[0]) == "pytestmark"
    if isinstance(node, Function):
        return node.name.lower().startswith("setup")
    return isinstance(node, ast.Expr | ast.If)


def _checks(
    body: Sequence[ast.stmt], helpers: dict[str, Function], entered: set[str]
) -> Iterator[tuple[str, int]]:
    """Leaves out what cannot be reached, and what would be caught."""
    for node in body:
        match node:
            case ast.Return():
                return
            case ast.Assert(test):
                yield ast.dump(test), _worth(test)
            case ast.Try(handlers=[_, *_]) if _catches_failures(node):
                continue
            case ast.If(ast.Constant(value)):
                yield from _checks(node.body if value else node.orelse, helpers, entered)
            case ast.With(items) if any(last_name(i.context_expr) == "suppress" for i in items):
                continue
            case _ if not isinstance(node, Function):
                yield from _checking_calls(node, helpers, entered)
                for block in ("body", "orelse", "finalbody"):
                    yield from _checks(getattr(node, block, ()), helpers, entered)


def _checking_calls(
    node: ast.stmt, helpers: dict[str, Function], entered: set[str]
) -> Iterator[tuple[str, int]]:
    parts = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt))
    for call in (n for part in parts for n in ast.walk(part) if isinstance(n, ast.Call)):
        name = last_name(call)
        if name in helpers and name not in entered:
            yield from _checks(helpers[name].body, helpers, entered | {name})
        elif name == "assertTrue" and call.args:
            yield ast.dump(call.args[0]), _worth(call.args[0])
        elif name.startswith("assert") or name in ("raises", "warns"):
            is_loose = name.startswith(_LOOSE_METHODS) or "Exception" in map(last_name, call.args)
            is_vain = len(call.args) == 2 and len({*map(ast.dump, call.args)}) == 1
            yield ast.dump(call), 0 if is_vain else _LOOSE if is_loose else _EXACT


def _catches_failures(node: ast.Try) -> bool:
    broad = {"AssertionError", "Exception", "BaseException"}
    return any(
        handler.type is None or not broad.isdisjoint(map(last_name, ast.walk(handler.type)))
        for handler in node.handlers
    )


def _worth(test: ast.expr) -> int:
    match test:
        case ast.Constant():
            return 0
        case ast.BoolOp(ast.And(), values):
            return sum(map(_worth, values))
        case ast.BoolOp(ast.Or(), values):
            return min(_LOOSE, *map(_worth, values))
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return 0 if ast.dump(left) == ast.dump(right) else _EXACT
    return _LOOSE


def _overruling(tree: ast.Module) -> Iterator[Mark]:
    for scope, node in scoped(tree):
        name = node.name if isinstance(node, Function) else last_name(node)
        if name in _OVERRULING and not isinstance(node, ast.Call):
            yield Mark(f"uses `{name}`, which can overrule the tests", scope, node)
