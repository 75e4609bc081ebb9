"""`vinv deficits`. It needs no host, and its results go to the folder that the user names."""

import contextlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from vinv.deficits import proof
from vinv.deficits import replay as replaying
from vinv.deficits.agent import agent_for
from vinv.deficits.diagnosis import diagnose as diagnosing
from vinv.deficits.diagnosis import selftest as selftesting
from vinv.deficits.diagnosis.design import design_task
from vinv.deficits.diagnosis.labeller import Labeller
from vinv.deficits.diagnosis.markdown import lacking_in_losses, markdown
from vinv.deficits.files import make_folder, write_json
from vinv.deficits.guards.checks import CHECKS, Examination
from vinv.deficits.guards.hosts import own_host
from vinv.deficits.guards.probe_task import WEAKENINGS, write_probe
from vinv.deficits.mining import Mine
from vinv.deficits.running.choosing import choose_runner, project_environment
from vinv.deficits.running.local import LocalRunner
from vinv.deficits.tasks.config import load_task, load_tasks
from vinv.deficits.transcripts.episodes import episode_runs
from vinv.deficits.transcripts.manifest import read_manifest, read_runs
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import (
    Candidate,
    Diagnosis,
    GuardReport,
    Mined,
    MineOptions,
    Proof,
    Replayed,
    RunnerOptions,
    SelfTest,
    Thresholds,
)
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import suggest

Say = Callable[[str], None]
Models = tuple[str | None, str | None]  # the frontier and the candidate, as given
HARBOR_JOBS = "harbor-jobs"


@dataclass(frozen=True)
class Labelling:
    agent: AgentChoice
    thresholds: Thresholds
    jobs: int


@dataclass(frozen=True)
class Proving:
    runner: RunnerOptions
    base: AgentChoice | None


def diagnose(
    manifest: Path | None,
    episodes_of: Workspace | None,
    out: Path,
    labelling: Labelling,
    given: Models,
    proving: Proving | None,
    say: Say,
) -> Diagnosis:
    """Everything that can be checked is checked before the first call to a model."""
    if manifest is None and episodes_of is None:
        raise VinvError("There are no transcripts to read.", "Give --manifest, or --episodes.")
    models = diagnosing.model_pair(*given)
    entries = read_manifest(manifest) if manifest else []
    runs, skipped = read_runs(entries, manifest.parent) if manifest else ([], [])
    if episodes_of:
        from vinv.episodes.history import episodes

        runs += episode_runs(episodes(episodes_of))
    if models:
        diagnosing.check_listed(models, [*entries, *(run.entry for run in runs)])
    agent, out = agent_for(labelling.agent), make_folder(out)
    runner = proving and choose_runner(proving.runner, out / HARBOR_JOBS)
    if runner and proving and proving.base:
        runner.check(proving.base)
    labeller = Labeller(agent, out / "cache", labelling.jobs, say)
    found = diagnosing.diagnose(runs, skipped, labeller, labelling.thresholds, models)
    _save(found, out)
    if found.verdict == "deficit" and found.deficit:
        say(f"Designing a task for {found.deficit.capability.id}")
        evidence = sorted(text for _, text in lacking_in_losses(found))
        local = LocalRunner(RunnerOptions())
        task = design_task(found.deficit.capability, evidence, labeller, out, local)
        found = _save(replace(found, task=str(task)), out)
        if runner and proving:
            [proved] = proof.prove([load_task(task)], runner, proving.base, say)
            found = _save(replace(found, proof=proved), out)
    return found


def _save(found: Diagnosis, out: Path) -> Diagnosis:
    write_json(out / "diagnosis.json", found)
    (out / "diagnosis.md").write_text(markdown(found), encoding="utf-8")
    return found


def prove(folder: Path, proving: Proving, say: Say) -> list[Proof]:
    tasks = load_tasks(folder)
    runner = choose_runner(proving.runner, tasks[0].folder.parent / HARBOR_JOBS)
    return proof.prove(tasks, runner, proving.base, say)


def mine(
    workspace: Workspace,
    out: Path,
    options: MineOptions,
    episodes: Sequence[str] | None,
    say: Say,
    show: Callable[[Candidate], None],
) -> Mined:
    """From the history; or from the verified fixes in `episodes`, where empty means all."""
    project = project_environment(workspace, options.python)
    source = Mine(project, options, make_folder(out), LocalRunner(RunnerOptions()))
    if episodes is None:
        found = source.commits(say)
    else:
        from vinv.deficits.fixes.tasks import from_episodes

        found = from_episodes(workspace, episodes, source, say)
    candidates = []
    for candidate in found:
        show(candidate)
        candidates.append(candidate)
    mined = source.report(candidates)
    write_json(out / "mined.json", mined)
    return mined


def replay(
    folder: Path, out: Path, agent: AgentChoice, given: Models, options: RunnerOptions, say: Say
) -> Replayed:
    models = diagnosing.model_pair(*given)
    if models is None:
        raise VinvError("replay runs two models.", "Give --frontier-model and --candidate-model.")
    tasks, out = load_tasks(folder), make_folder(out)
    runner = choose_runner(options, out / HARBOR_JOBS)
    return replaying.replay(tasks, agent, models, runner, out, say)


def check_env(
    options: RunnerOptions,
    hosts: tuple[str | None, str | None],
    *,
    reward_hack: bool = False,
    without: Sequence[str] = (),
    checks: Sequence[str] = tuple(CHECKS),
) -> GuardReport:
    """`hosts` are the URLs of the forbidden and the allowed host, which only Harbor needs."""
    for guard in without:
        if guard not in WEAKENINGS:
            raise VinvError(f"There is no guard named {guard!r}.", suggest(guard, WEAKENINGS))
    with contextlib.ExitStack() as stack:
        if options.name == "harbor":
            forbidden, allowed = (_url(each) for each in hosts)
            opened = urlsplit(allowed).hostname or ""
            if opened == urlsplit(forbidden).hostname:
                raise VinvError(
                    f"Both URLs are on {opened}, and Harbor allows a host with all its ports.",
                    "Give two hosts that differ.",
                )
        elif any(hosts):
            raise VinvError("The local check uses listeners of its own.", "Name no host.")
        else:
            closed, opened = (stack.enter_context(own_host()) for _ in hosts)
            forbidden, allowed = f"http://{closed}/", f"http://{opened}/"
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        runner = choose_runner(replace(options, allowed_hosts=(opened,)), Path(HARBOR_JOBS))
        task = write_probe(folder, {"forbidden": forbidden, "allowed": allowed}, without)
        examination = Examination(task, runner)
        made = [examination.check(name) for name in checks]
        scores: dict[str, float | None] = {}
        if reward_hack:
            hack, scores = examination.reward_hack()
            made.append(hack)
    missed = tuple(runner.not_reproduced)
    return GuardReport(proof.all_passed(made), runner.name, tuple(made), scores, missed)


def _url(given: str | None) -> str:
    if not given or not given.startswith(("http://", "https://")):
        raise VinvError(
            "On Harbor, the check needs two hosts of yours that its containers could reach.",
            "Give --forbidden-url and --allowed-url, each as http(s)://HOST/.",
        )
    return given


def selftest(
    labelling: Labelling,
    out: Path | None,
    say: Say,
    *,
    ceiling_only: bool,
    quick: bool,
    repeats: int,
    seed: int,
) -> SelfTest:
    with tempfile.TemporaryDirectory() as scratch:
        folder, labeller = make_folder(out or Path(scratch)), None
        if not ceiling_only:
            labeller = Labeller(agent_for(labelling.agent), folder / "cache", labelling.jobs, say)
        result = selftesting.selftest(
            labeller, labelling.thresholds, quick=quick, repeats=repeats, seed=seed, say=say
        )
        write_json(folder / "selftest.json", result)
    return result
