"""SARIF 2.1.0, as GitHub's code scanning reads it."""

import json
import re
from urllib.parse import quote

from vinv import __version__
from vinv.messages.advice import ADVICE_KINDS
from vinv.messages.finding import Finding
from vinv.messages.report import EXIT_CODES
from vinv.messages.text import printable
from vinv.report.export import Export, call_of, request_of
from vinv.report.kinds import KINDS

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
MAX_RESULTS = 25_000  # GitHub refuses more
_BASELINE_STATES = {"new": "new", "existing": "unchanged"}

Node = dict[str, object]


def sarif(export: Export) -> str:
    """Only open findings: code scanning closes an alert when its result is absent."""
    findings = [*export.defects, *export.advice][:MAX_RESULTS]
    kinds = sorted({finding.kind for finding in findings})
    invocation = {
        "executionSuccessful": export.verdict != "could-not-check",
        "exitCode": EXIT_CODES[export.verdict],
        "toolExecutionNotifications": [
            {"level": "warning", "message": _message(text)} for text in export.unchecked
        ],
    }
    run = {
        "tool": {"driver": {"name": "vinv", "version": __version__, "rules": [*map(_rule, kinds)]}},
        "invocations": [invocation],
        "results": [_result(export, each, kinds.index(each.kind)) for each in findings],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(kind: str) -> Node:
    meaning = KINDS.get(kind, kind)
    return {
        "id": kind,
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": meaning},
        "help": {
            "text": "Run `vinv run --once`, then `vinv findings ID` for the steps to repeat it."
        },
        "defaultConfiguration": {"level": "note" if kind in ADVICE_KINDS else "error"},
    }


def _result(export: Export, finding: Finding, rule: int) -> Node:
    novelty = export.novelty(finding)
    standing = novelty.standing if novelty else ""
    said = [finding.summary, f"On {request_of(finding)}. Its id is {finding.id}."]
    said += [] if finding.file else ["vinv saw no line of the repo's own code on its way."]
    said += [novelty.detail] if novelty else []
    level = "warning" if standing in ("existing", "unknown") else "error"
    result: Node = {
        "ruleId": finding.kind,
        "ruleIndex": rule,
        "level": level if finding.is_defect else "note",
        "message": _message("\n".join(said)),
        "locations": [
            _location(export, finding.file, finding.line, finding.symbol or finding.unit)
        ],
        # Unlike a hash of the line, it keeps two faults on one line apart.
        "partialFingerprints": {"primaryLocationLineHash": f"{finding.id}:1"},
        "properties": {
            "id": finding.id,
            "unit": printable(finding.unit),
            "repeats": finding.repeats,
            **({"reproduce": printable(finding.reproduce)} if finding.reproduce else {}),
        },
    }
    if standing in _BASELINE_STATES:
        result["baselineState"] = _BASELINE_STATES[standing]
    if finding.frames:
        result["codeFlows"] = [{"threadFlows": [{"locations": _calls(export, finding)}]}]
    return result


def _calls(export: Export, finding: Finding) -> list[Node]:
    return [
        {
            "location": _location(export, frame.file, frame.line, frame.symbol)
            | {"message": _message(call_of(frame.symbol, frame.values))}
        }
        for frame in finding.frames
    ]


def _location(export: Export, file: str | None, line: int | None, name: str) -> Node:
    uri = quote(export.folder + (file or export.anchor), errors="surrogateescape")
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}},
        "logicalLocations": [{"fullyQualifiedName": printable(name)}],
    }


def _message(text: str) -> Node:
    """In SARIF's plain text, `[x](y)` is a link and `{0}` is a placeholder."""
    text = re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", printable(text))
    return {"text": re.sub(r"\{(\d+)\}", r"{{\1}}", text)}
