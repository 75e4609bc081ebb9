"""Findings, sweeps and reported test runs. An agent chooses among them by their docstrings."""

from typing import Annotated, Literal

import msgspec
from anyio import to_thread
from pydantic import BaseModel, Field

from vinv.mcp.context import Background, Repo
from vinv.mcp.waste_tools import KINDS_OF_ACTION, start_profile
from vinv.messages.base import Record
from vinv.messages.checks import Check
from vinv.messages.errors import VinvError
from vinv.messages.orders import Explore, Profile
from vinv.operations import checks as reported
from vinv.operations import episodes, exercise, findings, overview
from vinv.operations.background import Jobs
from vinv.operations.candidates import candidates
from vinv.operations.client import Observer
from vinv.workspace.layout import Workspace

Name = Annotated[str, Field(min_length=1, max_length=500)]
FindingId = Annotated[Name, Field(description="From vinv_session(action='issues').")]
Wait = Annotated[
    float, Field(ge=0, le=50, description="Seconds to wait for the end before answering anyway.")
]


class ReportedCheck(BaseModel):
    endpoint: Name = Field(description="Such as `GET /items/{id}`.")
    name: Name
    passed: bool
    unit_kind: Name | None = None
    service: Name | None = None
    category: Name | None = None
    status: int | None = Field(None, ge=-999, le=999)
    latency_ms: float | None = Field(None, ge=0, allow_inf_nan=False)
    input: object = Field(None, description="Not stored: it may hold credentials.")
    output: object = Field(None, description="Not stored: it may hold credentials.")
    severity: Name | None = None
    detail: str | None = None
    round: int | None = Field(None, ge=0, le=10**9)


async def vinv_session(
    repo: Repo,
    jobs: Background,
    action: Literal[
        "status",
        "issues",
        "run_sweep",
        "fix",
        "trajectory",
        "set_goal",
        "set_budget",
        "hotspots",
        "memory_trends",
        "cache_candidates",
    ],
    kind: Annotated[Name | None, Field(description="issues: only findings of this kind.")] = None,
    issue: Annotated[Name | None, Field(description="issues, fix: a finding's id.")] = None,
    service: Annotated[Name | None, Field(description="Only this service.")] = None,
    budget: Annotated[
        float | None,
        Field(gt=0, le=3600, description="run_sweep: seconds to explore. set_budget: attempts."),
    ] = None,
    sweep: Annotated[Name, Field(description="run_sweep: `errors` or `profile`.")] = "errors",
    goal: Annotated[
        str, Field(max_length=500, description="set_goal: what fixes should aim for.")
    ] = "",
) -> Record:
    """Start here. `issues` lists the open findings: requests that broke a line of this repo.
    `status` says whether `vinv run` is up and how the last sweep went. `run_sweep` starts the
    services from a disposable copy, exercises every endpoint, and returns a job id for vinv_job;
    call it when nothing has run yet, or after changing the code. `fix` is a job too: call it before
    you edit, for the evidence on one issue, and again afterwards, to have your edits verified
    against hidden cases. `trajectory` lists the fixes that were tried, and why they failed.
    `set_goal` and `set_budget` steer later fixes. `hotspots`, `memory_trends` and
    `cache_candidates` list the wasted time and memory that a `profile` sweep found.
    """
    if action in KINDS_OF_ACTION:
        return await to_thread.run_sync(candidates, repo, KINDS_OF_ACTION[action], service)
    if action == "fix":
        return await _start_fix(repo, jobs, issue)
    if action == "trajectory":
        return await to_thread.run_sync(episodes.trajectory, repo)
    if action == "set_goal":
        return await episodes.set_goal(repo, goal)
    if action == "set_budget":
        if budget is None or budget % 1:
            raise VinvError("`set_budget` needs `budget`: a whole number of attempts.")
        return await episodes.set_budget(repo, int(budget))
    if action == "status":
        return await overview.session_status(repo, service, jobs.unfinished())
    if action == "issues":
        if issue:
            return await vinv_finding(repo, issue)
        return await to_thread.run_sync(overview.issues, repo, service, kind)
    if sweep.lower() in ("profile", *KINDS_OF_ACTION):
        return start_profile(repo, jobs, Profile(budget, service=service))
    if "error" not in sweep.lower():
        raise VinvError(
            f"There is no sweep for {sweep!r}.", "Give `profile`, or leave it out to find errors."
        )

    async def explore(observer: Observer) -> Record:
        order = Explore(budget_s=budget, service=service)
        return overview.brief(await exercise.explore(repo, order, observer))

    return jobs.start("sweep", explore)


async def _start_fix(repo: Workspace, jobs: Jobs, issue: str | None) -> Record:
    from vinv.operations.fix import errand

    if issue is None:
        raise VinvError("`fix` needs `issue`.", "Take one from `issues`, after a `run_sweep`.")
    finding = await to_thread.run_sync(findings.find, repo, issue)
    return jobs.start("fix", lambda observer: errand(repo, finding.id, observer))


async def vinv_finding(repo: Repo, id: FindingId) -> Record:
    """Call this before fixing a finding: the exception, the source around the line that broke,
    the chain of callers with their values, and the requests that reproduce it.
    """
    return await to_thread.run_sync(findings.find, repo, id)


async def vinv_replay(repo: Repo, jobs: Background, id: FindingId, wait: Wait = 20) -> Record:
    """Call this after editing, to learn whether a finding is fixed. Repeats its requests against
    today's code from a clean state. The result's outcome is `fails`, `gone` or `could-not-check`;
    only `gone` means fixed. If the job is not done within `wait`, follow it with vinv_job.
    """
    finding = await to_thread.run_sync(findings.find, repo, id)
    job = jobs.start("replay", lambda observer: exercise.replay(repo, finding.id, observer))
    return await jobs.wait(job.job_id, wait)


async def vinv_job(jobs: Background, job_id: Name, wait: Wait = 20) -> Record:
    """Call this with the id of a background job until its state is `done` or `failed`. It waits
    for the job, so there is no need to sleep between calls.
    """
    return await jobs.wait(job_id, wait)


async def vinv_ingest_run(
    repo: Repo,
    checks: Annotated[list[ReportedCheck], Field(min_length=1, max_length=2000)],
    source: Annotated[Name, Field(description="What ran them, such as a script.")] = "agent",
) -> Record:
    """Call this after testing the app yourself, to record the results. Says which checks newly
    fail or pass. A failing check is listed among the issues, as reported and not observed, until
    one with the same service, endpoint and name is recorded as passed.
    """
    converted = msgspec.convert(checks, list[Check], from_attributes=True)
    return await reported.ingest_run(repo, converted, source)


async def vinv_run_status(repo: Repo) -> Record:
    """Call this to learn what evidence exists: findings by state, the captures that runtime
    queries can read, and the checks recorded with vinv_ingest_run.
    """
    return await to_thread.run_sync(overview.stored_counts, repo)


READERS = (vinv_finding, vinv_job, vinv_run_status)
WRITERS = (vinv_session, vinv_replay, vinv_ingest_run)
