import re
import shlex
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jsonschema import ValidationError
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from msgspec.structs import replace
from typer.main import get_command

from tests.report import samples
from tests.report.formats import valid_sarif
from vinv.cli.main import app
from vinv.messages.advice import ADVICE_KINDS
from vinv.messages.novelty import AgainstBase, Novelty
from vinv.messages.report import Report
from vinv.messages.service import ServiceReport
from vinv.report.export import Export
from vinv.report.junit import junit
from vinv.report.kinds import KINDS
from vinv.report.markdown import markdown
from vinv.report.sarif import sarif

PIECES = ["<img src=x>", "]]>", "\x1b[31m", "\0", "\uffff", "`", "```", "|", "\\", "\n", "\r", " "]
PIECES += ["[a](http://b)", "@name", "&amp;", "# ", "</details>", "é"]
hostile = st.lists(st.sampled_from(PIECES), max_size=6).map(
    lambda parts: "Z" + "".join(parts) + "Z"
)
few = settings(max_examples=25)


def against(report, **standings):
    defects = {id: Novelty(standing, "Why.") for id, standing in standings.items()}
    return Export(report, AgainstBase("main", "0" * 40, defects))


def whole(text="plain"):
    report = samples.report(text)
    return replace(report, services=report.services[:1], unchecked=())


@few
@given(hostile)
def test_sarif_is_valid_whatever_the_app_says(text):
    written = sarif(against(samples.report(text), aaaaa1="new", aaaaa2="existing"))
    run = valid_sarif(written)
    assert "\\u001b" not in written and '""' not in written
    assert [result["level"] for result in run["results"]] == ["error", "warning", "note"]
    rules = run["tool"]["driver"]["rules"]
    assert all(rules[each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])


def test_the_schema_can_refuse():
    with pytest.raises(ValidationError):
        valid_sarif(sarif(Export(whole())).replace('"error"', '"fatal"'))


def test_sarif_locates_each_result_from_gits_root():
    run = valid_sarif(sarif(Export(whole("my app"), folder="api/", anchor="manage.py")))
    places = [result["locations"][0]["physicalLocation"] for result in run["results"][:2]]
    assert [(p["artifactLocation"]["uri"], p["region"]["startLine"]) for p in places] == [
        ("api/my%20app.py", 2),
        ("api/manage.py", 1),
    ]


def test_a_service_that_did_not_start_is_a_pass_in_no_format():
    export = Export(Report(services=(ServiceReport("api", "failed", "No module named x"),)))
    (invocation,) = valid_sarif(sarif(export))["invocations"]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (False, 2)
    assert JUnitXml.fromstring(junit(export).encode()).errors == 1
    assert "could not check" in markdown(export) and "No module named x" in markdown(export)


@few
@given(hostile)
def test_junit_parses_and_names_each_test_once(text):
    suites = JUnitXml.fromstring(junit(Export(samples.report(text))).encode())
    cases = [case for suite in suites for case in suite]
    outcomes = [type(case.result[0]).__name__ if case.result else "Passed" for case in cases]
    assert outcomes == ["Failure"] * 2 + ["Passed", "Skipped"] * 2 + ["Error"] * 2
    assert (suites.tests, suites.failures, suites.skipped, suites.errors) == (8, 2, 2, 2)
    assert len({(case.classname, case.name) for case in cases}) == len(cases)


@few
@given(hostile)
@example("Z\\|`<img src=x>Z")
def test_markdown_keeps_an_apps_text_inside_code(text):
    written = markdown(against(samples.report(text), aaaaa1="new", aaaaa2="existing"))
    page = MarkdownIt().enable("table").render(written)
    assert "Z" in page and "\x1b" not in page
    assert "Z" not in re.sub(r"(?s)<code.*?</code>", "", page)


def test_markdown_fits_a_comment_and_says_what_it_left_out():
    findings = tuple(samples.finding(f"{n:06}", "x" * 2000) for n in range(500))
    written = markdown(Export(Report(findings=findings)))
    assert len(written) < 65_536
    assert "found 500 defects" in written and "475 more are not listed" in written


@pytest.mark.parametrize(
    ("standings", "unchecked", "verdict"),
    [
        (("existing", "existing"), (), "fine"),
        (("existing", "new"), (), "problems-found"),
        (("unknown", "new"), (), "problems-found"),
        (("existing", "unknown"), (), "could-not-check"),
        (("existing", "existing"), ("The budget ran out.",), "could-not-check"),
    ],
)
def test_only_new_defects_are_problems(standings, unchecked, verdict):
    report = replace(whole(), unchecked=unchecked)
    export = against(report, aaaaa1=standings[0], aaaaa2=standings[1])
    assert export.verdict == verdict
    assert JUnitXml.fromstring(junit(export).encode()).failures == standings.count("new")


def test_every_kind_of_advice_is_explained():
    assert set(ADVICE_KINDS) <= set(KINDS)


def test_the_documented_workflow_uses_options_that_exist():
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text()
    workflow = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    scripts = "\n".join(step.get("run", "") for step in workflow["jobs"]["vinv"]["steps"])
    lines = re.findall(r"(?m)^vinv (.*?)(?: \|\|.*)?$", scripts.replace("\\\n", ""))
    assert len(lines) == 3
    for name, *arguments in map(shlex.split, lines):
        get_command(app).commands[name].make_context(name, arguments)
