"""Which findings a maintainer would accept, as `labels.toml` has it."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from vinv.messages.finding import Finding


def read_labels() -> dict[str, bool]:
    written = tomllib.loads(Path(__file__).with_name("labels.toml").read_text())
    return {each["id"]: each["accept"] for each in written["finding"]}


def print_unlabelled(found: Iterable[tuple[str, Finding]]) -> int:
    """Runs are timed, so a rerun may find what has no label. That counts as wrong."""
    labels = read_labels()
    if entries := [_entry(release, each) for release, each in found if each.id not in labels]:
        print(tomlkit.dumps({"finding": entries}))
    return len(entries)


def _entry(release: str, finding: Finding) -> dict[str, str]:
    calls = finding.probe.calls if finding.probe else ()
    lines = (line for call in calls for line in call.source.splitlines())
    return {
        "id": finding.id,
        "release": release,
        "call": "; ".join(line for line in lines if not line.startswith("import ")),
        "result": f"{finding.summary} ({finding.file}:{finding.line})",
    }
