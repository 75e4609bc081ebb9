"""One process's hold on an episode: its record, its copies, and the steps that judge a patch."""

import secrets
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from anyio import from_thread, to_thread
from msgspec.structs import replace

from vinv.agents.gateway import Agent
from vinv.agents.process import Watcher
from vinv.episodes import concealment, opinions, pack
from vinv.episodes.arm import choose_pack
from vinv.episodes.babysitting import Babysitter
from vinv.episodes.evidence import evidence
from vinv.episodes.failure import unfinished
from vinv.episodes.landing import land
from vinv.episodes.patch import Patch, as_diff, written_lines
from vinv.episodes.site import Site
from vinv.episodes.vault import Vault
from vinv.index.excerpts import Excerpts
from vinv.messages.episode import (
    CANNOT_START,
    Attempt,
    Charge,
    Docket,
    Episode,
    EpisodeOrder,
    FixOptions,
    JudgePatch,
    Mutate,
    Mutation,
    Prepare,
)
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding, FindingState
from vinv.messages.verdict import Verdict
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.layout import Workspace

R = TypeVar("R")
MAX_DIFF_LINES = 400


class Desk(Protocol):
    """The ledger, the verifier and the user, as an episode reaches them."""

    async def save(self, episode: Episode, *findings: Finding) -> None: ...
    async def ask(self, order: EpisodeOrder, result: type[R]) -> R: ...
    def say(self, note: str) -> None: ...


class Sitting:
    def __init__(
        self,
        workspace: Workspace,
        desk: Desk,
        episode: Episode,
        options: FixOptions,
        judge: Agent | None,
        scratch: Path,
    ) -> None:
        self.workspace, self.desk, self.episode, self.options = workspace, desk, episode, options
        self.judge, self.scratch = judge, scratch
        self.vault = Vault(episode.token)
        self._seed = secrets.randbits(48) if options.seed is None else options.seed
        self._candidate = scratch / "candidate"

    async def update(self, finding_state: FindingState | None = None, **fields: Any) -> None:
        self.episode = replace(self.episode, updated=time.time(), **fields)
        finding = self.episode.finding
        is_stored = finding_state and finding.kind != CANNOT_START
        changed = [replace(finding, state=finding_state)] if is_stored else []
        await self.desk.save(self.episode, *changed)

    async def record(self, attempt: Attempt, **fields: Any) -> None:
        """A later word on an attempt replaces the earlier one."""
        await self.update(
            attempts=(*self.episode.attempts[: attempt.number - 1], attempt), **fields
        )

    async def copy_tree(self, base: Path) -> Site:
        applied = self.vault.applied().patch
        return await to_thread.run_sync(Site.of, self.workspace.root, base, applied)

    def docket(self, site: Site) -> Docket:
        disputed = tuple(map(str, sorted(self.vault.disputed.glob("*/"))))
        finding, vault = self.episode.finding, str(self.vault.hidden)
        budget_s, memory = self.options.budget_s, self.options.memory
        return Docket(finding, str(site.base), vault, self._seed, budget_s, disputed, memory)

    async def prepare(self, site: Site) -> Charge:
        shutil.rmtree(self.vault.hidden, ignore_errors=True)
        self.vault.hidden.mkdir()
        return await self.desk.ask(Prepare(self.docket(site)), Charge)

    async def brief(self, site: Site, charge: Charge, goal: str, how: str) -> tuple[str, Attempt]:
        """The next attempt's pack, and its record so far. The hidden cases are then sealed."""
        episode, number = self.episode, len(self.episode.attempts) + 1
        cases = sorted(self.vault.disputed.glob("*/*"))
        shown = [("The user's counterexamples", file.read_text("utf-8-sig")) for file in cases]
        charge = replace(charge, evidence=(*_redacted_sections(shown), *charge.evidence))

        def compose() -> tuple[str, Attempt]:
            choice = choose_pack(self.workspace, episode, self._seed)
            found = evidence(self.workspace, site.base, episode.finding, choice.arm)
            text = pack.compose(episode, charge, found, goal, how, self.options.pack_tokens)
            verdict = unfinished("verify", "The attempt was not judged.")
            concealment.seal(self.vault)
            return text, Attempt(number, verdict, pack=choice, pack_tokens=pack.tokens_in(text))

        return await to_thread.run_sync(compose)

    async def unseal(self, site: Site) -> None:
        """Cases that the agent may have seen are replaced."""
        if not concealment.is_sealed(self.vault):
            self._seed, told = secrets.randbits(48), concealment.REDRAWN
            await self.prepare(site)
        elif concealment.shows_reads(self.vault.path):
            told = concealment.UNREAD
        else:
            told = concealment.UNWATCHED
        is_hiding = any(self.vault.hidden.iterdir())
        self.episode = replace(self.episode, concealment=told if is_hiding else "")

    async def judged(self, site: Site, attempt: Attempt, patch: Patch) -> Attempt:
        """It is on record as unfinished until every gate has answered."""
        diff = await to_thread.run_sync(_readable, site, patch)
        attempt = replace(attempt, diff=diff, files=tuple(change.path for change in patch))
        await self.record(
            replace(attempt, verdict=unfinished("verify", "It did not finish.")), state="judging"
        )
        self.desk.say(f"Attempt {attempt.number}: judging {', '.join(attempt.files)}")
        await to_thread.run_sync(site.build, patch, self._candidate)
        verdict = await self.desk.ask(JudgePatch(self.docket(site), str(self._candidate)), Verdict)
        if self.judge:
            finding, folder = self.episode.finding, self.scratch / "review"
            await to_thread.run_sync(site.lend, folder)
            review = partial(
                opinions.reviewed, verdict, self.judge, finding, as_diff(patch), folder
            )
            verdict = await self.babysat(review)
        return replace(attempt, verdict=verdict)

    async def apply(self, attempt: Attempt, edits: Patch, patch: Patch) -> None:
        """Raises `Conflict`, with nothing written."""
        await self.record(attempt, state="applying")
        await to_thread.run_sync(land, self.workspace, edits, self.vault, attempt.number, patch)
        detail = f"{', '.join(attempt.files)} changed."
        await self.update("fixed", state="verified", detail=detail, applied=attempt.number)

    async def smoke_test(self, site: Site, patch: Patch) -> None:
        """Only once the patch is in, so that no agent of this episode can be shown a survivor."""
        lines = {c.path: written_lines(c) for c in patch if c.after and _is_app_code(c.path)}
        if not (lines and self.options.mutants):
            return
        order = Mutate(self.docket(site), str(self._candidate), lines, self.options.mutants)
        try:
            await self.update(mutation=await self.desk.ask(order, Mutation))
        except VinvError as error:
            self.desk.say(f"The mutation smoke test did not run: {error.problem}")

    async def babysat(self, call: Callable[[Watcher], R]) -> R:
        """Run an agent in a thread. Cancelling this ends the agent."""
        babysitter = Babysitter(lambda note: from_thread.run_sync(self.desk.say, note))

        def watch(line: str | None) -> None:
            from_thread.check_cancelled()
            babysitter(line)

        return await to_thread.run_sync(call, watch)


def _is_app_code(path: str) -> bool:
    is_test = any(part.startswith(("test", "conftest")) for part in Path(path).parts)
    return path.endswith(".py") and not is_test


def _readable(site: Site, patch: Patch) -> str:
    lines = Excerpts(site.base).redact(as_diff(patch)).split("\n")
    more = [f"... {len(lines) - MAX_DIFF_LINES} more lines"] if len(lines) > MAX_DIFF_LINES else []
    return "\n".join([*map(redact.text, lines[:MAX_DIFF_LINES]), *more])


def _redacted_sections(sections: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(label, "\n".join(map(redact.text, text.split("\n")))) for label, text in sections]
