"""Carries one step to the service in a session. Every request of a run passes through here."""

import re
import time
from collections.abc import Callable
from urllib.parse import parse_qsl

from msgspec.structs import replace

from vinv.exercise.login import csrf, words
from vinv.exercise.login.session import Session, Vault, seconds_until
from vinv.exercise.remote.guard import Purpose, WriteGuard
from vinv.exercise.wire import Client, Reply, Request, encode
from vinv.exercise.wire.client import host_header
from vinv.exercise.wire.references import Lookup, UnresolvedError, resolve, url_path
from vinv.exercise.wire.request import SAFE_METHODS, fill_path
from vinv.messages.case import Inputs, Step
from vinv.messages.login import Csrf, LoginPlan
from vinv.messages.service import ServiceAccess

MAX_REDIRECTS = 4
LOGIN_TIMEOUT_S = 30.0  # password hashes are slow by design, and more so on a busy machine
# A longer Retry-After puts the route aside instead. Nothing works without a login, so that waits.
_MAX_WAIT_S: dict[Purpose, float] = {"step": 2.0, "login": 20.0, "sign-up": 20.0}
_UNSTATED_WAIT_S = 1.0
_RETRIES_AFTER_429 = 2
_RETURNS_TO = re.compile(r"next(_url)?|came_from|return_?(to|url)|redirect_?to", re.I)
_USUAL_HEADERS = {"accept": "*/*", "user-agent": "vinv"}


class Courier:
    def __init__(
        self,
        access: ServiceAccess,
        plan: LoginPlan,
        guard: WriteGuard | None,
        pulse: Callable[[], None],
    ) -> None:
        self.access = access
        self.plan = plan
        self.guard = guard
        self.client = Client(access)
        self.blocked: set[str] = set()
        self.mail: tuple[str, ...] = ()  # the latest that the app has written
        self.sure_credentials = [each for each in access.credentials if not each.guessed]
        given = [
            secret
            for credential in self.sure_credentials
            for value in (credential.password, *credential.headers.values())
            for secret in (value, value.rpartition(" ")[2])
        ]
        self.vault = Vault([*given, *access.secrets])
        self.on_new_world: Callable[[], None] = lambda: None  # called before its first request
        self._world_is_new = True
        self._pulse = pulse
        self._closed_until: dict[str, float] = {}
        self._throttled: dict[str, int] = {}

    def send(
        self,
        step: Step,
        session: Session,
        lookup: Lookup,
        timeout: float = LOGIN_TIMEOUT_S,
        purpose: Purpose = "step",
    ) -> Reply:
        self._greet_world()
        try:
            inputs = resolve(step.inputs, lookup)
        except UnresolvedError as error:
            return Reply("not-sent", str(error))
        except RecursionError:
            return Reply("not-sent", "its inputs are nested too deeply")
        if self.guard is None:
            reply = self._send_with_token(step, inputs, session, timeout, purpose)
        else:
            reply = self.guard.send(
                replace(step, inputs=inputs),
                purpose,
                read=lambda path: self.get(path, session, timeout),
                send=lambda: self._send_with_token(step, inputs, session, timeout, purpose),
            )
        reply.denied = self.refuses(step.path, reply)
        return reply

    def prepare(self, step: Step, session: Session, lookup: Lookup) -> Request:
        """The request that `send` would make. Raises `UnresolvedError`."""
        self._greet_world()
        inputs = resolve(step.inputs, lookup)
        if step.method not in SAFE_METHODS:
            token = self.fetch_token(session, fill_path(step.path, inputs.path))
            inputs = with_token(inputs, self.plan.csrf, token)
        return self._request(step, inputs, session)

    def get(self, path: str, session: Session, timeout: float = LOGIN_TIMEOUT_S) -> Reply:
        """Read a literal path."""
        return self.send(Step("GET", path.replace("{", "%7B")), session, _no_references, timeout)

    def browse(self, path: str, session: Session) -> tuple[str, Reply]:
        """Read a page, following redirects within the service. Also says where that ended."""
        reply = self.get(path, session)
        for _ in range(MAX_REDIRECTS):
            if not 300 <= reply.status < 400 or (onward := self.local(reply.location)) is None:
                break
            path, reply = onward, self.get(onward, session)
        return path, reply

    def local(self, location: str) -> str | None:
        """A Location as a path of this service; None if it names another host."""
        hosts = f"localhost|{re.escape(self.access.host)}"
        found = re.fullmatch(f"(?:https?://(?:{hosts})(?::\\d+)?)?(/(?!/).*)", location)
        return found and found[1].removeprefix(self.access.base_path)

    def refuses(self, path: str, reply: Reply) -> bool:
        if not 300 <= reply.status < 400:
            return reply.status in (401, 403)
        goal = url_path(reply.location).removeprefix(self.access.base_path)
        if goal not in self.plan.login_pages and not words.LOGIN_PAGE.search(goal):
            return goal != path and _promises_a_return(reply.location, path)
        # Signing up or logging out ends on the login page when all goes well.
        return not (words.SIGN_UP.search(path) or words.LOGOUT.search(path))

    def _greet_world(self) -> None:
        if self._world_is_new:
            self._world_is_new = False
            self.on_new_world()

    def forget_world(self) -> None:
        self._world_is_new = True
        self.client.disconnect()
        self._closed_until.clear()
        self._throttled.clear()

    def fetch_token(self, session: Session, own_page: str) -> str:
        """The session's anti-forgery token, read from a page if it has none yet."""
        if (guarded := self.plan.csrf) is None:
            return ""
        for page in (*guarded.pages, own_page):
            if csrf.current_token(guarded, session):
                break
            if page not in session.csrf_pages_tried and not words.LOGOUT.search(page):
                session.csrf_pages_tried.add(page)
                self.browse(page, session)
        return csrf.current_token(guarded, session)

    def _send_with_token(
        self, step: Step, inputs: Inputs, session: Session, timeout: float, purpose: Purpose
    ) -> Reply:
        if step.method in SAFE_METHODS:
            return self._send_patiently(step, inputs, session, timeout, purpose)
        own_page = fill_path(step.path, inputs.path)
        token = self.fetch_token(session, own_page)
        sent = with_token(inputs, self.plan.csrf, token)
        reply = self._send_patiently(step, sent, session, timeout, purpose)
        if csrf.was_refused(reply):
            session.forget_csrf()
            if self.plan.csrf is None:
                self.browse(own_page, session)
            if (fresh := self.fetch_token(session, own_page)) not in ("", token):
                sent = with_token(inputs, self.plan.csrf, fresh)
                reply = self._send_patiently(step, sent, session, timeout, purpose)
        return reply

    def _send_patiently(
        self, step: Step, inputs: Inputs, session: Session, timeout: float, purpose: Purpose
    ) -> Reply:
        unit = step.unit
        for _ in range(1 + _RETRIES_AFTER_429):
            if unit in self._closed_until:
                wait = self._closed_until[unit] - time.monotonic()
                if wait > _MAX_WAIT_S[purpose]:
                    return Reply("not-sent", f"the app asked to wait {wait:.0f} s (429)")
                self._sleep(wait)
                del self._closed_until[unit]
            reply = self._exchange(self._request(step, inputs, session), session, timeout)
            if reply.status != 429:
                self._throttled.pop(unit, None)
                break
            if not self._back_off(unit, reply, purpose):
                break
        return reply

    def _back_off(self, unit: str, reply: Reply, purpose: Purpose) -> bool:
        """Note how long the route is closed. True if that is short enough to wait for."""
        stated = reply.headers.get("retry-after", "")
        wait = (
            float(stated) if re.fullmatch(r"[0-9.]?[0-9]{1,9}", stated) else seconds_until(stated)
        )
        self._throttled[unit] = self._throttled.get(unit, 0) + 1
        if wait is None:
            # One bare 429 may be the route's own answer to its input; a few in a row are a limit.
            if purpose == "step" and self._throttled[unit] < 3:
                return False
            wait = _UNSTATED_WAIT_S * min(self._throttled[unit], 10)
        self._closed_until[unit] = time.monotonic() + wait
        return wait <= _MAX_WAIT_S[purpose]

    def _sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (remaining := deadline - time.monotonic()) > 0:
            self._pulse()
            time.sleep(min(remaining, 0.5))

    def _request(self, step: Step, inputs: Inputs, session: Session) -> Request:
        if session.query:
            query = session.query | inputs.query
            inputs = Inputs(inputs.path, query, inputs.headers, inputs.body, inputs.encoding)
        request = encode(step.method, step.path, inputs)
        request.headers = headers = _USUAL_HEADERS | session.headers | request.headers
        if session.cookies:
            pairs = [f"{name}={value}" for name, value in session.cookies.items()]
            headers["cookie"] = "; ".join(filter(None, (*pairs, headers.get("cookie"))))
        if self.access.tls and step.method not in SAFE_METHODS:
            headers.setdefault("origin", f"https://{host_header(self.access)}")
        return request

    def _exchange(self, request: Request, session: Session, timeout: float) -> Reply:
        self._pulse()
        reply = self.client.send(request, timeout)
        for cookie in reply.cookies:
            session.store_cookie(cookie)
        if reply.feedback:
            self.blocked.update(reply.feedback.blocked)
            self.mail = reply.feedback.mail or self.mail
        self._notice_csrf(request, reply, session)
        return reply

    def _notice_csrf(self, request: Request, reply: Reply, session: Session) -> None:
        known = self.plan.csrf
        if known is None or not known.field:
            readable = request.method == "GET" and reply.status == 200
            found = csrf.recognise(reply, session, url_path(request.target) if readable else None)
            if found and (known is None or found.field):
                self.plan = replace(self.plan, csrf=found)
        if self.plan.csrf and (token := csrf.read_token(self.plan.csrf, reply)):
            session.csrf_token = token


def with_token(inputs: Inputs, guarded: Csrf | None, token: str) -> Inputs:
    if guarded is None or not token:
        return inputs
    body = inputs.body
    if guarded.field and inputs.encoding in ("form", "multipart") and isinstance(body, dict):
        body = {**body, guarded.field: token}
    headers = {**inputs.headers, guarded.header: token}
    return Inputs(inputs.path, inputs.query, headers, body, inputs.encoding)


def _promises_a_return(location: str, path: str) -> bool:
    """As `/confirm?next=/settings` does, in answer to a request for `/settings`."""
    wanted = "[^/]+".join(map(re.escape, re.split(r"\{\w+\}", path)))
    return path != "/" and any(
        _RETURNS_TO.fullmatch(key) and re.fullmatch(wanted, url_path(value))
        for key, value in parse_qsl(location.partition("?")[2])
    )


def _no_references(key: str, text: str) -> None:
    raise UnresolvedError(f"{key} {text} has no value here")
