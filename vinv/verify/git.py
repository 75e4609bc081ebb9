"""Questions for git. None of them writes to the repo or reaches a remote."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

from vinv.messages.errors import VinvError

_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1", "GIT_NO_LAZY_FETCH": "1"}
# Prose, and the settings of editors and agents: no app reads these.
BYSTANDERS = re.compile(
    r"(^|/)(\.(git\w*|claude|codex|cursor|devin|gemini|idea|vscode)(/|$)|\.mcp\.json$"
    r"|LICEN[CS]E[^/]*$)|\.(md|rst)$"
)
_PLAIN = ("core.fsmonitor=false", "core.splitIndex=false", "core.sparseCheckout=false")


def git(root: Path, *arguments: str, index: Path | None = None, given: str = "") -> str:
    """With `index`, that file stands in for the user's index."""
    options = [word for setting in _PLAIN if index for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", *options, *arguments],
            cwd=root,
            env=os.environ | _QUIET | ({"GIT_INDEX_FILE": str(index)} if index else {}),
            input=os.fsencode(given),
            capture_output=True,
        )
    except FileNotFoundError as error:
        raise VinvError("git is not installed.", "Install it, and run again.") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise VinvError(f"`git {arguments[0]}` failed: {said}")
    return os.fsdecode(done.stdout)


def listed(root: Path, command: str, *arguments: str, index: Path | None = None) -> set[str]:
    return set(git(root, command, "-z", *arguments, index=index).split("\0")) - {""}


def commit_of(root: Path, ref: str) -> str:
    try:
        git(root, "rev-parse", "--git-dir")
    except VinvError as error:
        raise VinvError(
            f"A change is judged against a commit, and git cannot read {root}. {error.problem}",
            "Run `git init`, and commit the code as it was before the change.",
        ) from error
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
    except (VinvError, ValueError) as error:
        raise VinvError(
            f"{ref!r} is not a commit in this repo.",
            "Name a branch, tag or commit with --base. A new repo needs a first commit.",
        ) from error


def holds_python(root: Path) -> bool:
    """False outside a git repo."""
    try:
        return bool(listed(root, "ls-files", "--cached", "--others", "--exclude-standard", "*.py"))
    except VinvError:
        return False


def tree_state(root: Path, commit: str) -> str:
    """A quick digest of how the working tree differs from a commit. Empty if it does not."""
    paths = listed(root, "diff", "--name-only", "--relative", "--no-renames", commit, "--")
    paths |= listed(root, "ls-files", "--others", "--exclude-standard")
    # Git does not look at a file that is marked `assume-unchanged` or `skip-worktree`.
    paths |= {entry[2:] for entry in listed(root, "ls-files", "-v") if entry[0] in "Ssh"}
    paths = {path for path in paths if not BYSTANDERS.search(path)}
    digest = hashlib.sha256(commit.encode())
    for path in sorted(paths):
        digest.update(os.fsencode(path) + b"\0")
        if os.path.lexists(root / path):
            status = os.lstat(root / path)
            digest.update(repr((status.st_size, status.st_ctime_ns)).encode())
    return digest.hexdigest() if paths else ""


def only_committed_since(root: Path, commit: str) -> bool:
    """Whether HEAD has moved from `commit` by new commits alone, with no pull or checkout."""
    for entry in git(root, "reflog", "-n", "200", "--format=%H %gs").splitlines() if commit else ():
        reached, _, how = entry.partition(" ")
        if reached == commit or not how.startswith(("commit:", "commit (amend)")):
            return reached == commit
    return False
