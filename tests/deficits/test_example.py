"""The shipped example, from its manifest to a proven task, and that task on both runners."""

import json
import os
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from tests.deficits.support import EXAMPLE, EXAMPLE_AGENT, quiet, vinv_json
from vinv.deficits.tasks.audit import audit
from vinv.deficits.tasks.config import load_task
from vinv.deficits.transcripts.manifest import read_manifest, read_runs
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import RunnerOptions
from vinv.messages.errors import VinvError
from vinv.operations import deficits

# It records its arguments, and writes one trial's result in the shape that Harbor does.
_HARBOR = """
import json, pathlib, sys
flags = dict(word[2:].partition("=")[::2] for word in sys.argv[2:])
with open(sys.argv[0] + ".calls", "a") as calls:
    print(json.dumps(flags), file=calls)
for task in pathlib.Path(flags["path"]).iterdir():
    result = {"task_id": {"path": str(task)}, "reward_valid": flags["agent"] != "claude-code"}
    result["verifier_result"] = {"rewards": {"reward": int(flags["agent"] == "oracle")}}
    if not result["reward_valid"]:
        result["exception_info"] = {"exception_type": "ApiError", "exception_message": "busy"}
    trial = pathlib.Path(flags["jobs-dir"], flags["job-name"], "trial")
    trial.mkdir(parents=True)
    (trial / "result.json").write_text(json.dumps(result))
"""


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    out = tmp_path_factory.mktemp("example") / "my tasks é"
    return vinv_json(
        *("deficits", "diagnose", "--manifest", "manifest.json", "--out", out),
        *("--agent-command", EXAMPLE_AGENT, "--prove"),
        *("--base-agent-command", shlex.join([sys.executable, "agent.py"])),
        cwd=EXAMPLE,
    )


@pytest.fixture
def task(diagnosed, tmp_path):
    return Path(shutil.copytree(diagnosed[1]["task"], tmp_path / "task"))


def prove(task, base=None, options=None):
    [proof] = deficits.prove(task, deficits.Proving(options or RunnerOptions(), base), quiet)
    return proof.valid, {check.name: check for check in proof.checks}


def test_it_goes_from_manifest_to_a_proven_task(diagnosed):
    code, found = diagnosed
    assert (code, found["deficit"]["capability"]["id"]) == (0, "updates-callers")
    assert found["proof"]["valid"] is True
    assert 0 < found["chance"]["as_wide"] < found["chance"]["shuffles"]
    checks = {check["name"]: check["detail"] for check in found["proof"]["checks"]}
    assert list(checks) == ["audit", "oracle passes", "doing nothing fails", "base agent fails"]
    assert "test_the_caller_still_works" in checks["base agent fails"]
    assert any("apt-get" in note for note in found["proof"]["not_reproduced"])


def test_the_task_denies_the_network_in_each_phase_and_is_graded_apart(task):
    config = tomllib.loads((task / "task.toml").read_text())
    phases = (config[name] for name in ("environment", "agent", "verifier"))
    assert {phase["network_mode"] for phase in phases} == {"no-network"}
    assert config["verifier"]["environment_mode"] == "separate"


def test_a_task_whose_tests_pass_untouched_is_not_valid_and_costs_no_model_call(task):
    (task / "tests/grading.json").write_text(
        (task / "tests/grading.json").read_text().replace("only_the_new_name_exists", "x")
    )
    assert "does not define" in audit(load_task(task)).detail
    grading = json.loads((task / "tests/grading.json").read_text()) | {"fail_to_pass": []}
    (task / "tests/grading.json").write_text(json.dumps(grading))
    valid, checks = prove(task, AgentChoice(command=EXAMPLE_AGENT))
    assert valid is False
    assert checks["doing nothing fails"].detail == "the tests pass with no change at all"
    assert "base agent fails" not in checks


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("task.toml", b"\nversion = 1", b"\nversion = 2", "newer vinv"),
        ("solution/solve.sh", b"\n", b"\r\n", "Windows line endings"),
    ],
)
def test_a_task_that_cannot_be_followed_is_refused_with_the_cause(task, file, old, new, cause):
    (task / file).write_bytes((task / file).read_bytes().replace(old, new))
    with pytest.raises(VinvError, match=cause):
        prove(task)


def test_replay_writes_a_manifest_that_diagnose_reads_and_resumes(task, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2-hunter2")
    monkeypatch.setenv("UNNAMED", "outside")
    script = 'echo "[$SOME_API_KEY] [$UNNAMED]"; exec python3 "$@"'
    agent = AgentChoice(
        command=shlex.join(["sh", "-c", script, "sh", f"{EXAMPLE}/agent.py", "{model}"])
    )
    out, options, said = tmp_path / "out", RunnerOptions(agent_variables=("SOME_API_KEY",)), []
    for _ in range(2):
        deficits.replay(task, out, agent, ("thorough", "hasty"), options, said.append)
    assert len(said) == 2
    runs, _ = read_runs(read_manifest(out / "manifest.json"), out)
    tags = [(run.entry.model, run.entry.task, run.entry.outcome) for run in runs]
    assert tags == [("thorough", "task", "win"), ("hasty", "task", "loss")]
    assert runs[1].transcript.turns[1].content == "[[redacted]] []\nThe rename is done."
    assert "+def subtotal" in runs[1].transcript.turns[2].content


def test_an_agent_that_never_got_to_work_has_not_lost(task, tmp_path):
    agent = AgentChoice(command="sh -c 'echo no login >&2; exit 3' {model}")
    replayed = deficits.replay(task, tmp_path / "out", agent, ("a", "b"), RunnerOptions(), quiet)
    assert replayed.runs == ()
    assert ["no login" in each.reason for each in replayed.unjudged] == [True, True]


def test_harbor_is_given_the_options_and_its_own_faults_are_not_losses(task, monkeypatch):
    harbor = task.parent / "bin/harbor"
    harbor.parent.mkdir()
    harbor.write_text(f"#!{sys.executable} -S\n{_HARBOR}")
    harbor.chmod(0o755)
    monkeypatch.setenv("PATH", f"{harbor.parent}{os.pathsep}{os.environ['PATH']}")
    options = RunnerOptions("harbor", environment="modal", concurrency=32)
    valid, checks = prove(task, AgentChoice("claude", model="small"), options)
    assert (valid, checks["base agent fails"].detail) == (None, "ApiError: busy")
    assert checks["oracle passes"].passed and checks["doing nothing fails"].passed
    calls = list(map(json.loads, Path(f"{harbor}.calls").read_text().splitlines()))
    assert [call["agent"] for call in calls] == ["oracle", "nop", "claude-code"]
    assert (calls[2]["env"], calls[2]["n-concurrent"], calls[2]["model"]) == (
        "modal",
        "32",
        "small",
    )
