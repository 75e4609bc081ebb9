"""The functions that a change bears on, so that exploring can leave the others alone."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vinv.analysis.application import is_application
from vinv.tracer.probe._vinv_probe import compiled, layout
from vinv.verify.change import Change, Version
from vinv.verify.statements import Edits, Statement, header, last_name, statements_of
from vinv.workspace.files import project_files

MAX_ROUNDS = 4  # from a name to what mentions it, and on
MAX_MENTIONS = 40  # a name that more functions mention says nothing of who calls whom

Place = tuple[str, str]  # a file, and a function in it


@dataclass(frozen=True)
class Aim:
    everywhere: bool
    edited: frozenset[Place]
    near: frozenset[Place]  # those, and the functions that lead to them by name


def aim_of(change: Change, edits: Edits, candidate: Path) -> Aim:
    touched = (*edits.added, *edits.removed)
    edited = frozenset((each.file, each.function) for each in touched if each.function)
    # Such as `app.add_middleware(...)`, which no function has to mention.
    unnamed = [s for s in touched if not (s.function or s.owner or s.is_declaration)]
    if unnamed or any(file.is_data for file in change):
        return Aim(True, edited, edited)
    names = {name for each in touched for name in _names_bound(each)}
    return Aim(False, edited, edited | _mentioning(names, candidate))


def arms_of(places: frozenset[Place], root: Path) -> dict[int, Place]:
    """The probe's id for each line of these functions, in the copy that a world runs."""
    arms = {}
    for path in {file for file, _ in places}:
        version = Version(root / path)
        file_id = compiled.file_id(path, version.source)
        for each in statements_of(path, version.tree):
            if (path, each.function) in places and each.line >> layout.KIND_SHIFT == 0:
                arms[layout.make_id(file_id, layout.LINE, each.line)] = path, each.function
    return arms


def _names_bound(statement: Statement) -> Iterator[str]:
    if statement.function:
        yield statement.function.rpartition(".")[2]
    elif statement.owner:
        yield statement.owner
    elif isinstance(statement.node, ast.Import | ast.ImportFrom):
        yield from ((each.asname or each.name).partition(".")[0] for each in statement.node.names)


def _mentioning(names: set[str], root: Path) -> set[Place]:
    files = (str(file.relative_to(root)) for file in project_files(root))
    unread = {p: Version(root / p) for p in files if p.endswith(".py") and is_application(p)}
    mentions: dict[str, list[Statement]] = {}
    found: set[Place] = set()
    known = set(names)
    for _ in range(MAX_ROUNDS):
        for path in [p for p, each in unread.items() if any(name in each.text for name in names)]:
            _index(statements_of(path, unread.pop(path).tree), mentions)
        users = [each for name in names if _is_telling(mentions, name) for each in mentions[name]]
        found |= {(each.file, each.function) for each in users if each.function}
        names = {name for each in users for name in _names_bound(each)} - known
        known |= names
    return found


def _index(statements: Sequence[Statement], mentions: dict[str, list[Statement]]) -> None:
    for statement in statements:
        named = {last_name(node) for part in header(statement.node) for node in ast.walk(part)}
        # A class's settings bear on its own methods.
        for name in (named | {statement.owner if statement.function else ""}) - {""}:
            mentions.setdefault(name, []).append(statement)


def _is_telling(mentions: dict[str, list[Statement]], name: str) -> bool:
    return 0 < len({(s.file, s.function) for s in mentions.get(name, ())}) <= MAX_MENTIONS
