"""A search test whose labels are the packages' own: each docstring asks for its definition."""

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
    "tuning-web": ("falcon==4.4.0", "mako==1.4.3", "pyramid==2.1", "webob==1.8.11"),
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
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Question:
    text: str
    file: str
    symbol: str
    is_class: bool = False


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
            Question(
                first_sentence(ast.get_docstring(node) or ""),
                file,
                name,
                isinstance(node, ast.ClassDef),
            )
            for name, node in definitions(tree)
        ]
        (repo / file).parent.mkdir(parents=True, exist_ok=True)
        (repo / file).write_bytes(without_docstrings(path.read_bytes()))
    # A sentence that two functions or two classes share has no one right answer.
    times = Counter((q.text, q.is_class) for q in questions)
    unique = [q for q in questions if times[q.text, q.is_class] == 1]
    return [q for q in unique if len(q.text.split()) >= FEWEST_WORDS]


def first_sentence(docstring: str) -> str:
    paragraph = " ".join(re.split(r"\n\s*\n", docstring)[0].split())
    return re.split(r"(?<=[.!?])\s", paragraph)[0]


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield prefix + child.name, child
            yield from definitions(child, f"{prefix}{child.name}.")
        else:
            yield from definitions(child, prefix)


def without_docstrings(source: bytes) -> bytes:
    """Nothing is left to mark a documented function, unless its body would be empty."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Module | Definition) and ast.get_docstring(node):
            docstring, *rest = node.body
            first, last = docstring.lineno - 1, docstring.end_lineno or docstring.lineno
            before = lines[first][: docstring.col_offset]
            lines[first:last] = [b""] * (last - first)
            lines[first] = b"" if rest else before + b"...\n"
    return b"".join(lines)
