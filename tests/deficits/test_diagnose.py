import json
import re
import shlex
import shutil
import sys

import pytest

from tests.agents.scripted import ScriptedAgent
from tests.deficits.support import EXAMPLE, EXAMPLE_AGENT, quiet, vinv_json
from vinv.deficits.transcripts.episodes import episode_runs
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import Thresholds
from vinv.messages.episode import Attempt, Episode
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.verdict import Gate, Verdict
from vinv.operations import deficits

# It keeps each prompt and what its folder held, and is killed at the call that `dies-at` numbers.
_SPY = """
log=$1; shift; number=$(ls "$log" | grep -c prompt)
[ -e "$log/dies-at-$number" ] && { kill -9 $PPID; exit 1; }
{ cat; ls -A; } > "$log/prompt-$number"; exec "$@" < "$log/prompt-$number"
"""


class Spy:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.command = f"{shlex.join(['sh', '-c', _SPY, 'sh', str(folder)])} {EXAMPLE_AGENT}"

    @property
    def prompts(self):
        texts = (file.read_text() for file in self.folder.glob("prompt-*"))
        return sorted(re.sub(r"data-[0-9a-f]{12}", "fence", text) for text in texts)


def diagnose(manifest, out, command=EXAMPLE_AGENT, min_gap=0.2, models=(None, None)):
    labelling = deficits.Labelling(AgentChoice(command=command), Thresholds(min_gap, 3), 1)
    return deficits.diagnose(manifest, None, out, labelling, models, None, quiet)


def manifest_of(folder, rows):
    """Rows of a file's name, its outcome, its model, and whether it looks for callers."""
    folder.mkdir(exist_ok=True)
    entries = []
    for number, (name, outcome, model, looks) in enumerate(rows):
        turns = [
            {"role": "user", "content": f"Task {number}, logged to runs/{name}.json as id-{name}"},
            {"role": "assistant", "content": "grep -rn x" if looks else "The rename is done"},
        ]
        status = "success" if outcome == "win" else "failure"
        run = {"runId": f"id-{name}", "status": status, "turns": turns}
        (folder / f"{name}.json").write_text(json.dumps(run))
        entries.append({"path": f"{name}.json", "outcome": outcome, "model": model, "task": name})
    entries.sort(key=lambda entry: entry["outcome"])
    (folder / "manifest.json").write_text(json.dumps(entries))
    return folder / "manifest.json"


def test_the_prompts_are_the_same_whatever_the_outcomes_statuses_names_and_order(tmp_path):
    seen = []
    for side, outcomes in enumerate((["win", "loss"], ["loss", "win"])):
        rows = [(f"{o}-{n}", o, f"model-{o}", n == 0) for n, o in enumerate(outcomes * 2)]
        spy, folder = Spy(tmp_path / f"spy{side}"), tmp_path / f"in{side}"
        diagnose(manifest_of(folder, rows), folder / "out", spy.command)
        seen.append(spy.prompts)
    assert len(seen[0]) == 1 + 4
    assert seen[0] == seen[1]
    assert not re.search(r"\b(win|loss|success|failure|manifest)", "".join(seen[0]))


def test_a_killed_run_resumes_and_no_deficit_exits_0_with_no_task(tmp_path):
    spy, out = Spy(tmp_path / "spy"), tmp_path / "out"
    arguments = ["deficits", "diagnose", "--manifest", EXAMPLE / "manifest.json", "--out", out]
    arguments += ["--agent-command", spy.command, "--jobs", "1", "--min-gap", "0.8"]
    (spy.folder / "dies-at-4").touch()
    with pytest.raises(json.JSONDecodeError):
        vinv_json(*arguments)
    (spy.folder / "dies-at-4").unlink()
    code, found = vinv_json(*arguments)
    assert (code, found["verdict"], found["task"]) == (0, "no-deficit", None)
    assert len(spy.prompts) == len(set(spy.prompts)) == 1 + 8
    assert json.loads((out / "diagnosis.json").read_text()) == found
    page = (out / "diagnosis.md").read_text()
    assert "uncalibrated" in page and "| 75% (N=4) | 0% (N=4) | +0.75 |" in page


def test_a_bad_transcript_is_named_and_the_rest_are_ranked(tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy")
    (copy / "transcripts/orders.run.json").write_text("{")
    found = diagnose(copy / "manifest.json", tmp_path / "out", min_gap=0.9)
    assert [each.name for each in found.skipped] == ["transcripts/orders.run.json"]
    assert len(found.transcripts) == 7
    assert "orders.run.json" in (tmp_path / "out/diagnosis.md").read_text()


def test_an_agent_that_keeps_failing_gives_could_not_check_and_still_a_diagnosis(tmp_path):
    proposal = {"capabilities": [{"id": "a", "description": "."}]}
    agent = ScriptedAgent(tmp_path / "agent", proposal, {"judgements": []})
    found = diagnose(EXAMPLE / "manifest.json", tmp_path / "out", agent.command)
    assert found.verdict == "could-not-check"
    assert "no label for a" in (tmp_path / "out/diagnosis.md").read_text()


def test_a_deficit_that_the_candidate_never_overcomes_is_not_trainable(tmp_path):
    sides = [("win", "big", True), ("loss", "small", False), ("win", "small", False)]
    rows = [(f"run-{n}", *side) for n, side in enumerate([*sides * 3, ("win", "other", True)])]
    found = diagnose(manifest_of(tmp_path, rows), tmp_path / "out", models=("big", "small"))
    assert (found.verdict, found.task) == ("not-trainable", None)
    assert (found.deficit.contrast.gap, found.deficit.within_candidate.gap) == (1, 0)
    assert "updates-callers is identified, not trainable" in found.summary
    assert "Left out: 1 transcript of neither model." in found.notes


@pytest.mark.parametrize(
    ("models", "message"),
    [(("big", None), "together"), (("big", "big"), "differ"), (("big", "smal"), "`small`")],
)
def test_the_two_models_are_checked_before_any_call(tmp_path, models, message):
    spy, rows = Spy(tmp_path / "spy"), [("a", "win", "big", True), ("b", "loss", "small", False)]
    with pytest.raises(VinvError, match=message):
        diagnose(manifest_of(tmp_path, rows), tmp_path / "out", spy.command, models=models)
    assert spy.prompts == []


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"files": {"../x.py": ""}}, r"'\.\./x\.py' is not a plain relative path"),
        ({"hidden_tests": {"tests/test_a.py": "def test_a(): pass"}}, "unittest found no test"),
    ],
)
def test_a_bad_design_is_refused_with_its_cause(tmp_path, design, message):
    agent = tmp_path / "agent.py"
    source = (EXAMPLE / "agent.py").read_text()
    agent.write_text(source.replace("dumps(design)", f"dumps(design | {design})"))
    command = shlex.join([sys.executable, "-S", str(agent)])
    with pytest.raises(VinvError, match=message):
        diagnose(EXAMPLE / "manifest.json", tmp_path / "out", command)
    assert json.loads((tmp_path / "out/diagnosis.json").read_text())["verdict"] == "deficit"


def test_an_episode_gives_a_run_for_each_decided_attempt_without_its_gates():
    gates = (Gate("replay", "failed", "it still fails"),)
    rulings = ("rejected", "inconclusive", "verified")
    attempts = tuple(Attempt(n, Verdict(r, gates=gates), "+x") for n, r in enumerate(rulings, 1))
    finding = Finding("abc123", "server-error", "GET /", "KeyError")
    loss, win = episode_runs([Episode("ep-1", finding, "verified", attempts=attempts, applied=3)])
    assert (loss.entry.outcome, win.entry.outcome) == ("loss", "win")
    assert loss.transcript == win.transcript
    reverted = episode_runs([Episode("ep-1", finding, "reverted", attempts=attempts)])
    assert [run.entry.outcome for run in reverted] == ["loss"]
