"""Episodes as they stand. These reads start nothing."""

from msgspec.structs import replace

from vinv.episodes.vault import Vault
from vinv.ledger.ledger_reader import read_episodes
from vinv.messages.episode import ACTIVE, UNFINISHED, Episode
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

PREFIX = "ep-"


def episodes(workspace: Workspace) -> list[Episode]:
    """Oldest first."""
    return [_as_it_stands(episode) for episode in read_episodes(workspace)]


def find_episode(workspace: Workspace, name: str) -> Episode:
    """By any prefix that only its id has, or else the latest for the finding of that id."""
    wanted, known = name.strip().lower(), episodes(workspace)
    own = wanted.removeprefix(PREFIX)
    matches = [each for each in known if own and each.id.startswith(PREFIX + own)]
    matches = matches or [each for each in known if each.finding.id == wanted][-1:]
    if len(matches) == 1:
        return matches[0]
    latest = ", ".join(each.id for each in (matches or known)[-5:])
    raise VinvError(
        f"{'Several episodes match' if matches else 'There is no episode'} {name!r}.",
        f"The latest: {latest}." if latest else "`vinv fix ID` starts one.",
    )


def open_episode(workspace: Workspace, finding_id: str) -> Episode | None:
    """The one that another `fix` of this finding would carry on."""
    for latest in [each for each in episodes(workspace) if each.finding.id == finding_id][-1:]:
        is_disputed = latest.applied and latest.state != "verified"
        if is_disputed or latest.state in (*UNFINISHED, "interrupted"):
            return latest
    return None


def _as_it_stands(episode: Episode) -> Episode:
    """The vault has the last word on the user's tree: vinv may be killed before it can save."""
    if episode.state not in ACTIVE and not episode.applied:
        return episode
    vault = Vault(episode.token)
    if vault.is_driven():
        return episode
    if vault.applied_file.exists() and (held := vault.applied().attempt) != episode.applied:
        return replace(episode, state="verified" if held else "reverted", detail="", applied=held)
    if episode.state in ACTIVE:
        return replace(
            episode, state="interrupted", detail=f"It was stopped while {episode.state}."
        )
    return episode
