"""Looks at an app as a stranger: what it refuses, and where one might sign up or log in."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from vinv.exercise.catalog.html import parse_page
from vinv.exercise.catalog.model import Catalog, Operation
from vinv.exercise.login import words
from vinv.exercise.login.courier import Courier
from vinv.exercise.login.door import Door
from vinv.exercise.login.session import Session
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import url_path
from vinv.messages.case import Inputs, Step

MAX_READS = 60
MAX_PAGES = 16
MAX_PROBES = 12
MAX_DOORS = 8
_READ_TIMEOUT_S = 2.0
_NO_SUCH_RECORD = 987654
_ADDS = re.compile(r"/(?:add|new|create)/?$")
_USUAL_PAGES = ("/", "/login", "/register", "/signup")

Area = tuple[object, ...]


@dataclass
class Survey:
    logins: list[Door] = field(default_factory=list)
    sign_ups: list[Door] = field(default_factory=list)
    login_pages: list[str] = field(default_factory=list)
    reads: int = 0
    closed: list[Step] = field(default_factory=list)  # reads that a stranger gets nothing from
    refusals: dict[Step, Reply] = field(default_factory=dict)  # the steps that were plainly denied
    protected: bool = False

    def area(self, step: Step, refusal: Reply | None = None) -> Area:
        """Routes that turn a stranger away alike are taken to share one way in."""
        if (reply := refusal or self.refusals.get(step)) is None:
            return ()
        challenge = reply.headers.get("www-authenticate", "").partition(" ")[0]
        return reply.status, url_path(reply.location), challenge, step.path.startswith("/api")


def survey(courier: Courier, catalog: Catalog) -> Survey:
    found = Survey()
    operations = list(catalog.operations.values())
    _read_everything(courier, operations, found)
    _read_forms(courier, catalog, found)
    _add_routes(catalog, found)
    if courier.guard is not None:
        # Logins pass the guard, and POST /sessions may as well book a session as start one.
        found.logins = [door for door in found.logins if _is_surely_a_login(door)]
    expects_login = bool(found.logins or catalog.schemes or courier.sure_credentials)
    if (expects_login or found.sign_ups) and len(found.refusals) < MAX_PROBES:
        _probe_the_rest(courier, operations, found)
    if found.refusals and not found.sign_ups and courier.guard is None:
        found.sign_ups = list(islice(_open_collections(courier, operations), MAX_DOORS))
    if not found.refusals:  # a form may take a password to store it, or to lock a file
        found.logins = [door for door in found.logins if _is_named_as_a_login(door)]
    challenges = sum(reply.status != 403 for reply in found.refusals.values())
    found.protected = bool(found.refusals) and (
        expects_login or challenges >= 2 or len(found.refusals) * 3 >= found.reads
    )
    found.closed.sort(key=lambda step: (step not in found.refusals, _rank(step.path)))
    return found


def admin_doors(courier: Courier, catalog: Catalog, session: Session) -> list[Door]:
    """Where an administrator might add a user."""
    doors: list[Door] = []
    for operation in catalog.operations.values():
        if operation.parameters or not words.ACCOUNTS.search(operation.path):
            continue
        last = operation.path.rstrip("/").rpartition("/")[2]
        if operation.method == "GET" and _ADDS.search(operation.path):
            doors += password_forms(courier, operation.path, courier.get(operation.path, session))
        elif operation.method == "POST" and words.ACCOUNTS.fullmatch(last):
            doors.append(Door.from_operation(operation))
    return sorted(doors, key=lambda door: not door.passwords)[:MAX_DOORS]


def _rank(path: str) -> tuple[bool, bool, int]:
    """Pages about oneself first, then those that an ordinary user may see."""
    last = path.rstrip("/").rpartition("/")[2]
    return not words.OWN_ACCOUNT.fullmatch(last), "admin" in path, path.rstrip("/").count("/")


def _read_everything(courier: Courier, operations: list[Operation], found: Survey) -> None:
    reads = [
        operation
        for operation in operations
        if operation.method == "GET"
        and not operation.parameters
        and not words.NOT_A_WAY_IN.search(operation.path)
        and not words.LOGOUT.search(operation.path)
    ]
    reads.sort(key=lambda operation: (not operation.security, _rank(operation.path)))
    refused: Counter[str] = Counter()
    for operation in reads:
        section = operation.path.split("/")[1]
        if found.reads >= MAX_READS or refused[section] >= MAX_PROBES:
            continue
        step = Step("GET", operation.path)
        reply = _send(courier, step)
        found.reads += 1
        if reply.denied:
            found.refusals[step] = reply
            refused[section] += 1
        if reply.outcome == "answered" and reply.status >= 300 and reply.status != 405:
            found.closed.append(step)
            if reply.denied and (goal := courier.local(reply.location)):
                found.login_pages.append(url_path(goal))
    found.login_pages = list(dict.fromkeys(found.login_pages))


def _probe_the_rest(courier: Courier, operations: list[Operation], found: Survey) -> None:
    """Some apps protect only writes, or only single records. These requests name no real one."""
    rest = [
        operation
        for operation in operations
        if (operation.parameters or operation.method == "POST")
        and not (
            operation.writes and (courier.guard or words.TOUCHES_ACCOUNTS.search(operation.path))
        )
        and not any(kind.search(operation.path) for kind in _NOT_TO_PROBE)
    ]
    rest.sort(key=lambda op: (not op.security, op.method_guessed, op.writes, _rank(op.path)))
    writes = [operation for operation in rest if operation.writes][: MAX_PROBES // 2]
    for operation in dict.fromkeys(rest[: MAX_PROBES // 2] + writes):
        step = _probe(operation)
        if (reply := _send(courier, step)).denied:
            found.refusals[step] = reply


_NOT_TO_PROBE = (words.LOGIN, words.LOGOUT, words.SIGN_UP)


def _open_collections(courier: Courier, operations: list[Operation]) -> Iterator[Door]:
    """Anyone may add to these, but not read a member: the members may be the accounts."""
    members = [op for op in operations if op.method == "GET" and len(op.parameters) == 1]
    by_collection = {re.sub(r"/\{.*\}/?$", "", member.path): member for member in members}
    adds = [op for op in operations if op.method == "POST" and op.path.rstrip("/") in by_collection]
    for operation in adds[:MAX_PROBES]:
        read = _probe(by_collection[operation.path.rstrip("/")])
        if _send(courier, read).denied and not _send(courier, _probe(operation)).denied:
            yield Door.from_operation(operation)


def _probe(operation: Operation) -> Step:
    inputs = Inputs(dict.fromkeys(operation.parameters, _NO_SUCH_RECORD))
    if operation.writes:
        inputs = Inputs(inputs.path, body={}, encoding=(*operation.encodings, "json")[0])
    return Step(operation.method, operation.path, inputs)


def _send(courier: Courier, step: Step) -> Reply:
    return courier.send(step, Session(), lambda key, text: None, _READ_TIMEOUT_S)


def _read_forms(courier: Courier, catalog: Catalog, found: Survey) -> None:
    named = [
        operation.path
        for operation in catalog.operations.values()
        if operation.method == "GET"
        and not operation.parameters
        and _may_hold_a_form(operation.path)
    ]
    waiting = [*found.login_pages, *named, *(("/",) if catalog.routed else _USUAL_PAGES)]
    seen: set[str] = set()
    while waiting and len(seen) < MAX_PAGES:
        if (path := waiting.pop(0)) in seen:
            continue
        seen.add(path)
        page, reply = courier.browse(path, Session())
        page = url_path(page)
        for door in password_forms(courier, page, reply):
            _file_form(door, found)
        if reply.status == 200 and reply.media_type == "text/html":
            links = map(url_path, parse_page(reply.text, page, courier.access.host).links)
            waiting += filter(_may_hold_a_form, links)


def _may_hold_a_form(path: str) -> bool:
    entry = words.LOGIN_PAGE.search(path) or words.SIGN_UP.search(path)
    entry = entry or re.fullmatch(r"/(?:create|new)/?", path)
    return bool(entry) and not words.NOT_A_WAY_IN.search(path)


def password_forms(courier: Courier, page: str, reply: Reply) -> Iterator[Door]:
    if reply.status == 200 and reply.media_type == "text/html":
        for form in parse_page(reply.text, page, courier.access.host).forms:
            form.action = url_path(form.action).removeprefix(courier.access.base_path)
            if form.method == "POST" and (door := Door.from_form(form, page)).passwords:
                yield door


def _file_form(door: Door, found: Survey) -> None:
    path = door.route.path
    if words.NOT_A_WAY_IN.search(path):
        return
    typed = [name for name in door.names if name not in door.kept]
    creates = words.SIGN_UP.search(path) or _ADDS.search(path) or door.passwords > 1
    creates = creates or (len(typed) > 3 and not words.LOGIN.search(path))
    doors = found.sign_ups if creates else found.logins
    if all(known.route.path != path for known in doors):
        doors.append(door)
    if not creates and door.page not in found.login_pages and door.page == path != "/":
        found.login_pages.append(door.page)


def _add_routes(catalog: Catalog, found: Survey) -> None:
    with_forms = {door.route.path for door in (*found.logins, *found.sign_ups)}
    token_urls = {url_path(scheme.token_url).strip("/") for scheme in catalog.schemes.values()}
    logins, sign_ups = [], []
    for operation in catalog.operations.values():
        path = operation.path
        if path in with_forms or operation.method not in ("POST", "PUT"):
            continue
        if (page := found.refusals.get(Step("GET", path))) and page.location:
            continue  # a page behind the login; in an API, only the listing may be
        if _signs_up(operation):
            sign_ups.append(Door.from_operation(operation))
        elif operation.method != "POST" or operation.parameters:
            continue
        elif path.strip("/") in token_urls - {""} or _logs_in(operation):
            logins.append(Door.from_operation(operation))
    logins += [_oauth_door(url) for url in token_urls - {""} if not catalog.routed and not logins]
    logins.sort(key=lambda door: (not door.passwords, not words.LOGIN_PAGE.search(door.route.path)))
    sign_ups.sort(key=lambda door: (not words.SIGN_UP.search(door.route.path), not door.passwords))
    found.logins = (logins + found.logins)[:MAX_DOORS]
    found.sign_ups = (found.sign_ups + sign_ups)[:MAX_DOORS]


def _is_surely_a_login(door: Door) -> bool:
    named = words.LOGIN_PAGE.search(door.route.path) or re.search("auth|token", door.route.path)
    return bool(door.passwords or (named and not door.names))


def _is_named_as_a_login(door: Door) -> bool:
    return not door.page or door.asks_for_a_name or bool(words.LOGIN.search(door.route.path))


def _last_word(path: str) -> str:
    return next((part for part in reversed(path.split("/")) if part and "{" not in part), "")


def _logs_in(operation: Operation) -> bool:
    if words.NOT_A_WAY_IN.search(operation.path):
        return False
    if words.LOGIN.search(_last_word(_ADDS.sub("", operation.path))):
        return True
    return (
        bool(words.LOGIN.search(operation.path)) and Door.from_operation(operation).passwords == 1
    )


def _signs_up(operation: Operation) -> bool:
    path, last = operation.path, _last_word(operation.path)
    if words.NOT_A_WAY_IN.search(path) or words.LOGIN.search(last) or words.PASSWORD.search(path):
        return False
    if operation.method == "PUT":  # to the account's own name
        one = len(operation.parameters) == 1 and path.rstrip("/").endswith("}")
        textual = all(shape.kind != "integer" for shape in operation.path_shape.properties.values())
        return one and textual and bool(words.ACCOUNTS.fullmatch(last))
    if operation.parameters:
        return False
    if words.SIGN_UP.search(last) or words.ADDS_AN_ACCOUNT.search(path):
        return True
    door = Door.from_operation(operation)
    if words.LOGIN.search(path) and not words.ACCOUNTS.fullmatch(last):
        return False
    return (door.passwords > 0 and door.asks_for_a_name) or bool(words.ACCOUNTS.fullmatch(last))


def _oauth_door(token_url: str) -> Door:
    route = Operation("POST", f"/{token_url}")
    for name in ("grant_type", "username", "password"):
        route.learn("form", name)
    return Door(route, described=True)
