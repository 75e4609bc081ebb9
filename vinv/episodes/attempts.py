"""An episode with an agent that vinv starts: each attempt edits a fresh copy."""

import time
from dataclasses import dataclass, field
from functools import partial

from anyio import to_thread
from msgspec.structs import replace

from vinv.agents.gateway import Agent, AgentFailed
from vinv.episodes import opinions, pack
from vinv.episodes.failure import failure_of, refusal, unfinished
from vinv.episodes.patch import Conflict, Patch, Unfit, composed, inverse, rebased
from vinv.episodes.site import Site
from vinv.episodes.sitting import Sitting
from vinv.index.excerpts import Excerpts
from vinv.messages.episode import Attempt, Charge
from vinv.messages.errors import VinvError
from vinv.tracer.probe._vinv_probe import redact

REBASES = 2
_SAID_CHARS = 500


async def run_attempts(sitting: Sitting, agent: Agent, goal: str, attempts: int) -> None:
    """Ends with the episode verified and applied, or with the user's tree untouched."""
    allowed = len(sitting.episode.attempts) + attempts
    await sitting.update(
        state="preparing", detail="", agent=agent.name, allowed=allowed, stall=None, pack_file=""
    )
    sitting.desk.say(f"Episode {sitting.episode.id}: deriving acceptance cases")
    site = await sitting.copy_tree(sitting.scratch / "base")
    await _Attempts(sitting, agent, goal, site, await sitting.prepare(site)).run()


@dataclass
class _Attempts:
    sitting: Sitting
    agent: Agent
    goal: str
    site: Site
    charge: Charge
    is_over: bool = field(default=False, init=False)

    async def run(self) -> None:
        sitting, first = self.sitting, len(self.sitting.episode.attempts)
        while True:
            attempt = await self._attempt()
            if self.is_over:
                return
            failure = failure_of(attempt.verdict)
            sitting.desk.say(f"Attempt {attempt.number}: {attempt.verdict.verdict}")
            if attempt.number >= sitting.episode.allowed:
                detail = "No attempt is left, and your files were not changed."
                await sitting.record(attempt, state=attempt.verdict.verdict, detail=detail)
                return
            sitting.desk.say(failure)
            await sitting.record(attempt, guidance="")
            if attempt.number > first + 1 and await self._stalls():
                return

    async def _attempt(self) -> Attempt:
        sitting, copy, started = self.sitting, self.sitting.scratch / "repo", time.monotonic()
        await to_thread.run_sync(self.site.lend, copy)
        prompt, attempt = await sitting.brief(self.site, self.charge, self.goal, pack.IN_A_COPY)
        await sitting.record(attempt, state="working")
        sitting.desk.say(f"Attempt {attempt.number}: {self.agent.name} is working")
        try:
            answer = await sitting.babysat(partial(self.agent.ask, prompt, copy, "edit"))
        except AgentFailed as error:
            await sitting.unseal(self.site)
            return replace(attempt, verdict=unfinished("agent", error.problem))
        await sitting.unseal(self.site)
        said = redact.text(Excerpts(self.site.base).redact(answer).strip()[-_SAID_CHARS:])
        attempt = replace(attempt, said=said, seconds=round(time.monotonic() - started, 1))
        try:
            patch = await to_thread.run_sync(self.site.edits_in, copy)
            if pack.gives_up(answer, edited=patch != self.site.disputed):
                return await self._decline(attempt)
            if not patch or patch == self.site.disputed:
                return replace(attempt, verdict=refusal("patch", "The agent changed nothing."))
            return await self._judge_and_apply(attempt, patch)
        except Unfit as error:
            return replace(attempt, verdict=refusal("patch", error.problem))

    async def _decline(self, attempt: Attempt) -> Attempt:
        self.is_over = True
        attempt = replace(attempt, verdict=unfinished("patch", "The agent says it cannot fix it."))
        await self.sitting.record(attempt, state="declined", detail=attempt.said)
        return attempt

    async def _judge_and_apply(self, attempt: Attempt, patch: Patch) -> Attempt:
        """If the user has meanwhile saved one of its files, the merge is judged afresh."""
        sitting = self.sitting
        for rebases_left in reversed(range(REBASES + 1)):
            attempt = await sitting.judged(self.site, attempt, patch)
            if attempt.verdict.verdict != "verified":
                return attempt
            self.is_over = True
            try:
                await sitting.apply(attempt, composed(inverse(self.site.disputed), patch), patch)
            except Conflict as conflict:
                obstacle: VinvError = conflict
            else:
                await sitting.smoke_test(self.site, patch)
                return attempt
            if not rebases_left:
                break
            try:
                patch = await self._rebased(patch)
            except VinvError as error:
                obstacle = error
                break
            self.is_over = False
        attempt = replace(attempt, verdict=unfinished("apply", obstacle.problem, attempt.verdict))
        detail = f"It passed, but was not applied. {obstacle.problem}"
        await sitting.record(attempt, state="inconclusive", detail=detail)
        return attempt

    async def _rebased(self, patch: Patch) -> Patch:
        self.sitting.desk.say("You have saved a file that the patch changes: merging")
        self.site = await self.sitting.copy_tree(self.site.base)
        patch = await to_thread.run_sync(rebased, patch, self.site.base)
        self.charge = await self.sitting.prepare(self.site)
        return patch

    async def _stalls(self) -> bool:
        sitting = self.sitting
        if not (stall := opinions.stall_in(sitting.episode)):
            return False
        # A plain command is promised one run for each attempt, and no other questions.
        judge = sitting.judge or (self.agent if self.agent.adapter else None)
        copy = sitting.scratch / "repo"
        await to_thread.run_sync(self.site.lend, copy)
        sitting.episode = await sitting.babysat(
            partial(opinions.bargained, sitting.episode, stall, judge, copy)
        )
        await sitting.update()
        return sitting.episode.state == "stalled"
