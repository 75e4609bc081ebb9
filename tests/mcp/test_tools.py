"""The SDK's client drives every tool over stdio."""

import json
import subprocess
import time
from contextlib import contextmanager, nullcontext

import psutil
import pytest

from tests.mcp.support import MODES, VINV, call, client_for, make_repo, refusal, result_of

pytestmark = pytest.mark.anyio

ARGUMENTS = {
    "rank_suspects": {"limit"},
    "values_of": {"symbol"},
    "slice": {"symbol"},
    "coverage_of": {"symbol"},
    "callers_of": {"symbol"},
    "blast_radius": {"symbol", "direction"},
    "why_did_this_run": {"symbol"},
    "relevant_to": {"symbols", "budget", "max_hops"},
    "vinv_session": {"action", "kind", "issue", "service", "budget", "sweep", "goal"},
    "vinv_finding": {"id"},
    "vinv_replay": {"id", "wait"},
    "vinv_job": {"job_id", "wait"},
    "vinv_ingest_run": {"checks", "source"},
    "vinv_run_status": set(),
    "vinv_list_candidates": {"limit", "include_playbook"},
    "vinv_verify": {"base", "wait"},
    "vinv_query": {"query", "top_k"},
    "vinv_feedback": {"decision_id", "reward", "outcome"},
    "vinv_index": {"rebuild", "wait"},
    "vinv_deadcode": {"include", "show_probable", "reasons"},
}


@contextmanager
def live_run(repo):
    with subprocess.Popen([*VINV, "run", "--budget=2"], cwd=repo) as process:
        try:
            while not (repo / ".vinv/reports/findings.json").exists():
                assert process.poll() is None
                time.sleep(0.1)
            yield
            assert process.poll() is None
        finally:
            process.terminate()


def symbols(places):
    return [place["symbol"] for place in places]


async def check_runtime_tools(client):
    suspects = await call(client, "rank_suspects", limit=2)
    assert suspects["suspects"][0]["symbol"] == "tabs.share"
    assert not suspects["stale"]
    captures = (await call(client, "vinv_run_status"))["captures"]
    assert suspects["capture"]["id"] in [capture["id"] for capture in captures]

    values = await call(client, "values_of", symbol="share")
    assert "0" in [each["value"] for each in values["arguments"][1]["common"]]
    assert "ZeroDivisionError" in values["raises"][0]["value"]
    chain = (await call(client, "slice", symbol="share"))["chains"][0]
    assert symbols(chain["frames"]) == ["tabs.split", "tabs.bill", "tabs.share"]
    usage = await call(client, "coverage_of", symbol="share")
    assert usage["calls"] > usage["errors"] > 0
    assert symbols((await call(client, "callers_of", symbol="share"))["callers"]) == ["tabs.bill"]
    radius = await call(client, "blast_radius", symbol="bill", direction="down")
    assert (symbols(radius["callers"]), symbols(radius["callees"])) == ([], ["tabs.share"])
    why = await call(client, "why_did_this_run", symbol="share")
    assert symbols(why["entry_points"]) == ["tabs.split"]
    assert "tabs.bill" in symbols((await call(client, "relevant_to", symbols=["share"]))["symbols"])
    assert "tabs.share" in await refusal(client, "values_of", symbol="shar")


async def check_reported_runs(client):
    check = {"endpoint": "GET /split/0", "name": "nobody", "passed": False, "status": 500}
    recorded = await call(client, "vinv_ingest_run", checks=[check], source="by hand")
    assert [each["name"] for each in recorded["newly_failing"]] == ["nobody"]
    issues = await call(client, "vinv_session", action="issues")
    assert [each["name"] for each in issues["reported_failing"]] == ["nobody"]

    recorded = await call(client, "vinv_ingest_run", checks=[check | {"passed": True}])
    assert [each["name"] for each in recorded["newly_passing"]] == ["nobody"]
    counts = (await call(client, "vinv_run_status"))["checks"]
    assert (counts["runs"], counts["passed"], counts["failed"]) == (2, 1, 0)


@pytest.mark.parametrize("live", [False, True], ids=["alone", "beside-vinv-run"])
@pytest.mark.parametrize("mode", MODES)
async def test_an_agent_finds_understands_and_fixes_a_bug(tmp_path, mode, live):
    repo = make_repo(tmp_path)
    with live_run(repo) if live else nullcontext():
        async with client_for(repo, mode=mode) as client:
            assert (client.protocol_version < "2026") == (mode == "legacy")
            assert (await call(client, "vinv_session", action="status"))["running"] == live

            job = await call(client, "vinv_session", action="run_sweep", budget=2)
            assert (await result_of(client, job))["verdict"] == "problems-found"
            (issue,) = (await call(client, "vinv_session", action="issues"))["findings"]
            finding = await call(client, "vinv_finding", id=issue["id"])
            assert (finding["symbol"], finding["line"]) == ("tabs.share", 7)
            assert "/split/0" in finding["reproduce"]
            await check_runtime_tools(client)
            await check_reported_runs(client)

            job = await call(client, "vinv_replay", id=issue["id"], wait=0)
            assert (await result_of(client, job))["outcome"] == "fails"
            source = repo / "tabs.py"
            source.write_text(source.read_text().replace("// people", "// max(people, 1)"))
            job = await call(client, "vinv_replay", id=issue["id"])
            assert (await result_of(client, job))["outcome"] == "gone"
            assert not (await call(client, "vinv_session", action="issues"))["findings"]


@pytest.mark.parametrize("mode", MODES)
async def test_with_no_evidence_answers_say_how_to_get_some(tmp_path, mode):
    repo = make_repo(tmp_path)
    async with client_for(repo, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {t.name: set(t.input_schema["properties"]) - {"capture"} for t in tools} == ARGUMENTS
        assert "vinv trace" in await refusal(client, "rank_suspects")
        status = await call(client, "vinv_session", action="status")
        assert status["last_sweep"]["verdict"] == "could-not-check"
        assert (await call(client, "vinv_session", action="issues"))["unchecked"]
        assert "no finding" in await refusal(client, "vinv_replay", id="abcdef")
        assert "no job" in await refusal(client, "vinv_job", job_id="1")
        assert "run_sweep" in await refusal(client, "vinv_session", action="fix")
        assert "no sweep" in await refusal(
            client, "vinv_session", action="run_sweep", sweep="leaks"
        )
    assert not (repo / ".vinv").exists()


async def test_credentials_in_a_reported_run_are_not_stored(tmp_path):
    repo, secret = make_repo(tmp_path), "hunter2hunter2"
    check = {
        "endpoint": f"GET /split/1?token={secret}",
        "name": "with a login",
        "passed": False,
        "input": {"anything": secret},
        "output": secret,
        "detail": f"refused password={secret}",
    }
    async with client_for(repo) as client:
        await call(client, "vinv_ingest_run", checks=[check])
        assert "refused password" in json.dumps(await call(client, "vinv_run_status"))
    stored = [path.read_bytes() for path in (repo / ".vinv").rglob("*") if path.is_file()]
    assert secret.encode() not in b"".join(stored)


async def test_a_sweep_that_cannot_start_is_no_pass(tmp_path):
    repo = make_repo(tmp_path)
    with (repo / "tabs.py").open("a") as source:
        source.write("import a_missing_module\n")
    async with client_for(repo) as client:
        job = await call(client, "vinv_session", action="run_sweep")
        sweep = await result_of(client, job)
    assert sweep["verdict"] == "could-not-check"
    assert "a_missing_module" in sweep["services"][0]["reason"]


async def test_leaving_mid_sweep_leaves_no_process(tmp_path):
    async with client_for(make_repo(tmp_path)) as client:
        job = await call(client, "vinv_session", action="run_sweep")
        while job["state"] != "done" and not job["progress"]:
            job = await call(client, "vinv_job", job_id=job["job_id"], wait=0.05)
        host = next(
            child for child in psutil.Process().children() if child.cmdline()[-1:] == ["mcp"]
        )
        started = host.children(recursive=True)
        assert started
    for process in psutil.wait_procs(started, timeout=20)[1]:
        assert process.status() == psutil.STATUS_ZOMBIE
