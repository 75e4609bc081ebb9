"""Read and write `.env` files."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from vinv.messages.errors import VinvError
from vinv.services.discovery.repo import Repo, upward
from vinv.workspace.settings import read_text

# Later names win.
OWN_NAMES = (".flaskenv", ".env.dev", ".env.development", ".env", ".env.local")
EXAMPLE_NAMES = tuple(
    form.format(kind)
    for kind in ("dist", "template", "sample", "example")
    for form in ("{}.env", "env.{}", ".env-{}", ".env_{}", ".env.{}")
)
MAX_VALUE_CHARACTERS = 100_000  # Linux allows 128 KiB


def find_env_files(repo: Repo, folders: list[Path], names: tuple[str, ...]) -> list[Path]:
    """Those in or above any of `folders`, in the order of rising precedence."""
    places = {above for folder in folders for above in upward(folder)}
    ordered = sorted(places, key=lambda place: (len(place.parts), place))
    return [place / name for place in ordered for name in names if repo.has_file(place / name)]


def read_env_file(file: Path, known: Mapping[str, str], *, strict: bool = True) -> dict[str, str]:
    """`${NAME}` means an earlier line, else `known`, else vinv's own environment.

    An example is not `strict`: it may hold prose, and lines that are not settings are passed over.
    """
    values: dict[str, str] = {}
    scope = ChainMap(values, dict(known), {"PWD": str(file.parent)}, dict(os.environ))
    for binding in parse_stream(io.StringIO(read_text(file))):
        text = binding.original.string
        line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if binding.error or (binding.key and not re.fullmatch(r"[\w.-]+", binding.key, re.A)):
            if strict:
                raise VinvError(
                    f"{file}, line {line}, is not a setting.",
                    "Write it as NAME=value with its quotes closed, or start it with #.",
                )
        elif binding.key and binding.value is not None:
            value = "".join(atom.resolve(scope) for atom in parse_variables(binding.value))
            if len(value) > MAX_VALUE_CHARACTERS:
                raise VinvError(
                    f"{file}, line {line}: the value has over {MAX_VALUE_CHARACTERS} characters.",
                    "No process can be given it. Keep it in a file of its own.",
                )
            values[binding.key] = value
    return values


def render_env_file(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())


def _quoted(value: str) -> str:
    """Bare where possible, because readers of these files disagree about quotes."""
    if not re.search(r"""[\s#'"\\]""", value):
        return value
    if not re.search(r"['\\\r\n]", value):
        return f"'{value}'"
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return f'"{value.translate(str.maketrans(escapes))}"'
