"""A search test whose labels are the packages' own: each docstring asks for its function."""

import ast
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

SETS = {
    "tuning": ("rich==15.0.0", "urllib3==2.8.1", "marshmallow==4.4.0"),
    "reported": (
        "click==8.5.1",
        "flask==3.1.3",
        "httpx==0.29.0",
        "jinja2==3.1.6",
        "requests==2.34.2",
        "werkzeug==3.1.9",
    ),
}
FEWEST_WORDS = 4
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Question:
    text: str
    file: str
    symbol: str


def lay_out(packages: tuple[str, ...], installed: Path, repo: Path) -> list[Question]:
    """Pool the packages in one repo, without docstrings."""
    if not installed.exists():
        install = (find_uv_bin(), "pip", "install", "-q", "--no-deps", "-p", sys.executable)
        subprocess.run([*install, "--target", installed, *packages], check=True)
    questions = []
    for path in sorted(installed.glob("*/**/*.py")):
        file = path.relative_to(installed).as_posix()
        tree = ast.parse(path.read_bytes())
        questions += [
            Question(first_sentence(ast.get_docstring(function) or ""), file, name)
            for name, function in functions(tree)
        ]
        (repo / file).parent.mkdir(parents=True, exist_ok=True)
        (repo / file).write_bytes(without_docstrings(path.read_bytes()))
    # A sentence that two functions share has no one right answer.
    times = Counter(question.text for question in questions)
    return [q for q in questions if times[q.text] == 1 and len(q.text.split()) >= FEWEST_WORDS]


def first_sentence(docstring: str) -> str:
    paragraph = " ".join(re.split(r"\n\s*\n", docstring)[0].split())
    return re.split(r"(?<=[.!?])\s", paragraph)[0]


def functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        if isinstance(child, Function | ast.ClassDef):
            yield from functions(child, f"{prefix}{child.name}.")
        else:
            yield from functions(child, prefix)


def without_docstrings(source: bytes) -> bytes:
    """Nothing is left to mark a documented function, unless its body would be empty."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Module | ast.ClassDef | Function) and ast.get_docstring(node):
            docstring, *rest = node.body
            first, last = docstring.lineno - 1, docstring.end_lineno or docstring.lineno
            before = lines[first][: docstring.col_offset]
            lines[first:last] = [b""] * (last - first)
            lines[first] = b"" if rest else before + b"...\n"
    return b"".join(lines)
