"""The one runner of cases, for exploring, shrinking, replay and regression."""

import re
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from vinv.exercise.login import words
from vinv.exercise.login.courier import Courier
from vinv.exercise.login.keeper import Keeper, LoginError, Visitor
from vinv.exercise.login.session import Session
from vinv.exercise.remote.target import RemoteTarget
from vinv.exercise.target import Target
from vinv.exercise.wire import Reply, Request
from vinv.exercise.wire.references import Lookup, UnresolvedError, parse_from, parse_identity
from vinv.exercise.wire.request import SAFE_METHODS, fill_path
from vinv.messages.case import ANONYMOUS, FROM_STEP, Case, Json, Step
from vinv.messages.feedback import RouteTable
from vinv.messages.login import LoginPlan
from vinv.messages.service import AppExit

_NO_LOGIN = LoginPlan()
_TRUSTED_FOR_S = 1.0  # how long a checked login is believed, if nothing speaks against it
_CHECKING_SHARE = 0.03  # of the time; a login that is slow to check is believed for longer
_GIST_CHARACTERS = 200


class Runner:
    """Sends steps under their identities, which log in when first used. Not thread-safe.

    `pulse` is called before each request and while waiting out a 429, to show signs of life.
    """

    def __init__(
        self,
        target: Target,
        login: LoginPlan = _NO_LOGIN,
        timeout: float = 5.0,
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        self._target = target
        self._timeout = timeout
        guard = target.guard if isinstance(target, RemoteTarget) else None
        self.courier = Courier(target.access, login, guard, pulse)
        self.keeper = Keeper(self.courier)
        self._stranger = Session()  # as it stood when it held nothing but a CSRF token
        self._anonymous = Session()
        self._writes = self._account_writes = 0
        self._given_anyway: set[Hashable] = set()  # doubtful answers, though the login held
        self._trusted_for_s = _TRUSTED_FOR_S
        self._is_hasty = False
        self._own_failures: set[tuple[str, str | None]] = set()  # unit and exception

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def login(self) -> LoginPlan:
        return self.courier.plan

    @property
    def identities(self) -> tuple[str, ...]:
        known = (recipe.identity for recipe in self.login.recipes)
        return (ANONYMOUS, *(name for name in known if name not in self.keeper.lost))

    @property
    def lost(self) -> bool:
        """Whether an identity has been wrecked so that only a reset brings it back."""
        return bool(self.keeper.lost)

    @property
    def resettable(self) -> bool:
        return self.courier.guard is None

    @property
    def requests(self) -> int:
        return self.courier.client.requests

    @property
    def blocked(self) -> set[str]:
        """The destinations that containment refused."""
        return self.courier.blocked

    @contextmanager
    def in_haste(self) -> Iterator[None]:
        """Check logins less often. Not for cases that are kept: a replay would then differ."""
        self._is_hasty = True
        try:
            yield
        finally:
            self._is_hasty = False

    def redact(self, text: str) -> str:
        return self.courier.vault.redact(text)

    def describe(self) -> RouteTable | None:
        return self.courier.client.describe()

    def get(self, path: str) -> Reply:
        """Read a literal path as a stranger, with time for a slow first answer."""
        return self.courier.get(path, Session())

    def fetch(self, path: str) -> bytes | None:
        """The body of a path that answers a stranger with 200."""
        reply = self.get(path)
        return reply.body if reply.status == 200 else None

    def run(self, case: Case, timeout: float | None = None) -> list[Reply]:
        """One reply for each step, in the world as it stands."""
        replies: list[Reply] = []
        for step in case.steps:
            replies.append(self.step(step, replies, timeout))
        return replies

    def step(
        self, step: Step, earlier: Sequence[Reply] = (), timeout: float | None = None
    ) -> Reply:
        """With nothing `earlier`, a new case begins, and the anonymous identity starts afresh."""
        if not earlier:
            self._anonymous = self._stranger.copy()
        try:
            if step.identity == ANONYMOUS:
                reply = self._send_anonymously(step, earlier, timeout or self._timeout)
            else:
                reply = self._send_logged_in(step, earlier, timeout or self._timeout)
        except LoginError as error:
            return Reply("not-sent", str(error))
        self._count_write(step, reply)
        if server := self._server_lost(step, reply):
            return Reply("not-sent", f"the throwaway {server} ended, and was started again")
        return reply

    def aside(self, step: Step, earlier: Sequence[Reply], timeout: float) -> Reply:
        """A step that is no part of the case, and shares none of its anonymous cookies."""
        kept, self._anonymous = self._anonymous, self._stranger.copy()
        try:
            return self.step(step, earlier, timeout)
        finally:
            self._anonymous = kept

    def prepare(self, step: Step, earlier: Sequence[Reply]) -> Request | None:
        """A step's request, logged in, for a caller that sends it in its own way."""
        try:
            is_stranger = step.identity == ANONYMOUS
            session = self._anonymous if is_stranger else self.keeper.visitor(step.identity).session
            return self.courier.prepare(step, session, self._lookup(earlier))
        except (LoginError, UnresolvedError):
            return None

    def reset(self) -> None:
        """A live service cannot be reset: what this run planted in it is removed instead."""
        if (guard := self.courier.guard) is not None:
            guard.tear_down(self.step)
            return
        self.courier.forget_world()
        self.keeper.forget_world()
        self._stranger = Session()
        self._anonymous = Session()
        self._target.reset()

    def revive(self) -> AppExit | None:
        if (ended := self._target.revive()) is not None:
            # Sessions and accounts may have lived in the process that died.
            self.courier.forget_world()
            self.keeper.lost.clear()
            self._stranger = Session()
            self._account_writes += 1
        return ended

    def close(self) -> None:
        try:
            if (guard := self.courier.guard) is not None:
                guard.tear_down(self.step)
                visitors = self.keeper.visitors.values()
                guard.close_accounts(self.step, {v.identity: v.account.username for v in visitors})
        finally:
            self.courier.client.close()

    def _server_lost(self, step: Step, reply: Reply) -> str:
        """An app is not to blame for failing without its database. Asked once for each failure."""
        if reply.outcome != "answered" or reply.status < 500 or not self.resettable:
            return ""
        fault = reply.feedback and reply.feedback.fault
        failure = (step.unit, fault.exception if fault else None)
        if failure not in self._own_failures and (ended := self.revive()) and ended.server:
            return ended.server
        self._own_failures.add(failure)
        return ""

    def _send_anonymously(self, step: Step, earlier: Sequence[Reply], timeout: float) -> Reply:
        if not earlier and step.method not in SAFE_METHODS and self.login.csrf:
            self.courier.fetch_token(self._stranger, fill_path(step.path, {}))
            self._anonymous = self._stranger.copy()
        lookup = self._lookup(earlier)
        reply = self.courier.send(step, self._anonymous, lookup, timeout)
        if reply.cookies and words.LOGIN.search(step.path):
            self._stranger = Session()  # a session kept on the server may now be logged in
        return reply

    def _send_logged_in(self, step: Step, earlier: Sequence[Reply], timeout: float) -> Reply:
        visitor, lookup = self.keeper.visitor(step.identity), self._lookup(earlier)
        reply = self.courier.send(step, visitor.session, lookup, timeout)
        if not self._in_doubt(visitor, step, reply):
            return reply
        visitor.changes_seen = self._account_writes
        visitor.writes_seen = self._writes
        logged_in = self.keeper.is_logged_in(visitor)
        checking_s = time.monotonic() - visitor.checked_at
        self._trusted_for_s = max(_TRUSTED_FOR_S, checking_s / _CHECKING_SHARE)
        if logged_in or (logged_in is None and (reply.status == 403 or not reply.denied)):
            self._given_anyway.add(_gist(step, reply))
            return reply
        visitor = self.keeper.recover(visitor)
        visitor.changes_seen = self._account_writes
        if not reply.denied and step.method not in SAFE_METHODS and reply.status < 400:
            return reply  # it may have been carried out
        reply = self.courier.send(step, visitor.session, lookup, timeout)
        self._given_anyway.add(_gist(step, reply))
        return reply

    def _in_doubt(self, visitor: Visitor, step: Step, reply: Reply) -> bool:
        """Whether this answer could mean that the login no longer holds."""
        accounts_changed = visitor.changes_seen != self._account_writes
        # Apps also say "inactive user" with 400, "no such user" with 404, or send you home.
        if not reply.denied and not (accounts_changed and reply.status in (302, 303, 400, 404)):
            return False
        age_s = time.monotonic() - visitor.checked_at
        is_new = _gist(step, reply) not in self._given_anyway
        if not self._is_hasty:
            return accounts_changed or is_new or age_s > _TRUSTED_FOR_S
        if reply.denied and self._names_a_stranger(step):
            return False
        # Reads seldom end a login, and a large app has hundreds that refuse an ordinary user.
        may_have_ended = visitor.writes_seen != self._writes
        is_suspect = (accounts_changed and reply.denied) or (is_new and may_have_ended)
        return is_suspect or age_s > self._trusted_for_s

    def _names_a_stranger(self, step: Step) -> bool:
        """An identity's own account is named by a reference; a literal is someone else's."""
        values = (step.inputs.path.get(name) for name in self.login.account_params)
        return any(isinstance(value, str | int) for value in values)

    def _count_write(self, step: Step, reply: Reply) -> None:
        if reply.outcome == "not-sent" or 400 <= reply.status < 500 or reply.denied:
            return
        if step.method not in SAFE_METHODS:
            self._writes += 1
            owned = any(name in step.inputs.path for name in self.login.account_params)
            self._account_writes += owned or bool(words.TOUCHES_ACCOUNTS.search(step.path))
        elif words.LOGOUT.search(step.path):
            self._account_writes += 1

    def _lookup(self, earlier: Sequence[Reply]) -> Lookup:
        def lookup(key: str, text: str) -> Json:
            if key != FROM_STEP:
                identity, attribute = parse_identity(text)
                return self.keeper.visitor(identity).account.attribute(attribute)
            number, source = parse_from(text)
            if number >= len(earlier):
                raise UnresolvedError(f"step {number} has not run")
            return source.read(earlier[number])

        return lookup


def _gist(step: Step, reply: Reply) -> Hashable:
    """The same for two answers that differ only in an id."""
    said = "" if reply.denied else reply.location or reply.text[:_GIST_CHARACTERS]
    return step.identity, step.unit, reply.status, re.sub(r"\d+", "", said)
