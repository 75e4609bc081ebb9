"""Follows recipes: signs up and logs in when an identity is first needed, and again when lost."""

import base64
import secrets
import time
from dataclasses import dataclass

from vinv.exercise.login.courier import Courier
from vinv.exercise.login.door import came_back
from vinv.exercise.login.letters import codes_in
from vinv.exercise.login.session import Account, Session
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import Lookup, Source, UnresolvedError, parse_identity
from vinv.exercise.wire.request import as_text, to_bytes
from vinv.messages.case import ADMIN, ANONYMOUS, FROM_IDENTITY, Json, Step
from vinv.messages.login import Entrance, Proof, Recipe

_MAIL_WAITS_S = (0.01, 0.05, 0.2, 0.75)
_SHORTEST_SECRET = 16  # of a cookie or a code; a shorter one may be an ordinary word


class LoginError(Exception):
    """An identity could not be taken on. The text is free of secrets."""


@dataclass(repr=False)
class Visitor:
    """An identity that is logged in."""

    identity: str
    account: Account
    session: Session
    checked_at: float = 0.0
    changes_seen: int = 0  # the runner's count of writes to accounts, when last checked
    writes_seen: int | None = None  # and of all writes


class Keeper:
    def __init__(self, courier: Courier) -> None:
        self._courier = courier
        self._accounts_made = 0
        self._proven: set[Recipe] = set()
        self.visitors: dict[str, Visitor] = {}
        self.lost: dict[str, str] = {}  # why, by identity; a reset brings them back
        self.founder = Account.fresh(ADMIN)
        courier.on_new_world = self._set_up_again

    def forget_world(self) -> None:
        self.visitors.clear()
        self.lost.clear()
        self._accounts_made = 0

    def visitor(self, identity: str) -> Visitor:
        if identity not in self.visitors:
            recipe = self._courier.plan.recipe(identity)
            if recipe is None:
                raise LoginError(f"no way is known to log in as {identity}")
            if identity in self.lost:
                raise LoginError(self.lost[identity])
            try:
                self.visitors[identity] = self._arrive(recipe)
            except LoginError as error:
                self.lost[identity] = f"could not log in as {identity}: {error}"
                raise LoginError(self.lost[identity]) from None
        return self.visitors[identity]

    def recover(self, visitor: Visitor) -> Visitor:
        """Log in again; if the account is gone, locked or changed, make another."""
        recipe = self._courier.plan.recipe(visitor.identity)
        assert recipe is not None
        again = Visitor(visitor.identity, visitor.account, Session())
        try:
            self._enter_all(recipe.entrances, again, None)
            self._check(again)
        except LoginError:
            del self.visitors[visitor.identity]
            self._proven.discard(recipe)
            return self.visitor(visitor.identity)
        self.visitors[visitor.identity] = again
        return again

    def is_logged_in(self, visitor: Visitor) -> bool | None:
        """None if the app has no page that would tell, or did not answer it."""
        recipe = self._courier.plan.recipe(visitor.identity)
        checks = recipe.checks if recipe else ()
        visitor.checked_at = time.monotonic()
        replies = [self.send(check, visitor) for check in checks]
        if any(reply.denied or reply.status in (302, 303, 400, 404) for reply in replies):
            return False
        return True if replies and all(map(is_success, replies)) else None

    def new_account(self, identity: str, renamed: bool = False) -> Account:
        """The usual name keeps runs alike, but a live service may have it from an earlier run."""
        self._accounts_made += renamed
        suffix = str(self._accounts_made) if renamed else ""
        account = Account.fresh(identity, secrets.token_hex(3) if self._courier.guard else suffix)
        self._courier.vault.remember(account.password)
        return account

    def send(self, step: Step, visitor: Visitor) -> Reply:
        return self._courier.send(step, visitor.session, self._lookup(visitor))

    def sign_up(self, step: Step, visitor: Visitor) -> Reply:
        sender = visitor if step.identity in (ANONYMOUS, visitor.identity) else None
        session = (sender or self.visitor(step.identity)).session
        self._courier.mail = ()
        reply = self._courier.send(step, session, self._lookup(visitor), purpose="sign-up")
        visitor.session.forget_csrf()
        if self._courier.guard is not None:
            self._courier.guard.name_account(visitor.identity, visitor.account.username, reply)
        return reply

    def letters(self, answer: Reply) -> tuple[str, ...]:
        """The mail since a sign-up. What a thread writes later comes with a later answer."""
        is_expected = answer.feedback is not None and not codes_in((), answer.json)
        for wait_s in _MAIL_WAITS_S:
            if is_expected and not self._courier.mail:
                time.sleep(wait_s)
                self._courier.get("/", Session())
        return self._courier.mail

    def let_mail_pass(self) -> None:
        """Or an earlier account's late mail would be taken for the next one's."""
        time.sleep(sum(_MAIL_WAITS_S))
        self._courier.get("/", Session())

    def activate(self, step: Step, visitor: Visitor, codes: dict[str, str]) -> Reply:
        def lookup(key: str, text: str) -> Json:
            if key == FROM_IDENTITY:
                return self._lookup(visitor)(key, text)
            if text not in codes:
                raise UnresolvedError("no mail with its code was seen")
            if len(codes[text]) >= _SHORTEST_SECRET:
                self._courier.vault.remember(codes[text])
            return codes[text]

        return self._courier.send(step, visitor.session.copy(), lookup, purpose="sign-up")

    def set_up(self, step: Step) -> Reply:
        self._courier.vault.remember(self.founder.password)
        return self.sign_up(step, Visitor(ADMIN, self.founder, Session()))

    def enter(self, entrance: Entrance, visitor: Visitor, latest: Reply | None) -> Reply | None:
        """Take one way in. `latest` is the answer before, in case that one holds the token."""
        if entrance.step is not None:
            latest = self.submit(entrance.step, visitor)
            if not latest.normal or came_back(latest):
                raise LoginError(self.explain(entrance.step, latest))
        self.carry(entrance.proof, visitor, latest)
        return latest

    def submit(self, login: Step, visitor: Visitor) -> Reply:
        reply = self._courier.send(login, visitor.session, self._lookup(visitor), purpose="login")
        visitor.session.forget_csrf()
        for value in visitor.session.cookies.values():
            if len(value) >= _SHORTEST_SECRET:
                self._courier.vault.remember(value)
        return reply

    def carry(self, proof: Proof, visitor: Visitor, latest: Reply | None) -> None:
        """Make the session carry a proof from now on."""
        session, account = visitor.session, visitor.account
        if proof.kind == "given":
            session.headers |= {name.lower(): value for name, value in account.headers.items()}
        elif proof.kind == "basic":
            pair = f"{as_text(account.attribute(proof.account))}:{account.password}"
            encoded = base64.b64encode(to_bytes(pair)).decode()
            self._courier.vault.remember(encoded)
            session.headers["authorization"] = f"Basic {encoded}"
        elif proof.kind != "cookie":
            token = as_text(_read(proof.source, latest)) if proof.source else account.password
            self._courier.vault.remember(token)
            if proof.kind == "query":
                session.query[proof.name] = token
            else:
                session.headers[proof.name.lower()] = proof.prefix + token

    def explain(self, step: Step, reply: Reply) -> str:
        """Never quotes the body, which may echo a password."""
        fault = reply.feedback and reply.feedback.fault
        cause = f" ({fault.exception})" if fault and not fault.deliberate else ""
        if reply.outcome != "answered":
            return f"{step.unit}: {reply.detail}{cause}"
        if came_back(reply):
            return f"{step.unit} showed its form again"
        return f"{step.unit} answered {reply.status}{cause}"

    def _set_up_again(self) -> None:
        """An app that has only restarted refuses this, and the founder's account still holds."""
        if self._courier.plan.set_up is not None and self._courier.guard is None:
            self.set_up(self._courier.plan.set_up)

    def _arrive(self, recipe: Recipe) -> Visitor:
        if recipe.is_founder:
            return self._follow(recipe, self.founder)
        if recipe.credential is not None:
            credentials = self._courier.access.credentials
            if recipe.credential >= len(credentials):
                raise LoginError("the service's settings no longer hold its account")
            return self._follow(recipe, Account.seeded(credentials[recipe.credential]))
        try:
            return self._follow(recipe, self.new_account(recipe.identity))
        except LoginError as error:
            first = str(error)
        try:
            return self._follow(recipe, self.new_account(recipe.identity, renamed=True))
        except LoginError as error:
            if str(error) == first:
                raise
            raise LoginError(f"{first}; under another name, {error}") from None

    def _follow(self, recipe: Recipe, account: Account) -> Visitor:
        visitor = Visitor(recipe.identity, account, Session())
        latest = None
        if recipe.sign_up is not None:
            latest = self.sign_up(recipe.sign_up, visitor)
            if not 0 < latest.status < 400 or came_back(latest):
                raise LoginError(self.explain(recipe.sign_up, latest))
            if recipe.id_source and recipe.id_step is None:
                account.id = _read(recipe.id_source, latest)
            if recipe.activation is not None:
                self._activate_new(recipe.activation, visitor, latest)
        if not recipe.stays_signed_in:
            visitor.session = Session()
        self._enter_all(recipe.first_entrances, visitor, latest)
        # What has worked from a reset world will again, and resets should stay cheap.
        if recipe not in self._proven:
            self._check(visitor)
            self._proven.add(recipe)
        if recipe.id_step is not None:
            account.id = _read(recipe.id_source, self.send(recipe.id_step, visitor))
        return visitor

    def _activate_new(self, step: Step, visitor: Visitor, answer: Reply) -> None:
        codes = codes_in(self.letters(answer), answer.json)
        if not is_taken(reply := self.activate(step, visitor, codes)):
            raise LoginError(self.explain(step, reply))

    def _enter_all(
        self, entrances: tuple[Entrance, ...], visitor: Visitor, latest: Reply | None
    ) -> None:
        for entrance in entrances:
            latest = self.enter(entrance, visitor, latest)

    def _check(self, visitor: Visitor) -> None:
        if self.is_logged_in(visitor) is False:
            raise LoginError("protected routes still refuse it after the login")

    def _lookup(self, visitor: Visitor) -> Lookup:
        def lookup(key: str, text: str) -> Json:
            if key != FROM_IDENTITY:
                raise UnresolvedError("a login cannot refer to a step")
            return visitor.account.attribute(parse_identity(text)[1])

        return lookup


def is_success(reply: Reply) -> bool:
    return reply.outcome == "answered" and 200 <= reply.status < 300


def is_taken(reply: Reply) -> bool:
    """An activation that goes well often ends on the login page, as a refusal would."""
    return reply.outcome == "answered" and reply.status < 400


def _read(source: str, reply: Reply | None) -> Json:
    try:
        if reply is None:
            raise UnresolvedError("only its sign-up hands out the token")
        return Source.parse(source).read(reply)
    except UnresolvedError as error:
        raise LoginError(str(error)) from None
