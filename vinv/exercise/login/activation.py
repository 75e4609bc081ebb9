"""Guesses at the request that activates a new account, from its mail and the app's routes."""

import re
from collections.abc import Iterator
from itertools import islice

from vinv.exercise.catalog.model import Catalog, Operation
from vinv.exercise.login import words
from vinv.exercise.login.door import Door
from vinv.exercise.login.keeper import Keeper, Visitor, is_taken
from vinv.exercise.login.letters import codes_in, link_in, query_of
from vinv.exercise.login.trial import MAX_LESSONS
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import url_path
from vinv.messages.case import FROM_IDENTITY, FROM_STEP, Inputs, Json, Step

_MAX_ROUTES = 4
_MAX_CODES = 3
_SHORTEST_CODE = 4
_NOT_ACTIVATING = re.compile(r"resend|request|passw|reset|jwt|token/verify|delete|sent|done", re.I)
_NAMES_THE_ACCOUNT = re.compile(r"uid(b64)?|(user_?|account_?)?id|pk", re.I)


class Activator:
    def __init__(
        self, keeper: Keeper, catalog: Catalog, base_path: str, visitor: Visitor, answer: Reply
    ) -> None:
        """`answer` is the one to the visitor's sign-up."""
        self._keeper, self._catalog, self._visitor = keeper, catalog, visitor
        self._routes = [op for op in catalog.operations.values() if _may_activate(op.path)]
        letters = keeper.letters(answer)
        self._link = link_in(letters)
        self._link_path = url_path(self._link).removeprefix(base_path)
        self._codes = codes_in(letters, answer.json)

    def taken_steps(self) -> Iterator[Step]:
        """Sends guesses, and yields each that the app took. Only a login shows that it worked."""
        if (step := self._link_step()) and is_taken(self._send(step)):
            yield step
        self._routes.sort(key=lambda op: (op.match(self._link_path) is None, not op.writes))
        for operation in self._routes[:_MAX_ROUTES]:
            for code in islice(self._likely_codes(), _MAX_CODES):
                yield from self._try_route(operation, code)

    def _send(self, step: Step) -> Reply:
        return self._keeper.activate(step, self._visitor, self._codes)

    def _link_step(self) -> Step | None:
        if not self._link or (matched := self._catalog.match("GET", self._link_path)) is None:
            return None
        operation, values = matched
        names = {value: name for name, value in self._codes.items()}
        if not set(values.values()) <= names.keys():
            return None
        path: dict[str, Json] = {key: {FROM_STEP: names[value]} for key, value in values.items()}
        query: dict[str, Json] = {key: {FROM_STEP: f"query {key}"} for key in query_of(self._link)}
        return Step("GET", operation.path, Inputs(path, query))

    def _likely_codes(self) -> Iterator[str]:
        for name, value in self._codes.items():
            is_inner = name.startswith("segment") and name != "segment -1"
            is_other = is_inner or "@" in value or words.ACTIVATES.fullmatch(value)
            if not is_other and len(value) >= _SHORTEST_CODE:
                yield name

    def _try_route(self, operation: Operation, code: str) -> Iterator[Step]:
        door = Door.from_operation(operation)
        for encoding in door.encodings if operation.writes else ():
            for _ in range(MAX_LESSONS):
                body = {name: self._value(name, code) for name in door.names}
                inputs = Inputs(self._path(operation, code), body=body, encoding=encoding)
                step = Step(operation.method, operation.path, inputs)
                reply = self._send(step)
                if is_taken(reply):
                    yield step
                if not door.learn(reply):
                    break
        if not operation.writes and (operation.parameters or operation.query.properties):
            query = {name: self._value(name, code) for name in operation.query.properties}
            step = Step("GET", operation.path, Inputs(self._path(operation, code), query))
            if is_taken(self._send(step)):
                yield step

    def _path(self, operation: Operation, code: str) -> dict[str, Json]:
        return {name: self._value(name, code) for name in operation.parameters}

    def _value(self, name: str, code: str) -> Json:
        if f"query {name}" in self._codes:
            return {FROM_STEP: f"query {name}"}
        if _NAMES_THE_ACCOUNT.fullmatch(name):
            in_link = code == "segment -1" and "segment -2" in self._codes
            return {FROM_STEP: "segment -2"} if in_link else self._own("id")
        if words.EMAIL.search(name) and not words.TOKEN.search(name):
            return self._own("email")
        if words.PASSWORD.search(name):
            return self._own("password")
        return self._own("username") if words.USERNAME.fullmatch(name) else {FROM_STEP: code}

    def _own(self, attribute: str) -> Json:
        return {FROM_IDENTITY: f"{self._visitor.identity} {attribute}"}


def _may_activate(path: str) -> bool:
    return bool(words.ACTIVATES.search(path)) and not _NOT_ACTIVATING.search(path)
