"""Taking a fix back, or challenging it."""

import shutil
import time
from pathlib import Path

from anyio import to_thread
from msgspec.structs import replace

from vinv.episodes.landing import land
from vinv.episodes.patch import Conflict, inverse, rebased
from vinv.episodes.site import Site
from vinv.episodes.sitting import Sitting
from vinv.exercise.bank.written import FILE_NAME, load_cases
from vinv.messages.episode import Challenge, Dispute
from vinv.messages.errors import VinvError
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.settings import read_text


async def revert(sitting: Sitting) -> None:
    """Later edits to the same files are kept. If one overlaps the patch, nothing is written."""
    episode, workspace = sitting.episode, sitting.workspace
    if episode.state == "waiting" and not episode.applied:
        await sitting.update(state="reverted", detail="It is closed. No file was changed.")
        return
    if not episode.applied:
        raise VinvError(f"{episode.id} has nothing in your files to undo: it is {episode.state}.")
    if not (patch := sitting.vault.applied().patch):
        raise VinvError(
            f"The patch of {episode.id} is no longer in {sitting.vault.path.parent}.",
            f"Undo it by hand: `vinv episodes {episode.id}` shows the diff.",
        )
    try:
        undoing = await to_thread.run_sync(rebased, inverse(patch), workspace.root)
        await to_thread.run_sync(land, workspace, undoing, sitting.vault, 0, ())
    except Conflict as conflict:
        raise VinvError(
            f"{conflict.problem} Nothing was changed.",
            f"Undo those first, or this by hand: `vinv episodes {episode.id}` shows the diff.",
        ) from None
    detail = f"Undid its changes to {', '.join(change.path for change in patch)}."
    await sitting.update("open", state="reverted", detail=detail, applied=0)


async def dispute(sitting: Sitting, reason: str, cases: Path | None) -> None:
    """The patch stays in the user's tree until a better one replaces it, or it is reverted."""
    episode = sitting.episode
    if not episode.applied:
        raise VinvError(f"{episode.id} has no verified fix to dispute: it is {episode.state}.")
    names = await _upheld(sitting, cases) if cases else ()
    disputes = (*episode.disputes, Dispute(redact.text(reason.strip()), names, time.time()))
    detail = f"`vinv fix {episode.id}` carries it on; `vinv revert {episode.id}` undoes it."
    await sitting.update("open", state="reopened", detail=detail, disputes=disputes, mutation=None)


async def _upheld(sitting: Sitting, file: Path) -> tuple[str, ...]:
    finding = sitting.episode.finding
    if not finding.case:
        raise VinvError(
            f"A counterexample is made of requests, and {finding.id} is not.", "Give --reason."
        )
    if not file.exists():
        raise VinvError(f"There is no {file}.", f"Give --case a file in the form of {FILE_NAME}.")
    folder = sitting.scratch / "cases"
    folder.mkdir()
    (folder / FILE_NAME).write_text(read_text(file), "utf-8")
    try:
        load_cases(folder)
    except VinvError as error:
        raise VinvError(error.problem.replace(FILE_NAME, str(file), 1), error.next_step) from None
    today = await to_thread.run_sync(Site.of, sitting.workspace.root, sitting.scratch / "base")
    docket = replace(sitting.docket(today), disputed=(str(folder),))
    names = await sitting.desk.ask(Challenge(docket), tuple[str, ...])
    kept = sitting.vault.disputed / str(len(sitting.episode.disputes))
    shutil.copytree(folder, kept, dirs_exist_ok=True)
    return names
