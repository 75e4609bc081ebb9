"""Follows as much of a task's Dockerfile as can be followed with no container and no network."""

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from vinv.deficits.running.box import Box
from vinv.deficits.running.trial import last_line
from vinv.deficits.tasks.dockerfile import Instruction, instructions
from vinv.messages.errors import VinvError
from vinv.services.discovery.shell import interpolate
from vinv.workspace.settings import read_text

_FETCHES = re.compile(
    r"\b(apt|apt-get|apk|dnf|yum|pip3?|pipx|uv|poetry|pdm|conda|mamba|npm|yarn|cargo|curl|wget)\b"
    r"|\bgit clone\b"
)
_NO_EFFECT = ("LABEL", "EXPOSE", "CMD", "MAINTAINER", "STOPSIGNAL", "VOLUME", "HEALTHCHECK")


def build(box: Box, context: Path, python: str) -> list[str]:
    """Returns what it could not reproduce. `python` says what stands in for the base image."""
    missed = []
    file = context / "Dockerfile"
    for step in instructions(read_text(file)) if file.is_file() else ():
        if why := _follow(box, step, context, python):
            shown = re.sub(r"\s+", " ", str(step))
            missed.append(f"`{shown[:60]}{'...' * (len(shown) > 60)}`: {why}")
    return missed


def enter(box: Box, folder: str) -> None:
    workdir = posixpath.normpath(posixpath.join(box.workdir, folder))
    if (ran := box.shell('mkdir -p "$1"', box.root + workdir)).code != 0:
        raise VinvError(
            f"The sandbox cannot work in {workdir}: {last_line(ran.text)}", "Use --runner harbor."
        )
    box.workdir = workdir


def lend(box: Box, files: Mapping[str, Path]) -> None:
    """Add to the repo those that it lacks. They stay out of the agent's diff."""
    tracked = box.run(["git", "ls-files", "--", *files]).text.splitlines()
    box.upload({name: file for name, file in files.items() if name not in tracked}, box.workdir)
    box.shell("printf '/%s\\n' \"$@\" >> .git/info/exclude", *files)


def _follow(box: Box, step: Instruction, context: Path, python: str) -> str | None:
    match step.verb:
        case "FROM":
            return f"this machine and {python} stood in"
        case "WORKDIR":
            try:
                enter(box, interpolate(step.rest, box.env))
            except VinvError:
                return "that folder is read-only here"
        case "ENV" | "ARG":
            return _set_variables(box, step)
        case "COPY" | "ADD":
            return _copy(box, step, context)
        case "RUN" if _FETCHES.search(step.rest):
            return "not run, since it installs or downloads"
        case "RUN":
            ran = box.run(step.words()[1]) if step.rest.startswith('["') else box.shell(step.rest)
            return f"failed: {last_line(ran.text)}" if ran.code != 0 else None
        case verb if verb not in _NO_EFFECT:
            return "ignored"
    return None


def _set_variables(box: Box, step: Instruction) -> str | None:
    words = step.words()[1]
    pairs = words if "=" in words[0] else [f"{words[0]}={' '.join(words[1:])}"]
    values = {n: interpolate(v, box.env) for n, _, v in (pair.partition("=") for pair in pairs)}
    kept = [name for name in ("PATH", "HOME") if values.pop(name, None) is not None]
    if "PYTHONPATH" in values:
        folders = values["PYTHONPATH"].split(os.pathsep)
        values["PYTHONPATH"] = os.pathsep.join(box.root * f.startswith("/") + f for f in folders)
    box.env |= values
    return f"the sandbox keeps its own {kept[0]}" if kept else None


def _copy(box: Box, step: Instruction, context: Path) -> str | None:
    if re.search(r"--from=|<<|://", step.rest):
        return "its source is not among the task's files"
    *patterns, target = step.words()[1]
    named = [posixpath.normpath(pattern).lstrip("/") for pattern in patterns]
    sources = [p for name in named for p in ([context] if name == "." else context.glob(name))]
    if not sources or not all(p.resolve().is_relative_to(context.resolve()) for p in sources):
        return "its source is not among the task's files"
    folder = posixpath.normpath(posixpath.join(box.workdir, target))
    if len(sources) == 1 and sources[0].is_file() and not target.endswith(("/", ".")):
        folder, name = posixpath.split(folder)
        files = {name: sources[0]}
    else:
        files = {p.name: p for s in sources for p in (s.iterdir() if s.is_dir() else [s])}
    try:
        box.upload(files, folder)
    except VinvError:
        return "its target is read-only here"
    return None
