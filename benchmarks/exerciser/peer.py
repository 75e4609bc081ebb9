"""Schemathesis, given a running server, its schema and its most privileged login."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx2

from benchmarks.exerciser.results import Exploration, Trial
from benchmarks.origins import plant_witness, witnessed
from benchmarks.serving import serve

PASSWORD = "change-this-password"
GRACE_S = 30
# Spend the time on reaching faults: no shrinking, no stopping at the first, no other checks.
OPTIONS = (
    "--checks=not_a_server_error",
    "--continue-on-failure",
    "--no-shrink",
    "--suppress-health-check=all",
    "--request-timeout=2",
    "--generation-database=none",
)
REQUEST_COUNTER = """\
import schemathesis

tally = open("requests.tally", "ab", buffering=0)


@schemathesis.hook
def before_call(context, case, kwargs):
    tally.write(b".")
"""


def _kinto_login(url: str) -> list[str]:
    account = {"data": {"password": PASSWORD}}
    httpx2.put(f"{url}/v1/accounts/admin", json=account, trust_env=False).raise_for_status()
    return ["--auth", f"admin:{PASSWORD}"]


def _clinic_login(url: str) -> list[str]:
    form = {"username": "admin@example.com", "password": PASSWORD}
    token = httpx2.post(f"{url}/auth/token", data=form, trust_env=False).json()["access_token"]
    return ["--header", f"Authorization: Bearer {token}"]


@dataclass(frozen=True)
class Setup:
    command: str
    schema: str
    log_in: Callable[[str], list[str]] = lambda url: []


# The other subjects publish no schema, so Schemathesis cannot test them.
SETUPS = {
    "fastapi-tutorial": Setup("uvicorn tutorial002:app --port {port}", "/openapi.json"),
    "httpbin": Setup("flask --app httpbin:app run --port {port}", "/spec.json"),
    "kinto": Setup("kinto start --ini config/kinto.ini --port {port}", "/v1/__api__", _kinto_login),
    "clinic": Setup("uvicorn clinic.main:app --port {port}", "/openapi.json", _clinic_login),
}


def explore(trial: Trial) -> Exploration:
    setup = SETUPS[trial.subject.name]
    copy, log = trial.folder / "peer-copy", trial.folder / "peer-witness.jsonl"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(trial.repo, copy, ignore=shutil.ignore_patterns(".venv", ".git", ".vinv"))
    plant_witness(trial.witness_starter, log)
    program, *arguments = setup.command.split()
    command = [str(trial.repo / ".venv/bin" / program), *arguments]
    with serve(command, copy, {"PYTHONPATH": str(copy)}) as server:
        url = server.url
        options = setup.log_in(url)
        started, cpu_before = time.monotonic(), server.cpu_seconds()
        _run_schemathesis(trial, [url + setup.schema, f"--origin={url}", *options], copy)
        seconds, app_seconds = time.monotonic() - started, server.cpu_seconds() - cpu_before
    requests = (copy / "requests.tally").stat().st_size
    shutil.rmtree(copy)
    problem = "" if requests else f"sent nothing; see {trial.folder / 'peer.log'}"
    return Exploration(seconds, requests, witnessed(log), problem=problem, app_seconds=app_seconds)


def _run_schemathesis(trial: Trial, arguments: list[str], folder: Path) -> None:
    (folder / "request_counter.py").write_text(REQUEST_COUNTER)
    (folder / "requests.tally").touch()
    ours = trial.load("vinv", Exploration)
    # vinv's budget leaves out starting the app, so the peer gets all the time that vinv took.
    seconds = max(trial.seconds, round(ours.seconds) if ours else 0)
    limits = (f"--max-time={seconds}", f"--seed={trial.seed}")
    with (
        (trial.folder / "peer.log").open("wb") as output,
        subprocess.Popen(
            [Path(sys.executable).with_name("schemathesis"), "run", *arguments, *limits, *OPTIONS],
            cwd=folder,
            env=os.environ | {"SCHEMATHESIS_HOOKS": "request_counter", "no_proxy": "*"},
            stdout=output,
            stderr=output,
        ) as process,
    ):
        try:
            process.wait(seconds + GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
