"""Findings as diagnostics."""

from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from vinv.lsp.anchors import LINE_CHANGED, Anchor
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding
from vinv.messages.text import printable

SOURCE = "vinv"


def diagnostic(
    finding: Finding, anchor: Anchor, lines: Sequence[str], root: Path, codec: PositionCodec
) -> types.Diagnostic:
    text = lines[anchor.row].rstrip()
    start, end = (codec.client_num_units(part) for part in (text[: -len(text.lstrip())], text))
    message = f"{finding.summary} (on {finding.unit})"
    if finding.repeats == "flaky":
        message = f"Flaky: {message}"
    if anchor.stale:
        message = f"Stale, {anchor.stale}: {message}"
    return types.Diagnostic(
        range=types.Range(types.Position(anchor.row, start), types.Position(anchor.row, end)),
        message=printable(message),
        severity=_severity(finding, anchor),
        code=finding.id,
        source=SOURCE,
        related_information=[_caller(frame, root) for frame in reversed(finding.frames[:-1])],
    )


def _severity(finding: Finding, anchor: Anchor) -> types.DiagnosticSeverity:
    if not finding.is_defect or anchor.stale == LINE_CHANGED:
        return types.DiagnosticSeverity.Information
    if anchor.stale or finding.repeats == "flaky":
        return types.DiagnosticSeverity.Warning
    return types.DiagnosticSeverity.Error


def _caller(frame: Frame, root: Path) -> types.DiagnosticRelatedInformation:
    place = types.Position(max(0, frame.line - 1), 0)
    values = ", ".join(f"{name}={value}" for name, value in frame.values.items())
    return types.DiagnosticRelatedInformation(
        types.Location((root / frame.file).as_uri(), types.Range(place, place)),
        printable(f"called from {frame.symbol}({values})"),
    )
