"""What was observed, as the plain lines of a hover."""

from collections.abc import Iterator

from vinv.lsp.anchors import Anchor
from vinv.lsp.pointing import Pointed
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.finding_text import facts
from vinv.messages.runtime import Usage, ValueProfile, Values
from vinv.messages.text import count
from vinv.operations import runtime
from vinv.workspace.layout import Workspace

CALLS_SHOWN = 4
MISSED_SHOWN = 12


def of_finding(finding: Finding, anchor: Anchor) -> list[str]:
    lines = [f"{finding.kind} {finding.id}: {finding.summary}"]
    if anchor.stale:
        lines.append(f"Stale: {anchor.stale}. Save, then replay it.")
    for label, values in facts(finding, CALLS_SHOWN):
        lines += (f"{'' if row else label:<9}{value}" for row, value in enumerate(values))
    return lines


def of_symbol(workspace: Workspace, pointed: Pointed, *, is_unsaved: bool) -> list[str]:
    """Nothing, for a name that is none of the traced application's functions."""
    try:
        values = runtime.values_of(workspace, pointed.symbol)
        usage = runtime.coverage_of(workspace, pointed.symbol)
    except VinvError:
        return []
    if not _is_meant(pointed, values):
        return []
    if pointed.parameter:
        lines = list(_parameter(values, pointed.parameter))
    else:
        lines = list(_function(values, usage, is_current=not (is_unsaved or values.stale)))
    if not lines:
        return []
    if is_unsaved:
        lines.append("Stale: this file has edits that are not saved, and so never ran.")
    lines += values.notes
    if capture := values.capture:
        when = capture.started[:16].replace("T", " ")
        lines.append(f"From `{capture.command}` at {when} UTC.")
    return lines


def _is_meant(pointed: Pointed, values: Values) -> bool:
    """A query matches any end of a name, but the builtin `sum` is not the method `Cart.sum`."""
    file, _, name = pointed.symbol.rpartition(":")
    if not file:
        return True
    owner = values.symbol.replace(".<locals>", "").removesuffix(f".{name}")
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return values.file == file and f".{module}".endswith(f".{owner}")


def _function(values: Values, usage: Usage, *, is_current: bool) -> Iterator[str]:
    if not values.calls:
        yield f"{values.symbol}: no finished call was seen"
        return
    yield f"{values.symbol}: {count(values.calls, 'call')}"
    rows = [
        (
            "time",
            f"mean {_ms(usage.mean_ms)}, longest {_ms(usage.max_ms)}, all {_ms(usage.total_ms)}",
        )
    ]
    rows += [(each.name, text) for each in values.arguments for text in _profile(each)]
    rows += [("returns", text) for text in (_profile(values.returns) if values.returns else ())]
    rows += [("raises", f"{each.value} ({each.count:,})") for each in values.raises]
    ran = f"{usage.lines_run} of {usage.lines_total} ran"
    if usage.missed_lines and is_current:  # else the numbers are another version's
        more = " and more" * (len(usage.missed_lines) > MISSED_SHOWN)
        ran += f"; not {', '.join(map(str, usage.missed_lines[:MISSED_SHOWN]))}{more}"
    rows.append(("lines", ran))
    width, previous = max(len(label) for label, _ in rows), ""
    for label, text in rows:
        yield f"  {'' if label == previous else label:<{width}}  {text}"
        previous = label


def _parameter(values: Values, name: str) -> Iterator[str]:
    for profile in (each for each in values.arguments if each.name == name):
        yield f"{name}, as passed to {values.symbol} in {count(values.calls, 'call')}"
        yield from (f"  {text}" for text in _profile(profile))


def _profile(profile: ValueProfile) -> Iterator[str]:
    for kind in profile.types:
        yield f"{', '.join(filter(None, (kind.type, kind.range)))} ({kind.count:,})"
    if profile.omitted_types:
        yield f"and {count(profile.omitted_types, 'more type')}"
    # Not strings: the tracer keeps only their length, as "<str, 9 chars>".
    if common := [
        each.value for each in profile.common if each.count > 1 and each.value[:1] != "<"
    ]:
        yield f"often {', '.join(dict.fromkeys(common))}"


def _ms(milliseconds: float | None) -> str:
    value = milliseconds or 0.0
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"
