"""The functions behind the lines that were measured, and findings about them."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vinv.messages.advice import Advice
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding, finding_id
from vinv.tracer.probe._vinv_probe.paths import module_name
from vinv.waste.gauge import Line
from vinv.workspace.source import Source

Definition = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, eq=False)
class Function:
    file: str
    symbol: str
    node: Definition
    module: ast.Module

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def line(self) -> Line:
        return self.file, self.node.lineno

    def calls(self) -> Iterator[tuple[str, ast.Call]]:
        """Each call in its body, by dotted name, with the module's import aliases undone."""
        aliases = imported_names(self.module) | imported_names(self.node)
        for node in (node for statement in self.node.body for node in ast.walk(statement)):
            if isinstance(node, ast.Call):
                first, dot, rest = dotted(node.func).partition(".")
                yield aliases.get(first, first) + dot + rest, node


class Code:
    """`modules` names the files by how they were imported, where that is known."""

    def __init__(self, root: Path, modules: Mapping[str, str]) -> None:
        self._root, self._modules = root, modules
        self._source = Source(str(root))
        self._functions: dict[str, list[Function]] = {}

    def function_at(self, place: Line) -> Function | None:
        """A lambda or a comprehension belongs to the function around it."""
        file, line = place
        if file not in self._functions:
            self._functions[file] = self._read(file)
        around = [f for f in self._functions[file] if f.node.lineno <= line <= _last_line(f)]
        return around[-1] if around else None

    def text(self, place: Line) -> str:
        return "".join(self._source.lines(place[0])[place[1] - 1 : place[1]]).strip()

    def is_sleep(self, place: Line) -> bool:
        return re.search(r"\bsleep\(", self.text(place)) is not None

    def finding(
        self,
        kind: str,
        unit: str,
        chain: Sequence[Line],
        summary: str,
        advice: Advice,
        subject: str = "",
    ) -> Finding:
        """`chain` ends at the line to blame. `subject` tells apart findings in one function."""
        frames: list[Frame] = []
        for place in chain:
            function = self.function_at(place)
            if function and frames and frames[-1].symbol == function.symbol:
                frames.pop()
            frames += [Frame(*place, function.symbol)] if function else []
        if not frames:
            return Finding(finding_id(kind, unit, subject), kind, unit, summary, advice=advice)
        last = frames[-1]
        return Finding(
            finding_id(kind, last.file, last.symbol, subject),
            kind,
            unit,
            summary,
            file=last.file,
            line=last.line,
            symbol=last.symbol,
            frames=tuple(frames),
            excerpt=self._source.excerpt(last.file, last.line),
            advice=advice,
        )

    def _read(self, file: str) -> list[Function]:
        with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse((self._root / file).read_bytes())
            prefix = self._modules.get(file) or module_name(file)
            return [Function(file, name, node, module) for name, node in _defined(module, prefix)]
        return []


def dotted(node: ast.expr) -> str:
    """Such as "a.b.c" for `a.b().c`; a part that has no name is left empty."""
    match node:
        case ast.Name():
            return node.id
        case ast.Attribute():
            return f"{dotted(node.value)}.{node.attr}"
        case ast.Subscript():
            return dotted(node.value)
        case ast.Call():
            return dotted(node.func)
    return ""


def imported_names(scope: ast.Module | Definition) -> dict[str, str]:
    names: dict[str, str] = {}
    for node in scope.body:
        if isinstance(node, ast.Import):
            names |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            names |= {a.asname or a.name: f"{node.module or ''}.{a.name}" for a in node.names}
    return names


def _last_line(function: Function) -> int:
    return function.node.end_lineno or function.node.lineno


def _defined(node: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    """Outer functions before those inside them."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield f"{prefix}.{child.name}", child
            yield from _defined(child, f"{prefix}.{child.name}.<locals>")
        elif isinstance(child, ast.ClassDef):
            yield from _defined(child, f"{prefix}.{child.name}")
        elif not isinstance(child, ast.expr):
            yield from _defined(child, prefix)
