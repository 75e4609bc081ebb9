"""The operations that work on an episode. Its agent is a child of the calling process."""

import secrets
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from vinv.actors.names import LEDGER, VERIFIER
from vinv.actors.remote import REMOTE_SERVICE
from vinv.agents.gateway import Agent, choose_agent
from vinv.episodes import editor, undoing
from vinv.episodes.attempts import run_attempts
from vinv.episodes.history import PREFIX, find_episode, open_episode
from vinv.episodes.judges import judge_for
from vinv.episodes.landing import recover
from vinv.episodes.pack import LEAST_TOKENS
from vinv.episodes.site import own_files
from vinv.episodes.sitting import Sitting
from vinv.episodes.vault import Vault, new_token
from vinv.messages.episode import ACTIVE, MAX_MUTANTS, Episode, EpisodeOrder, Errand, FixOptions
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.jobs import JobView, SaveEpisode
from vinv.operations import findings
from vinv.operations.client import NO_JOB, Observer, any_host, run_job
from vinv.operations.episodes import checked_attempts, conclusion, course
from vinv.sandbox.scratch import Scratch
from vinv.supervision.actor import Asker
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.layout import Workspace

R = TypeVar("R")
_DEFAULTS = FixOptions()


async def fix(
    workspace: Workspace,
    name: str,
    options: FixOptions = _DEFAULTS,
    observer: Observer | None = None,
) -> Episode:
    """`name` is a finding's or an episode's. An episode that is still open is carried on."""
    agent = choose_agent(checked(options).agent)
    return await work_on(workspace, _episode_for(workspace, name), agent, options, observer)


async def work_on(
    workspace: Workspace,
    episode: Episode,
    agent: Agent,
    options: FixOptions,
    observer: Observer | None,
) -> Episode:
    wanted = course(workspace)
    async with _sitting(workspace, episode, options, observer) as sitting:
        await run_attempts(sitting, agent, wanted.goal, options.attempts or wanted.attempts)
    return sitting.episode


async def write_pack(
    workspace: Workspace,
    name: str,
    options: FixOptions = _DEFAULTS,
    observer: Observer | None = None,
) -> Episode:
    """For an agent that vinv cannot start. `check` judges its edits."""
    episode = _episode_for(workspace, name)
    if awaits_check(episode):  # a new copy would take the edits so far for the old code
        return episode
    async with _sitting(workspace, episode, checked(options), observer) as sitting:
        await editor.hand_over(sitting, course(workspace).goal)
    return sitting.episode


async def check(
    workspace: Workspace,
    name: str,
    options: FixOptions = _DEFAULTS,
    observer: Observer | None = None,
) -> Episode:
    episode = _episode_for(workspace, name)
    if not awaits_check(episode):
        raise VinvError(
            f"No pack is out for {episode.finding.id}.",
            f"Run `vinv fix {episode.finding.id} --pack` before editing, or else `vinv verify`.",
        )
    async with _sitting(workspace, episode, checked(options), observer) as sitting:
        await editor.check(sitting, course(workspace).goal)
    return sitting.episode


async def errand(workspace: Workspace, name: str, observer: Observer | None = None) -> Errand:
    """For an agent that is itself asking: first the pack, and after its edits the verdict."""
    step = check if awaits_check(_episode_for(workspace, name)) else write_pack
    episode = await step(workspace, name, FixOptions(mutants=0, pack_tokens=3000), observer)
    if episode.state != "waiting":
        return Errand("Nothing: the fix is verified.", conclusion(episode))
    pack = tuple((workspace.root / episode.pack_file).read_text("utf-8").splitlines())
    return Errand("Do as `pack` says, then make this call again.", conclusion(episode), pack)


async def revert(workspace: Workspace, name: str) -> Episode:
    async with _sitting(workspace, _recovered(workspace, name), _DEFAULTS, None) as sitting:
        await undoing.revert(sitting)
    return sitting.episode


async def dispute(
    workspace: Workspace,
    name: str,
    reason: str,
    cases: Path | None = None,
    observer: Observer | None = None,
) -> Episode:
    """Starts no agent. `cases` is a file of counterexamples, written as in vinv-cases.toml."""
    if not (reason.strip() or cases):
        raise VinvError("A dispute needs grounds.", "Give --reason TEXT, --case FILE or both.")
    async with _sitting(workspace, _recovered(workspace, name), _DEFAULTS, observer) as sitting:
        await undoing.dispute(sitting, reason, cases)
    return sitting.episode


def awaits_check(episode: Episode) -> bool:
    return bool(episode.pack_file) and episode.state in ("waiting", "interrupted")


def new_episode(finding: Finding) -> Episode:
    return Episode(PREFIX + secrets.token_hex(3), finding, started=time.time(), token=new_token())


def checked(options: FixOptions) -> FixOptions:
    if options.attempts is not None:
        checked_attempts(options.attempts)
    if not 0 <= options.mutants <= MAX_MUTANTS:
        raise VinvError(f"--mutants is {options.mutants}.", f"Give 0 to {MAX_MUTANTS}.")
    if options.pack_tokens < LEAST_TOKENS:
        raise VinvError(f"--pack-tokens is {options.pack_tokens}.", f"Give {LEAST_TOKENS} or more.")
    return options


def check_fixable(finding: Finding) -> None:
    if finding.service == REMOTE_SERVICE:
        raise VinvError(
            f"{finding.id} was found in a service that vinv did not start, and cannot patch.",
            "Run `vinv run --once`, and fix what that finds.",
        )
    judge_for(finding)


def _episode_for(workspace: Workspace, name: str) -> Episode:
    own_files(workspace.root)  # it needs git
    if name.strip().lower().startswith(PREFIX):
        named = _recovered(workspace, name).finding
        if episode := open_episode(workspace, named.id):
            return episode
        name = named.id
    recover(workspace)
    finding = findings.find(workspace, name)
    if episode := open_episode(workspace, finding.id):
        return episode
    if finding.state == "ignored":
        raise VinvError(f"{finding.id} is ignored in the settings.", "Take it out of [ignore].")
    check_fixable(finding)
    return new_episode(finding)


def _recovered(workspace: Workspace, name: str) -> Episode:
    recover(workspace)
    return find_episode(workspace, name)


@asynccontextmanager
async def _sitting(
    workspace: Workspace, episode: Episode, options: FixOptions, observer: Observer | None
) -> AsyncIterator[Sitting]:
    judge = choose_agent(options.judge) if options.judge else None
    vault = Vault(episode.token)
    with vault.driving(), closing(Scratch(outside=workspace.root)) as scratch:
        async with any_host(workspace, "fix") as host:
            desk = _Desk(workspace, host, observer or (lambda view: None))
            sitting = Sitting(workspace, desk, episode, options, judge, scratch.folder("episode"))
            try:
                yield sitting
            except VinvError as error:
                if sitting.episode.state in ACTIVE:
                    state = "waiting" if sitting.episode.pack_file else "inconclusive"
                    await sitting.update(state=state, detail=redact.text(error.problem))
                raise
            finally:
                _tidy(workspace, sitting.episode, vault)
    findings.save_report(workspace, findings.current_report(workspace))


def _tidy(workspace: Workspace, episode: Episode, vault: Vault) -> None:
    """Only an editor's episode still needs its copy, and only a patch its folder."""
    if episode.pack_file and episode.state in ("waiting", *ACTIVE):
        return
    (workspace.state / "packs" / f"{episode.id}.md").unlink(missing_ok=True)
    # A verified fix keeps its cases, which `vinv deficits mine` makes a task's hidden tests.
    spent = (vault.kept,) if episode.state == "verified" else (vault.kept, vault.hidden)
    for folder in spent if vault.applied_file.exists() else (vault.path,):
        shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class _Desk:
    workspace: Workspace
    host: Asker
    observer: Observer

    async def save(self, episode: Episode, *changed: Finding) -> None:
        await self.host.tell(LEDGER, SaveEpisode(episode, changed))

    async def ask(self, order: EpisodeOrder, result: type[R]) -> R:
        workspace, host = self.workspace, self.host
        return await run_job(workspace, host, order, result, self.observer, actor=VERIFIER)

    def say(self, note: str) -> None:
        self.observer(JobView(NO_JOB, "running", notes=(note,)))
