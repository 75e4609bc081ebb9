"""git, without the settings of the user's that would change what it prints or runs."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from vinv.messages.errors import VinvError

_AUTHOR = {"NAME": "vinv", "EMAIL": "vinv@example.invalid", "DATE": "2000-01-01T00:00:00Z"}
_SETTINGS = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.fsmonitor",
    "GIT_CONFIG_VALUE_0": "false",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    **{f"GIT_{role}_{key}": v for role in ("AUTHOR", "COMMITTER") for key, v in _AUTHOR.items()},
}
# These read the user's repo, which may need their `safe.directory`.
_READS = ("diff-tree", "log", "ls-files", "pack-objects", "rev-list", "rev-parse")


def git(repo: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if arguments[0] not in _READS:
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=repo, env=env | _SETTINGS, input=stdin, capture_output=True
        )
    except OSError as error:
        raise VinvError(f"Cannot run git: {error.strerror}.", "Install it.") from error
    if done.returncode:
        raise VinvError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git_text(repo: Path, *arguments: str) -> str:
    return git(repo, *arguments).decode(errors="replace").strip()


def git_paths(repo: Path, command: str, *arguments: str) -> list[str]:
    return [os.fsdecode(path) for path in git(repo, command, "-z", *arguments).split(b"\0")[:-1]]


def pack_of(repo: Path, *commits: str) -> bytes:
    """These commits and their files, and none of their ancestors."""
    objects = git(repo, "rev-list", "--objects", "--no-walk", *commits)
    return git(repo, "pack-objects", "--quiet", "--stdout", stdin=objects)


def commit_files(repo: Path, files: Mapping[str, bytes | None], message: str) -> str:
    """Commit `repo`, which is vinv's own, with these files written. None removes one."""
    git(repo, "init", "--quiet", "--template=")
    for name, content in files.items():
        if content is None:
            (repo / name).unlink(missing_ok=True)
        else:
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_bytes(content)
    git(repo, "add", "--all", "--force")
    git(repo, "commit", "--quiet", "--allow-empty", "--message", message)
    return git_text(repo, "rev-parse", "HEAD")
