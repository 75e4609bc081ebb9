"""A verdict in words, for a person or an agent."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence

from vinv.messages.verdict import Gate, Line, Objection, Verdict
from vinv.verify.gates import counted

MAX_SHOWN = 8


def headline(verdict: Verdict) -> str:
    against = f" against {verdict.base[:10]}" if verdict.base else ""
    if not verdict.changed:
        return f"inconclusive: nothing has changed{against}."
    return f"{verdict.verdict}: {counted(len(verdict.changed), 'changed file')}{against}."


def gate_lines(gate: Gate) -> Iterator[str]:
    """What stands under a gate's name and outcome."""
    if not gate.objections:
        yield gate.detail
    for objection in gate.objections[:MAX_SHOWN]:
        yield from _objection_lines(objection)
    yield from _rest(gate.objections)
    yield from (f"accepted: {objection.detail}" for objection in gate.accepted)
    yield from (f"note: {note}" for note in gate.notes[:MAX_SHOWN])
    yield from _rest(gate.notes)


def unexecuted_line(lines: Sequence[Line]) -> str:
    by_file = itertools.groupby(lines[: 5 * MAX_SHOWN], key=lambda each: each.file)
    places = (f"{file}:{','.join(str(each.line) for each in found)}" for file, found in by_file)
    more = " and more" * (len(lines) > 5 * MAX_SHOWN)
    return f"Changed lines that never ran: {'; '.join(places)}{more}"


def describe(verdict: Verdict) -> str:
    """Only what stands in the way of `verified`."""
    lines = [headline(verdict)]
    wanted = "failed" if verdict.verdict == "rejected" else "not-run"
    for gate in (gate for gate in verdict.gates if gate.outcome == wanted and verdict.changed):
        lines.append(f"The {gate.name} gate {'failed' if gate.objections else 'says'}:")
        lines += (textwrap.indent(line, "  ") for line in gate_lines(gate))
    if verdict.unexecuted:
        lines.append(unexecuted_line(verdict.unexecuted))
    return "\n".join(lines)


def _objection_lines(objection: Objection) -> Iterator[str]:
    yield objection.detail
    place = f"{objection.file}:{objection.line}"
    if objection.line and place not in objection.detail:
        yield f"  at {place}"
    if objection.name:
        yield f"  name: {objection.name}"
    if objection.reproduce:
        yield textwrap.indent(objection.reproduce.rstrip(), "    ")


def _rest(items: Sequence[object]) -> Iterator[str]:
    if len(items) > MAX_SHOWN:
        yield f"and {len(items) - MAX_SHOWN} more"
