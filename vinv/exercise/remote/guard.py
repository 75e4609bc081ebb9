"""Decides which requests may reach a live service, and removes what they planted."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal
from urllib.parse import unquote

from msgspec.structs import replace

from vinv.exercise.catalog.model import Catalog, Operation
from vinv.exercise.login import words
from vinv.exercise.remote.records import created_id, is_new
from vinv.exercise.wire import Reply
from vinv.exercise.wire.request import SAFE_METHODS, as_text, escape, fill_path
from vinv.messages.case import Inputs, Json, Step
from vinv.messages.remote import Write

Purpose = Literal["step", "login", "sign-up"]

# Some apps act on a GET. A path or query that says so is treated as a write.
_ACTION = re.compile(
    r"(?<![a-z])(?:delete|destroy|remove|drop|purge|flush|clear|wipe|truncate|reset|cancel|revoke"
    r"|(?:de|re)?activate|disable|enable|toggle|approve|reject|(?:un)?publish|(?:un)?subscribe"
    r"|shutdown|restart|seed|send|trigger|set|log[-_]?out|sign[-_]?out)(?![a-z])"
)
MAX_LITTER = 3
_AN_ACCOUNT = "an account"
_OVERRIDE = re.compile(r"_method|x-(?:http-)?method(?:-override)?", re.I)
_NAMES_A_RECORD = re.compile(r"(?:(.*?)_)?(?:id|pk|uuid)s?")


class WriteGuard:
    def __init__(self, allow_writes: bool, record: Callable[[Write], None]) -> None:
        self.allow_writes = allow_writes
        self.writes: list[Write] = []
        self.catalog = Catalog()  # until it is set, no route is known, so none may be written to
        self._record = record
        self._planted: dict[str, int] = {}  # a record's path, to the number of its write
        self._accounts: dict[int, str | None] = {}  # sign-ups, and where each can be deleted
        self._closing = ""  # the one such path that may be deleted now
        self._litter: Counter[str] = Counter()  # by unit
        self._listings: dict[tuple[str, str], Reply] = {}

    def send(
        self,
        step: Step,
        purpose: Purpose,
        read: Callable[[str], Reply],
        send: Callable[[], Reply],
    ) -> Reply:
        """Call `send` if the step, with its references resolved, is allowed."""
        path = fill_path(step.path, step.inputs.path)
        if any(_OVERRIDE.fullmatch(key) for key, _ in _members(step.inputs, headers=True)):
            return Reply("not-sent", "it overrides its method")
        if {".", ".."} & set(re.split(r"[/\\]", unquote(path))):
            return Reply("not-sent", "its path leads out of its route")
        if purpose == "login" or (step.method in SAFE_METHODS and not _acts(path, step.inputs)):
            return send()
        if refusal := self._refusal(step, path, purpose):
            return Reply("not-sent", refusal)
        member = self._member_route(path) if step.method == "POST" else None
        creates = member is not None
        if member and purpose == "step" and self._may_overwrite(step, path, member, read):
            return Reply("not-sent", "it could overwrite a record that vinv did not create")
        if creates and (step.identity, path) not in self._listings:
            self._listings[step.identity, path] = read(path)
        write = self._note(Write(len(self.writes), step.method, path, step.identity))
        reply = send()
        write = self._note(self._outcome(write, reply, creates, purpose))
        lasting = write.record and self.catalog.match("DELETE", write.record) is None
        self._litter[step.unit] += bool(write.state == "left" or lasting)
        return reply

    def name_account(self, identity: str, username: str, reply: Reply) -> None:
        """Say whose the latest sign-up was."""
        write = self.writes[-1] if self.writes else None
        if write is None or write.number not in self._accounts or write.detail != _AN_ACCOUNT:
            return
        self._accounts[write.number] = self._deletion(write, reply)
        self._note(replace(write, identity=identity, detail=f"the account {username}"))

    def tear_down(self, send: Callable[[Step], Reply]) -> None:
        """Remove the records that were planted, the newest first."""
        for record, number in reversed(list(self._planted.items())):
            if record in self._planted:
                write = self.writes[number]
                self._remove(write, Step("DELETE", record, identity=write.identity), send)

    def close_accounts(self, send: Callable[[Step], Reply], usernames: dict[str, str]) -> None:
        """Have each account delete itself. `usernames` says who is logged in as each identity."""
        for number, path in self._accounts.items():
            write = self.writes[number]
            if write.state != "planted":
                continue
            if write.detail != f"the account {usernames.get(write.identity)}":
                self._leave(write, "vinv is not logged in to it")
            elif path is None:
                self._leave(write, "no route deletes it")
            else:
                self._closing = path
                self._remove(write, Step("DELETE", path, identity=write.identity), send)
        self._closing = ""

    def _deletion(self, sign_up: Write, reply: Reply) -> str | None:
        """The path at which the new account can delete itself."""
        for operation in self.catalog.operations.values():
            own = re.search(r"/(?:me|self|account)/?$", operation.path)
            if operation.method == "DELETE" and own and not operation.parameters:
                return operation.path
        if sign_up.method == "PUT":
            return sign_up.path
        member = self._member_route(sign_up.path)
        made = member and created_id(reply, sign_up.path, member.parameters[-1])
        return _member_path(sign_up.path, member, made) if member and made else None

    def _remove(self, write: Write, step: Step, send: Callable[[Step], Reply]) -> None:
        reply = send(step)
        readable = write.record and self.catalog.match("GET", write.record)
        after = send(replace(step, method="GET")).status if readable else 0
        if after == 200 and reply.normal:
            self._leave(write, "it can still be read after DELETE")
        elif after in (404, 410) or (reply.normal and reply.status < 300):
            self._note(replace(write, state="removed"))
        elif self.catalog.match("DELETE", step.path) is None:
            self._leave(write, "no route deletes it")
        else:
            self._leave(write, f"DELETE answered {reply.status}" if reply.status else reply.detail)
        self._planted.pop(write.record, None)

    def _leave(self, write: Write, why: str) -> None:
        self._note(
            replace(write, state="left", detail=": ".join(filter(None, (write.detail, why))))
        )

    def _refusal(self, step: Step, path: str, purpose: Purpose) -> str | None:
        if not self.allow_writes:
            return "it may write, and --allow-writes was not given"
        if purpose == "sign-up" or (step.method == "DELETE" and path == self._closing):
            return None
        if self._litter[step.unit] >= MAX_LITTER:
            return "what it makes cannot be removed, and it has made enough"
        if (found := self.catalog.match(step.method, path)) is None or "?" in path:
            return "its route is unknown, so what it would change is too"
        operation = found[0]
        records = _records_on(operation, path)
        if any(record not in self._planted for record in records):
            return "it would change a record that vinv did not create"
        if not records and (step.method != "POST" or self._member_route(path) is None):
            return "it neither adds to a collection nor names a record that vinv created"
        if step.inputs.encoding == "raw":
            return "its body cannot be checked for other records"
        for key, value in _members(step.inputs):
            if not self._may_name(key, value, records):
                return f"its {key} names a record that vinv did not create"
        return None

    def _may_overwrite(
        self, step: Step, path: str, member: Operation, read: Callable[[str], Reply]
    ) -> bool:
        """Where the client chooses a record's name, the name must be free."""
        chosen = [value for key, value in _members(step.inputs) if key == member.parameters[-1]]
        records = (_member_path(path, member, as_text(name)) for name in chosen)
        return any(record not in self._planted and read(record).status != 404 for record in records)

    def _may_name(self, key: str, value: Json, records: list[str]) -> bool:
        named = _NAMES_A_RECORD.fullmatch(_snake_case(key))
        if named is None or value is None or isinstance(value, dict | list):
            return True
        ending = f"/{escape(as_text(value))}"
        if not named[1]:
            return bool(records) and records[-1].rstrip("/").endswith(ending)
        collection = re.compile(f"/{re.escape(named[1].removesuffix('y'))}(?:y|ies|e?s)?$")
        return any(
            bare.endswith(ending) and collection.search(bare.removesuffix(ending))
            for bare in (record.rstrip("/") for record in self._planted)
        )

    def _outcome(self, write: Write, reply: Reply, creates: bool, purpose: Purpose) -> Write:
        if reply.outcome in ("not-sent", "unreachable") or 400 <= reply.status < 500:
            return replace(write, state="refused")
        if not creates and purpose != "sign-up":
            if write.method == "DELETE" and reply.normal and write.path in self._planted:
                self._note(replace(self.writes[self._planted[write.path]], state="removed"))
                del self._planted[write.path]
            if write.method == "POST" and reply.status == 201:
                return replace(write, state="left", detail="it may have gone with its parent")
            return replace(write, state="applied")
        if not reply.normal:
            ending = f"answered {reply.status}" if reply.status else "got no answer"
            return replace(write, state="left", detail=f"it {ending}, and may have made a record")
        if purpose == "sign-up":
            self._accounts[write.number] = None
            return replace(write, state="planted", detail=_AN_ACCOUNT)
        return self._plant(write, reply)

    def _plant(self, write: Write, reply: Reply) -> Write:
        member = self._member_route(write.path)
        assert member is not None
        made = created_id(reply, write.path, member.parameters[-1])
        if made is None:
            return replace(write, state="left", detail="its answer does not say what it made")
        record = _member_path(write.path, member, made)
        if record in self._planted:
            return replace(write, state="applied")
        if not is_new(made, reply, self._listings[write.identity, write.path]):
            detail = "its answer names a record that may have been there before"
            return replace(write, state="left", record=record, detail=detail)
        self._planted[record] = write.number
        return replace(write, state="planted", record=record)

    def _member_route(self, path: str) -> Operation | None:
        """A route for one member is the sign that a path is a collection, not a command."""
        if _acts(path, Inputs()) or words.NOT_A_WAY_IN.search(path.rstrip("/").rpartition("/")[2]):
            return None
        for method in ("DELETE", "GET", "PUT", "PATCH"):
            for slash in ("", "/"):
                found = self.catalog.match(method, f"{path.rstrip('/')}/1{slash}")
                if found and _names_one_member(found[0]):
                    return found[0]
        return None

    def _note(self, write: Write) -> Write:
        self._record(write)
        self.writes[write.number : write.number + 1] = [write]
        return write


def _acts(path: str, inputs: Inputs) -> bool:
    texts = [unquote(path), *inputs.query, *map(as_text, inputs.query.values())]
    return any(_ACTION.search(_snake_case(text)) for text in texts)


def _member_path(collection: str, member: Operation, name: str) -> str:
    return f"{collection.rstrip('/')}/{escape(name)}{'/' if member.path.endswith('/') else ''}"


def _names_one_member(operation: Operation) -> bool:
    ends_in_a_parameter = operation.path.rstrip("/").endswith("}")
    return ends_in_a_parameter and not operation.spans_segments(operation.parameters[-1])


def _snake_case(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", text).lower()


def _records_on(operation: Operation, path: str) -> list[str]:
    """Each record that a path names. Apps often ignore a parent's id, so every one counts."""
    wanted, given = operation.path.split("/"), path.split("/")
    if len(wanted) != len(given):
        return [path]
    ends = [index + 1 for index, part in enumerate(wanted) if "{" in part]
    slash = "/" if path.endswith("/") and wanted[-2].endswith("}") else ""
    return ["/".join(given[:end]) + slash for end in ends]


def _members(inputs: Inputs, headers: bool = False) -> Iterator[tuple[str, Json]]:
    """Every named value, at any depth. The items of a list go by the list's name."""
    pending: list[tuple[str, Json]] = [("", inputs.query), ("", inputs.body)]
    pending += inputs.headers.items() if headers else ()
    while pending:
        key, value = pending.pop()
        yield key, value
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += [(key, item) for item in value]
