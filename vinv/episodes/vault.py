"""An episode's folder outside the workspace: its hidden cases, and its exact patch."""

import contextlib
import fcntl
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from vinv.episodes.patch import Patch
from vinv.messages.base import Record
from vinv.messages.codec import from_json, to_json
from vinv.messages.errors import VinvError
from vinv.workspace.layout import user_state

T = TypeVar("T")


class Applied(Record):
    """What an episode has in the user's tree."""

    attempt: int = 0
    patch: Patch = ()
    folders: tuple[str, ...] = ()  # those that it made
    version: int = 1


def new_token() -> str:
    return secrets.token_hex(16)


class Vault:
    def __init__(self, token: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{32}", token):
            raise VinvError("The episode's record is damaged.", "Start a new one with `vinv fix`.")
        self.path = user_state() / "episodes" / token
        self.hidden = self.path / "hidden"  # the judge's
        self.kept = self.path / "kept"  # the tree as it was, while an editor works in place
        self.disputed = self.path / "disputed"  # a folder for each file of counterexamples
        self.applied_file = self.path / "applied.json"

    def applied(self) -> Applied:
        return fetch(self.applied_file, Applied) if self.applied_file.exists() else Applied()

    @contextlib.contextmanager
    def driving(self) -> Iterator[None]:
        """One process works on an episode at a time. The kernel frees the lock however it ends."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.hidden.mkdir(parents=True, exist_ok=True)
            owner, sign = ((self.path / name).open("w") for name in ("owner", "sign"))
        except OSError as error:
            raise VinvError(
                f"Cannot write {self.path.parent}: {error.strerror}.",
                "vinv keeps acceptance cases and patches there. Set HOME to a writable folder.",
            ) from error
        with owner, sign:
            try:
                fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise VinvError(
                    "Another vinv is working on this episode.", "Let it finish, or stop it first."
                ) from None
            fcntl.flock(sign, fcntl.LOCK_EX)  # a lock apart, so that a reader turns no owner away
            yield

    def is_driven(self) -> bool:
        try:
            with (self.path / "sign").open() as sign:
                fcntl.flock(sign, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False


def keep(file: Path, record: object) -> None:
    draft = file.with_suffix(".draft")
    draft.write_bytes(to_json(record))
    draft.replace(file)


def fetch(file: Path, kind: type[T]) -> T:
    try:
        return from_json(file.read_bytes(), kind)
    except (OSError, msgspec.DecodeError) as error:
        raise VinvError(
            f"The episode's {file.name} is missing or damaged.", "Run `vinv fix` again."
        ) from error
