"""An episode with an agent that vinv cannot start: it reads a file and edits the tree in place."""

from anyio import to_thread
from msgspec.structs import replace

from vinv.episodes import pack
from vinv.episodes.failure import refusal, unfinished
from vinv.episodes.patch import Patch, Unfit
from vinv.episodes.site import Site
from vinv.episodes.sitting import Sitting
from vinv.episodes.vault import fetch, keep
from vinv.messages.base import Record
from vinv.messages.episode import Attempt, Charge

AGENT = "editor"


class _Kept(Record):
    """What a later process needs to judge the edits."""

    files: frozenset[str]
    disputed: Patch
    charge: Charge
    attempt: Attempt
    version: int = 1


async def hand_over(sitting: Sitting, goal: str) -> None:
    await sitting.update(state="preparing", detail="", agent=AGENT, stall=None, pack_file="")
    site = await sitting.copy_tree(sitting.vault.kept / "base")
    await _write_pack(sitting, site, await sitting.prepare(site), goal)


async def check(sitting: Sitting, goal: str) -> None:
    """Judge all that has changed since the hand-over. Edits that fail stay where they are."""
    root, kept = sitting.workspace.root, fetch(sitting.vault.kept / "site.json", _Kept)
    site = Site(sitting.vault.kept / "base", kept.files, kept.disputed)
    attempt = replace(kept.attempt, number=len(sitting.episode.attempts) + 1)
    await sitting.unseal(site)
    try:
        patch = await to_thread.run_sync(site.edits_in_place, root)
        if not patch or patch == site.disputed:
            raise Unfit("Nothing has changed since the pack was written.")
        attempt = await sitting.judged(site, attempt, patch)
        is_current = patch == await to_thread.run_sync(site.edits_in_place, root)
    except Unfit as error:
        attempt = replace(attempt, verdict=refusal("patch", error.problem))
    if attempt.verdict.verdict == "verified":
        if is_current:
            await sitting.apply(attempt, (), patch)
            await sitting.smoke_test(site, patch)
            return
        stale = unfinished("apply", "Files were saved while they were judged.", attempt.verdict)
        attempt = replace(attempt, verdict=stale)
    await sitting.record(attempt)
    await _write_pack(sitting, site, kept.charge, goal)


async def _write_pack(sitting: Sitting, site: Site, charge: Charge, goal: str) -> None:
    episode, workspace = sitting.episode, sitting.workspace
    text, attempt = await sitting.brief(site, charge, goal, pack.in_place(episode))
    keep(sitting.vault.kept / "site.json", _Kept(site.files, site.disputed, charge, attempt))
    file = workspace.state / "packs" / f"{episode.id}.md"
    file.parent.mkdir(exist_ok=True)
    file.write_text(text + "\n", "utf-8")
    shown = str(file.relative_to(workspace.root))
    detail = f"Have your agent read {shown}, then run `vinv fix {episode.id} --check`."
    await sitting.update(state="waiting", detail=detail, pack_file=shown, allowed=attempt.number)
