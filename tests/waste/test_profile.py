import re

import pytest

from benchmarks.waste.repos import APPS
from tests.cli.project import Project
from tests.mcp.support import call, client_for
from vinv.cli.render_profile import print_profile
from vinv.messages.codec import from_json, to_json
from vinv.messages.report import Report
from vinv.operations.findings import current_report
from vinv.workspace.layout import Workspace


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    project = Project("wasteful", tmp_path_factory.mktemp("waste"), APPS)
    # Counts end every phase long before such a budget does.
    code, report = project.json("profile", "--budget=3000", "--seed=1")
    assert code == 0, report
    return project, report


def of_kind(report, kind):
    return {f["symbol"]: f for f in report["findings"] if f["kind"] == kind}


def test_each_kind_is_found_at_its_function(profiled):
    project, report = profiled
    marks = re.findall(r"def (\w+)\(.*# wastes: (\S+)", (project.root / "main.py").read_text())
    assert len(marks) == 6
    assert [kind for name, kind in marks if f"main.{name}" not in of_kind(report, kind)] == []
    assert project.git("status", "--porcelain") == ""


def test_bounded_caches_are_no_leak(profiled):
    (leak,) = of_kind(profiled[1], "leak").values()
    assert 3900 < leak["advice"]["interval"]["low"] <= leak["advice"]["interval"]["high"] < 4200


def test_chance_and_authentication_are_never_cached(profiled):
    assert list(of_kind(profiled[1], "cache-candidate")) == ["main.tuning"]


def test_a_repeated_query_grows_with_the_data(profiled):
    (finding,) = of_kind(profiled[1], "repeated-query").values()
    small, medium, large = finding["advice"]["series"]["y"]
    assert small < medium < large


def test_advice_is_no_defect(profiled):
    project, report = profiled
    stored = current_report(Workspace(project.root))
    assert len(stored.findings) == len(report["findings"])
    assert stored.verdict != "problems-found"


def test_a_person_is_told_the_wait_and_the_next_step(profiled, capsys):
    print_profile(from_json(to_json(profiled[1]), Report))
    shown = capsys.readouterr().out
    assert "requests wait for a lock" in shown
    assert f"vinv optimize {profiled[1]['findings'][0]['id']}" in shown


@pytest.mark.anyio
async def test_an_agent_gets_the_same_advice(profiled):
    project, report = profiled
    async with client_for(project.root) as client:
        listed = await call(client, "vinv_list_candidates", limit=2)
        assert [c["id"] for c in listed["candidates"]] == [f["id"] for f in report["findings"][:2]]
        assert listed["candidates"][0]["playbook"]
        assert listed["omitted"] == len(report["findings"]) - 2
        for action, symbol in (
            ("hotspots", "main.longest_titles"),
            ("memory_trends", "main.remember"),
            ("cache_candidates", "main.tuning"),
        ):
            answer = await call(client, "vinv_session", action=action)
            assert symbol in [each["symbol"] for each in answer["candidates"]]
        assert (await call(client, "vinv_session", action="issues"))["findings"] == []
