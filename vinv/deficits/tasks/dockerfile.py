"""Reads a Dockerfile, and writes a task's."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from vinv.deficits.tasks.scripts import WORKDIR
from vinv.messages.errors import VinvError

CONTEXT = "repo"  # in environment/: the base commit's files, for the user's own COPY lines


class Instruction(NamedTuple):
    verb: str
    rest: str

    def __str__(self) -> str:
        return f"{self.verb} {self.rest}"

    def words(self) -> tuple[list[str], list[str]]:
        """Its leading flags, and its arguments in either the JSON or the shell form."""
        flags = re.match(r"(--\S+\s+)*", self.rest)
        assert flags
        rest = self.rest[flags.end() :]
        try:
            words = json.loads(rest) if rest.startswith('["') else shlex.split(rest)
        except ValueError as error:
            raise VinvError(f"Cannot read `{self}`: {error}.", "Correct that line.") from error
        return flags[0].split(), [str(word) for word in words]


def instructions(text: str) -> list[Instruction]:
    text = re.sub(r"^\s*#.*\n?", "", text, flags=re.M)
    text = re.sub(r"\\[ \t]*\n\s*", " ", text)
    found = []
    # A here-document belongs to the line that opens it.
    line = r"""^[ \t]*(\w+)[ \t]+(.*?<<-?["']?(\w+)(?s:.*?)^\s*\3$|.+)"""
    for match in re.finditer(line, text, re.M):
        found.append(Instruction(match[1].upper(), match[2].strip()))
    return found


def default_image(version: str) -> str:
    return (
        f"FROM python:{version}-slim\n"
        "RUN apt-get update && apt-get install -y --no-install-recommends git"
        " && rm -rf /var/lib/apt/lists/*\n"
    )


def pinned_packages(requirements: Sequence[str]) -> str:
    """They are a whole environment, so there is nothing to resolve."""
    lines = ["RUN pip install --no-cache-dir --no-deps", *map(shlex.quote, requirements)]
    return " \\\n    ".join(lines) + "\n" if requirements else ""


def users_image(text: str) -> str:
    """Their Dockerfile, with what it copies taken from the base commit."""
    steps = instructions(text)
    if not any(step.verb == "FROM" for step in steps):
        raise VinvError("The file given as --dockerfile has no FROM line.", "Name a Dockerfile.")
    return "".join(f"{_from_context(step)}\n" for step in steps)


def _from_context(step: Instruction) -> Instruction:
    if step.verb not in ("COPY", "ADD") or re.search(r"--from=|<<|://", step.rest):
        return step
    flags, words = step.words()
    paths = [*(f"{CONTEXT}/{source.lstrip('/')}" for source in words[:-1]), *words[-1:]]
    return Instruction(step.verb, " ".join([*flags, json.dumps(paths)]))


def with_checkout(image: str, *, installable: bool) -> str:
    lines = [
        f"WORKDIR {WORKDIR}",
        "COPY base.pack checkout.sh ../vinv-base/",
        "RUN sh ../vinv-base/checkout.sh && rm -r ../vinv-base",
        *(["RUN pip install --no-cache-dir --no-deps -e ."] if installable else []),
        "RUN git ls-files --others --directory | sed 's|^|/|' >> .git/info/exclude",
        f"ENV PYTHONPATH={WORKDIR}/src:{WORKDIR}",
    ]
    return image + "".join(f"{line}\n" for line in lines)
