"""vinv, through its command line, with nothing but the repo."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.exerciser.results import Exploration, Regressions, Replays, Trial
from benchmarks.origins import Origin, plant_witness, witnessed

GRACE_S = 180
REGRESS_RUNS = 10
TIMED_OUT = 124


def explore(trial: Trial) -> Exploration:
    shutil.rmtree(trial.folder / "state", ignore_errors=True)
    with _state_of(trial):
        # vinv's jail lets an app write outside its copy only to the probe's own folders.
        log = trial.repo / ".vinv/cache/bytecode/witness.jsonl"
        plant_witness(trial.witness_starter, log)
        started_at, started = time.time(), time.monotonic()
        limits = (f"--budget={trial.seconds}", f"--seed={trial.seed}")
        code, report = _vinv(trial, "run", "--once", *limits)
        seconds = time.monotonic() - started
        origins = witnessed(log)
    (trial.folder / "report.json").write_text(json.dumps(report, indent=2))
    findings = [each for each in report.get("findings", ()) if each["state"] == "open"]
    problem = "" if code in (0, 1) else f"exit {code}; see {trial.folder / 'vinv.log'}"
    if not origins and any(each["kind"] == "server-error" for each in findings):
        problem = "the witness saw nothing"
    reported = {each["id"]: _origin_of(each) for each in findings}
    return Exploration(seconds, report.get("requests", 0), origins, reported, problem, started_at)


def replay(trial: Trial) -> Replays:
    explored = trial.load("vinv", Exploration)
    assert explored is not None
    with _state_of(trial):
        return Replays({id_: _vinv(trial, "replay", id_)[0] for id_ in explored.reported})


def regress(trial: Trial) -> Regressions:
    with _state_of(trial):
        runs = [_vinv(trial, "regress") for _ in range(REGRESS_RUNS)]
    diffs = [f"{diff['kind']}: {diff['unit']}" for _, run in runs for diff in run.get("diffs", ())]
    return Regressions([code for code, _ in runs], diffs)


@contextmanager
def _state_of(trial: Trial) -> Iterator[None]:
    """Each seed has a `.vinv` of its own, so that none learns from another."""
    live, kept = trial.repo / ".vinv", trial.folder / "state"
    trial.witness_starter.unlink(missing_ok=True)
    shutil.rmtree(live, ignore_errors=True)
    if kept.exists():
        shutil.copytree(kept, live)
        yield
    else:
        yield
        live.rename(kept)


def _vinv(trial: Trial, *arguments: str) -> tuple[int, dict[str, Any]]:
    command = [sys.executable, "-P", "-m", "vinv", *arguments, "--json"]
    with (trial.folder / "vinv.log").open("ab") as log:
        try:
            done = subprocess.run(
                command,
                cwd=trial.repo,
                stdout=subprocess.PIPE,
                stderr=log,
                timeout=trial.seconds + GRACE_S,
            )
        except subprocess.TimeoutExpired:
            return TIMED_OUT, {}
    # Python exits with 1 on a traceback, which must not read as "a problem was found".
    return (done.returncode, json.loads(done.stdout)) if done.stdout else (2, {})


def _origin_of(finding: dict[str, Any]) -> Origin:
    frames = [*finding["frames"], finding] if finding["file"] else finding["frames"]
    last_request = finding["reproduce"].strip().rpartition("curl")[2]
    return Origin(
        exception=finding["exception"] or finding["kind"],
        site=f"{finding['file']}:{finding['line']}",
        frames=tuple((f["file"], f["line"], (f["symbol"] or "").split(".")[-1]) for f in frames),
        path=f"{finding['unit']} {last_request}",
    )
