"""The base is the user's tree with the fix taken out again, and the fix is the solution."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from vinv.deficits.fixes import acceptance
from vinv.deficits.mining import Mine
from vinv.deficits.tasks.change import Change
from vinv.deficits.tasks.git import commit_files, git_paths
from vinv.deficits.tasks.making import Made
from vinv.deficits.tasks.writer import slug
from vinv.deficits.transcripts.episodes import symptom
from vinv.episodes import patch as patches
from vinv.episodes.acceptance.checks import Acceptance
from vinv.episodes.history import episodes, find_episode
from vinv.episodes.judges.requests import CASES
from vinv.episodes.site import Site
from vinv.episodes.vault import Vault, fetch
from vinv.messages.deficits import Candidate
from vinv.messages.episode import Episode
from vinv.messages.errors import VinvError
from vinv.services.discovery import discover
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

_RULES = (
    "Invalid input may be refused with a 4xx status. Valid requests must be answered as before. "
    "This repeats the fault against a running service:"
)


def from_episodes(
    workspace: Workspace, names: Sequence[str], mine: Mine, say: Callable[[str], None]
) -> Iterator[Candidate]:
    """With no names, every verified fix."""
    chosen = [find_episode(workspace, name) for name in names]
    for episode in chosen:
        if episode.state != "verified":
            raise VinvError(f"{episode.id} is {episode.state}.", "Only a verified fix is a task.")
    chosen = chosen or [each for each in episodes(workspace) if each.state == "verified"]
    if not chosen:
        raise VinvError("No fix has been verified in this repo.", "`vinv fix ID` makes one.")
    for episode in chosen:
        say(f"Running the acceptance cases of {episode.id}")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                made = _make(workspace, episode, mine, Path(scratch).resolve())
        except VinvError as error:
            made = Made("could_not_run", error.problem)
        title = f"{episode.finding.kind} in {episode.finding.unit}"
        folder = str(made.folder) if made.folder else None
        yield Candidate(episode.id, title, made.outcome, made.detail, folder)


def _make(workspace: Workspace, episode: Episode, mine: Mine, scratch: Path) -> Made:
    vault, finding, repo = Vault(episode.token), episode.finding, scratch / "repo"
    if finding.case is None:
        return Made("no_test_patch", "only vinv can tell whether this kind of finding is gone")
    site = Site.of(workspace.root, scratch / "base", vault.applied().patch)
    _copy_shareable(site, workspace.root, repo)
    [plan] = discover(workspace, load_settings(workspace), only=finding.service, source=repo)
    if servers := [store.kind for store in plan.stores if store.kind != "smtp"]:
        return Made("could_not_run", f"the service needs {servers[0]}, and a task has no servers")
    tests = acceptance.hidden_tests(finding, fetch(vault.hidden / CASES, Acceptance), plan)
    base = commit_files(repo, {}, "Start")
    patches.write(site.disputed, repo)
    change = Change(repo, base, commit_files(repo, tests, "Fix"))
    instruction = f"{symptom(finding)}\n\n{_RULES}\n\n```sh\n{finding.reproduce.strip()}\n```"
    name = slug(f"{episode.id} {finding.unit}")
    return mine.make(name, f"episode {episode.id}", instruction, change, acceptance.COMMAND)


def _copy_shareable(site: Site, root: Path, repo: Path) -> None:
    """A task travels, so it gets no uncommitted file that is not Python or part of the fix."""
    known = {*git_paths(root, "ls-files"), *(change.path for change in site.disputed)}
    for path in site.files:
        if path in known or path.endswith(".py") or path == "vinv.toml":
            (repo / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(site.base / path, repo / path)
