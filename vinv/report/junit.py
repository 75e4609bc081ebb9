"""JUnit XML: a suite for each service, with a test for each endpoint and for each defect."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vinv.messages.finding import Finding
from vinv.messages.probe import CODE
from vinv.messages.text import printable
from vinv.report.export import Export, call_of, excerpt_of, request_of

_NOT_IN_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}
_TALLIES = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_OF_NO_SERVICE = "vinv"


class _Test(NamedTuple):
    suite: str
    name: str
    outcome: Literal["passed", "failure", "error", "skipped"]
    message: str = ""
    detail: str = ""
    file: str = ""
    seconds: float = 0.0


def junit(export: Export) -> str:
    tests = [*_defects(export), *_endpoints(export), *_functions(export), *_unchecked(export)]
    suites: defaultdict[str, list[_Test]] = defaultdict(list)
    for test in tests:
        suites[test.suite].append(test)
    root = Element("testsuites", _tally(tests), name="vinv", time=f"{export.report.seconds:.3f}")
    for name, members in suites.items():
        suite = SubElement(root, "testsuite", _tally(members), name=_text(name))
        for test in members:
            _add(suite, test)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _defects(export: Export) -> Iterator[_Test]:
    """One that the base has too is skipped, so that it is seen and fails nothing."""
    for finding in export.defects:
        novelty = export.novelty(finding)
        standing = novelty.standing if novelty else "new"
        yield _Test(
            finding.service or _OF_NO_SERVICE,
            f"{finding.unit} [{finding.kind} {finding.id}]",
            "failure" if standing == "new" else "skipped" if standing == "existing" else "error",
            f"{finding.summary} ({novelty.detail})" if novelty else finding.summary,
            _evidence(export, finding),
            export.folder + finding.file if finding.file else "",
        )


def _endpoints(export: Export) -> Iterator[_Test]:
    broken = {(finding.service, finding.unit) for finding in export.defects}
    for unit in export.report.units:
        if (unit.service, unit.id) not in broken:
            yield _Test(
                unit.service or _OF_NO_SERVICE,
                unit.id,
                "passed" if unit.succeeded else "skipped",
                f"It never succeeded: {unit.reason}",
                seconds=(unit.median_ms or 0) / 1000,
            )


def _functions(export: Export) -> Iterator[_Test]:
    broken = {finding.unit for finding in export.defects}
    for function in export.report.campaign.functions if export.report.campaign else ():
        if function.id not in broken:
            reason = f"No call returned: {function.reason}"
            yield _Test(CODE, function.id, "passed" if function.succeeded else "skipped", reason)


def _unchecked(export: Export) -> Iterator[_Test]:
    for number, reason in enumerate(export.unchecked, 1):
        yield _Test(_OF_NO_SERVICE, f"could not check ({number})", "error", reason)


def _evidence(export: Export, finding: Finding) -> str:
    calls = (f"{call_of(f.symbol, f.values)} at {f.file}:{f.line}" for f in finding.frames)
    heading = f"{export.place(finding)}\n{request_of(finding)}".strip()
    return "\n\n".join(
        filter(None, (heading, excerpt_of(finding), "\n".join(calls), finding.reproduce))
    )


def _tally(tests: list[_Test]) -> dict[str, str]:
    outcomes = [test.outcome for test in tests]
    counts = {name: sum(each == tag for each in outcomes) for name, tag in _TALLIES.items()}
    return {name: str(number) for name, number in {"tests": len(tests), **counts}.items()}


def _add(suite: Element, test: _Test) -> None:
    named = {"classname": _text(test.suite), "name": _text(test.name)}
    located = {"file": _text(test.file)} if test.file else {}
    case = SubElement(suite, "testcase", named | located, time=f"{test.seconds:.3f}")
    if test.outcome != "passed":
        SubElement(case, test.outcome, message=_text(test.message)).text = _text(test.detail)


def _text(text: str) -> str:
    return printable(text).translate(_NOT_IN_XML)
