"""Spells a case out as the requests that the runner would send, logins included.

The shell lines and the exported test are two renderings of this one list.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from vinv.exercise.login import words
from vinv.exercise.login.courier import with_token
from vinv.exercise.wire import encode
from vinv.exercise.wire.references import (
    Source,
    UnresolvedError,
    parse_from,
    parse_identity,
    resolve,
)
from vinv.exercise.wire.request import SAFE_METHODS, clean_headers, fill_path, to_bytes
from vinv.messages.case import ANONYMOUS, FROM_STEP, Case, Inputs, Json, Step
from vinv.messages.login import LoginPlan, Proof, Recipe

Form = Literal["text", "url", "json"]

# Stands for a variable while a request is encoded; no encoding changes it.
_MARK = "VINV7VARIABLE{}X"
_MARKED = re.compile(r"VINV7VARIABLE(\d+)X")
_MARKED_IN_JSON = re.compile(r'"VINV7VARIABLE(\d+)X"')


@dataclass(eq=False)
class Variable:
    name: str
    plain: bool = False  # text that no encoding would need to escape
    source: Source | None = None  # where in an answer it is read
    forms: set[Form] = field(default_factory=set)  # how it is used


@dataclass(frozen=True)
class Use:
    variable: Variable
    form: Form


Text = list[str | Use]  # each string holds bytes, one to a character


@dataclass
class NewAccount:
    identity: str
    username: Variable
    email: Variable
    password: Variable


@dataclass
class FromEnvironment:
    variable: Variable


@dataclass
class FetchCsrf:
    variable: Variable
    browser: str
    pages: list[Text]


@dataclass
class Send:
    role: Literal["login", "check", "step", "last"]
    browser: str  # whose cookies
    keeps_cookies: bool  # whether cookies can matter
    method: str
    target: Text
    headers: dict[str, Text]
    body: Text
    basic: tuple[Use, Use] | None = None
    captures: list[Variable] = field(default_factory=list)


Action = NewAccount | FromEnvironment | FetchCsrf | Send


@dataclass
class _Browser:
    name: str
    keeps_cookies: bool
    headers: dict[str, Json] = field(default_factory=dict)
    query: dict[str, Json] = field(default_factory=dict)
    basic: tuple[Use, Use] | None = None
    csrf: Variable | None = None


def script(case: Case, login: LoginPlan) -> list[Action]:
    """Raises `UnresolvedError` if the case refers to something that it does not have."""
    writer = _Writer(login, several_steps=len(case.steps) > 1)
    for number, step in enumerate(case.steps, 1):
        writer.add_step(step, "last" if number == len(case.steps) else "step")
    return writer.actions


class _Writer:
    def __init__(self, login: LoginPlan, several_steps: bool) -> None:
        self.actions: list[Action] = []
        self._login = login
        self._variables: list[Variable] = []
        self._steps: list[Send] = []
        self._accounts: dict[str, dict[str, Variable]] = {}
        self._browsers = {ANONYMOUS: _Browser(ANONYMOUS, several_steps)}

    def add_step(self, step: Step, role: Literal["step", "last"]) -> None:
        self._steps.append(self._send(step, self._browser(step.identity), role))

    def _browser(self, identity: str) -> _Browser:
        if identity not in self._browsers:
            if (recipe := self._login.recipe(identity)) is None:
                raise UnresolvedError(f"no way is known to log in as {identity}")
            self._log_in(recipe)
        return self._browsers[identity]

    def _log_in(self, recipe: Recipe) -> None:
        who = recipe.identity
        by_cookie = any(way.proof.kind == "cookie" for way in recipe.entrances)
        browser = self._browsers[who] = _Browser(who, by_cookie)
        account = self._accounts[who] = {}
        latest = None
        # Only the probe can read the app's mail, so such an account has to be given.
        if recipe.sign_up is not None and recipe.activation is None:
            sender = browser if recipe.stays_signed_in else _Browser(f"new-{who}", False)
            if recipe.sign_up.identity != ANONYMOUS:
                sender = self._browser(recipe.sign_up.identity)
            for name in ("username", "email", "password"):
                account[name] = self._variable(f"{who} {name}", plain=True)
            self.actions.append(NewAccount(who, *account.values()))
            latest = self._send(recipe.sign_up, sender, "login")
            if recipe.id_source and recipe.id_step is None:
                account["id"] = self._capture(latest, Source.parse(recipe.id_source), f"{who} id")
        for entrance in recipe.first_entrances:
            if entrance.step is not None:
                latest = self._send(entrance.step, browser, "login")
            self._carry(entrance.proof, browser, latest)
        for check in recipe.checks:
            if check != recipe.id_step:
                self._send(check, browser, "check")
        if recipe.id_step is not None:
            latest = self._send(recipe.id_step, browser, "check")
            account["id"] = self._capture(latest, Source.parse(recipe.id_source), f"{who} id")

    def _carry(self, proof: Proof, browser: _Browser, latest: Send | None) -> None:
        who = browser.name
        if proof.kind == "given":
            for name in proof.name.split():
                browser.headers[name.lower()] = self._mark(self._attribute(who, name.lower()))
        elif proof.kind == "basic":
            name_used, password = (self._attribute(who, x) for x in (proof.account, "password"))
            browser.basic = self._use(name_used, "text"), self._use(password, "text")
        elif proof.kind != "cookie":
            if proof.source and latest is not None:
                token = self._capture(latest, Source.parse(proof.source), f"{who} token")
            else:
                token = self._attribute(who, "key")
            carried = browser.query if proof.kind == "query" else browser.headers
            name = proof.name if proof.kind == "query" else proof.name.lower()
            carried[name] = proof.prefix + self._mark(token)

    def _attribute(self, identity: str, name: str) -> Variable:
        self._browser(identity)
        if (account := self._accounts.get(identity)) is None:
            raise UnresolvedError(f"{identity} has no {name}")
        recipe = self._login.recipe(identity)
        if name == "id" and name not in account and not (recipe and recipe.has_given_id):
            name = "username"
        if name not in account:
            account[name] = self._variable(f"{identity} {name}")
            self.actions.insert(0, FromEnvironment(account[name]))
        return account[name]

    def _send(
        self, step: Step, browser: _Browser, role: Literal["login", "check", "step", "last"]
    ) -> Send:
        inputs = resolve(step.inputs, self._lookup)
        if step.method not in SAFE_METHODS and self._login.csrf is not None:
            token = self._csrf(browser, fill_path(step.path, inputs.path))
            inputs = with_token(inputs, self._login.csrf, self._mark(token))
        own = {name.lower(): value for name, value in inputs.headers.items()}
        query, headers = browser.query | inputs.query, browser.headers | own
        carrying = Inputs(inputs.path, query, headers, inputs.body, inputs.encoding)
        request = encode(step.method, step.path, carrying)
        forms: dict[str, Form] = {"json": "json", "form": "url"}
        send = Send(
            role,
            browser.name,
            browser.keeps_cookies,
            request.method,
            self._text(request.target, "url"),
            {
                name: self._text(to_bytes(value).decode("latin-1"), "text")
                for name, value in clean_headers(request.headers).items()
            },
            self._text(request.body.decode("latin-1"), forms.get(inputs.encoding, "text")),
            None if "authorization" in headers else browser.basic,
        )
        self.actions.append(send)
        if role == "login" or words.LOGIN.search(step.path) or words.LOGOUT.search(step.path):
            browser.csrf = None
        return send

    def _csrf(self, browser: _Browser, own_page: str) -> Variable:
        assert self._login.csrf is not None
        if browser.csrf is None:
            browser.keeps_cookies = True
            browser.csrf = self._variable("csrf", plain=bool(self._login.csrf.cookie))
            pages = dict.fromkeys((*self._login.csrf.pages, own_page))
            texts = [self._text(page, "url") for page in pages if not words.LOGOUT.search(page)]
            self.actions.append(FetchCsrf(browser.csrf, browser.name, texts))
        return browser.csrf

    def _lookup(self, key: str, text: str) -> Json:
        if key != FROM_STEP:
            return self._mark(self._attribute(*parse_identity(text)))
        number, source = parse_from(text)
        if number >= len(self._steps):
            raise UnresolvedError(f"step {number} has not run")
        label = re.findall(r"[A-Za-z_]+", f"value {source.kind} {source.where}")[-1]
        return self._mark(self._capture(self._steps[number], source, f"step{number + 1} {label}"))

    def _capture(self, send: Send, source: Source, name: str) -> Variable:
        known = next((each for each in send.captures if each.source == source), None)
        if known is None:
            known = self._variable(name, plain=source.kind in ("location", "link"), source=source)
            send.captures.append(known)
        return known

    def _variable(self, label: str, plain: bool = False, source: Source | None = None) -> Variable:
        name = stem = re.sub(r"\W", "_", label.lower(), flags=re.ASCII)
        taken = {variable.name for variable in self._variables}
        for number in range(2, len(taken) + 2):
            name = f"{stem}{number}" if name in taken else name
        self._variables.append(Variable(name, plain, source))
        return self._variables[-1]

    def _mark(self, variable: Variable) -> str:
        return _MARK.format(self._variables.index(variable))

    def _use(self, variable: Variable, form: Form) -> Use:
        variable.forms.add(form)
        return Use(variable, form)

    def _text(self, marked: str, form: Form) -> Text:
        pieces = (_MARKED_IN_JSON if form == "json" else _MARKED).split(marked)
        return [
            self._use(self._variables[int(piece)], form) if index % 2 else piece
            for index, piece in enumerate(pieces)
            if piece
        ]


def search_pattern(source: Source) -> str:
    """For all but JSON: a pattern whose last match is the value. Only links are in the body."""
    segment = r"[^/?#\s]+"
    if source.kind == "link":
        return source.link_pattern
    if source.kind == "header":
        return rf"(?im)^{re.escape(source.where)}: *(.*\S)"
    if (index := int(source.where)) >= 0:
        return rf"(?im)^location: *(?:https?://[^/]*)?(?:/+{segment}){{{index}}}/+({segment})"
    return rf"(?im)^location: *(?:[^?#\s]*/)?({segment})(?:/{segment}){{{-index - 1}}}/?[?#\s]"
