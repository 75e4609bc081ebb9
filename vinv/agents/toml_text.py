"""Change one key of a TOML document and keep its comments. Bad TOML raises ValueError."""

import difflib
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit


def parse(text: str) -> object:
    return tomllib.loads(text)


def put(text: str, path: Sequence[str], value: object) -> str:
    if isinstance(value, dict):
        # tomlkit would put a new table between its siblings and the comment of the next table.
        table = f"[{'.'.join(path)}]\n{tomlkit.dumps(value)}"
        appended = text.removesuffix("\n") + f"\n\n{table}" if text else table
        with suppress(tomllib.TOMLDecodeError):  # its parent is an inline table
            tomllib.loads(appended)
            return appended
    document = tomlkit.parse(text)
    _parent(document, path)[path[-1]] = value
    return tomlkit.dumps(document)


def delete(text: str, path: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    del _parent(document, path)[path[-1]]
    # tomlkit takes the comments above the next table with the one that it deletes.
    changes = difflib.ndiff(text.splitlines(True), tomlkit.dumps(document).splitlines(True))
    kept = "".join(
        line[2:]
        for line in changes
        if line[0] in " +" or (line[0] == "-" and line[2:].lstrip().startswith("#"))
    )
    return kept[:-1] if kept.endswith("\n\n") and not text.endswith("\n\n") else kept


def _parent(document: Any, path: Sequence[str]) -> Any:
    for key in path[:-1]:
        document = document[key]
    return document
