"""A route that may sign up or log in, and what to send to it."""

import copy
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from vinv.exercise.catalog.html import Control, Form
from vinv.exercise.catalog.model import Operation
from vinv.exercise.catalog.shape import Shape
from vinv.exercise.inputs.values import valid_value
from vinv.exercise.login import words
from vinv.exercise.wire import Reply
from vinv.messages.case import ANONYMOUS, FROM_IDENTITY, Encoding, Inputs, Json, Step

_MAX_DEPTH = 3
_MAX_ASKED = 30
_CONSENT = re.compile(r"terms|agree|accept|consent|tos\b|active|verified", re.I)
_PRIVILEGE = re.compile(r"super|admin|staff|permission", re.I)
_MISSING = re.compile(r"required|missing|blank|empty|must be provided", re.I)
_FIELD_NAME = re.compile(r"[A-Za-z_][\w.-]{0,60}")
_PASSWORD_INPUT = re.compile(rb"""type=["']?password""")
_ENVELOPE = re.compile("user|account|member|customer|credentials|data|payload|attributes")
_KEYS_OF_ERRORS = {"detail", "error", "errors", "message", "msg", "description", "code", "type"}


@dataclass(eq=False)
class Door:
    route: Operation  # a private copy, which learns from the answers
    page: str = ""  # where its form was seen
    kept: set[str] = field(default_factory=set)  # members sent with their defaults
    described: bool = False  # a schema or a form has said which members are optional

    @classmethod
    def from_operation(cls, operation: Operation) -> Self:
        body = _plainest(operation.body)
        route = Operation(operation.method, operation.path, body=copy.deepcopy(body))
        route.encodings = list(operation.encodings)
        door = cls(route)
        door.described = operation.declared and door.passwords > 0
        return door

    @classmethod
    def from_form(cls, form: Form, page: str) -> Self:
        door = cls(Operation("POST", form.action, encodings=[form.encoding]), page, described=True)
        submits = [control for control in form.controls if control.type == "submit"]
        for control in form.controls:
            if control.type != "file" and not any(control is other for other in submits[1:]):
                door._add(control)
        return door

    @property
    def passwords(self) -> int:
        return sum(_is_password(name, shape) for name, shape in _leaves(self.route.body))

    @property
    def names(self) -> list[str]:
        return [name for name, _ in _leaves(self.route.body)]

    @property
    def encodings(self) -> list[Encoding]:
        known: list[Encoding] = [kind for kind in self.route.encodings if kind != "raw"]
        return known[:2] or ["json", "form"]

    @property
    def asks_for_a_name(self) -> bool:
        return any(words.USERNAME.search(name) or words.EMAIL.search(name) for name in self.names)

    def step(
        self,
        identity: str,
        encoding: Encoding,
        *,
        name: str = "username",
        thorough: bool = False,
        sender: str = ANONYMOUS,
    ) -> Step:
        """`name` is what goes where the app asks who you are; `thorough` adds optional members."""
        filler = _Filler(identity, name, thorough, self.kept, random.Random(identity))
        body = filler.members(self.route.body, 0)
        if not self.passwords:
            guessed = {key: filler.own(key) for key in ("username", "email", "password")}
            body = _with_guesses(body, guessed)
        path = {name: filler.own("username") for name in self.route.parameters}
        inputs = Inputs(path, body=body, encoding=encoding)
        return Step(self.route.method, self.route.path, inputs, sender)

    def learn(self, reply: Reply) -> bool:
        """Take in what a refusal, or the probe, says was wanted. True if any of it is news."""
        wanted = [name.split(".") for name in _missing_members(reply.json, "")]
        for keys in wanted:
            _graft(self.route.body, keys)
        observed = reply.feedback.asked if reply.feedback and not self.described else ()
        for key in observed[:_MAX_ASKED]:
            if key.location in ("json", "form") and "*" not in key.key:
                self.route.learn(key.location, key.key)
                wanted.append(key.key.split(".") if key.location == "json" else [key.key])
        return sum(_require(self.route.body, keys) for keys in wanted) > 0

    def _add(self, control: Control) -> None:
        if words.CSRF.search(control.name):
            return
        shape = Shape("integer" if control.type == "number" else "string")
        shape.format = {"tel": "phone"}.get(control.type, control.type)
        shape.enum += [*filter(None, (control.value, *control.options))][:1]
        if control.type == "hidden" and not shape.enum:
            return
        if control.value:
            self.kept.add(control.name)
        self.route.body.properties[control.name] = shape
        if control.required:
            self.route.body.required.add(control.name)


@dataclass
class _Filler:
    identity: str
    name: str
    thorough: bool
    kept: set[str]
    rng: random.Random

    def own(self, attribute: str) -> Json:
        return {FROM_IDENTITY: f"{self.identity} {attribute}"}

    def members(self, shape: Shape, depth: int) -> dict[str, Json]:
        named = any(words.USERNAME.fullmatch(key) and key != "id" for key in shape.properties)
        body: dict[str, Json] = {}
        for key, member in shape.properties.items():
            member, required = _plainest(member), key in shape.required
            if member.read_only or words.CSRF.search(key):
                continue
            if member.properties and depth < _MAX_DEPTH:
                if required or any(_is_password(*leaf) for leaf in _leaves(member)):
                    body[key] = self.members(member, depth + 1)
            elif attribute := self._attribute(key, member, required or not named):
                body[key] = self.own(attribute)
            elif required or key in self.kept or self._worth_adding(key, member):
                body[key] = self._value(key, member)
        return body

    def _attribute(self, key: str, shape: Shape, may_be_id: bool) -> str:
        if shape.enum or shape.kind not in ("string", "any"):
            return ""
        if _is_password(key, shape):
            return "password"
        if words.EMAIL.search(key) or shape.format == "email":
            return "email"
        if words.USERNAME.fullmatch(key) and (key != "id" or may_be_id):
            return self.name
        return "username" if key.lower() == "name" else ""

    def _worth_adding(self, key: str, shape: Shape) -> bool:
        if key == "grant_type" or (_CONSENT.search(key) and not _PRIVILEGE.search(key)):
            return True
        return self.thorough and not _PRIVILEGE.search(key) and key != "submit"

    def _value(self, key: str, shape: Shape) -> Json:
        if key == "grant_type":
            return "password"
        if shape.kind == "object" and not shape.properties:
            return {}
        is_flag = not shape.enum and shape.kind in ("boolean", "any")
        if is_flag and (_PRIVILEGE.search(key) or _CONSENT.search(key)):
            return not _PRIVILEGE.search(key)
        return valid_value(shape, key, self.rng)


def _with_guesses(body: dict[str, Json], guessed: dict[str, Json]) -> dict[str, Json]:
    """An app that has asked for one member, such as `user`, may want everything inside it."""
    if len(body) == 1:
        [(key, member)] = body.items()
        if isinstance(member, dict) and FROM_IDENTITY not in member:
            return {key: member | guessed}
        if _ENVELOPE.fullmatch(key):
            return {key: guessed}
    return body | guessed


def came_back(reply: Reply) -> bool:
    """Whether the answer asks for a password again, which is how a page says no."""
    return reply.status == 200 and bool(_PASSWORD_INPUT.search(reply.body))


def _plainest(shape: Shape) -> Shape:
    return shape.options[0] if shape.options and not shape.properties else shape


def _is_password(name: str, shape: Shape) -> bool:
    textual = shape.kind in ("string", "any") and not shape.enum
    return textual and (shape.format == "password" or bool(words.PASSWORD.search(name)))


def _leaves(shape: Shape, depth: int = 0) -> Iterator[tuple[str, Shape]]:
    for name, member in shape.properties.items():
        member = _plainest(member)
        if member.properties and depth < _MAX_DEPTH:
            yield from _leaves(member, depth + 1)
        else:
            yield name, member


def _graft(shape: Shape, keys: list[str]) -> None:
    for key in keys:
        shape.kind = "object"
        shape = shape.properties.setdefault(key, Shape())


def _require(shape: Shape, keys: list[str]) -> bool:
    member = shape.properties.get(keys[0])
    if member is None:
        return False
    news = keys[0] not in shape.required
    shape.required.add(keys[0])
    return (len(keys) > 1 and _require(member, keys[1:])) or news


def _missing_members(error: Json, within: str) -> Iterator[str]:
    """The members that a validation error calls missing, in the forms that libraries use."""
    if isinstance(error, list):
        for item in error[:_MAX_ASKED]:
            yield from _missing_members(item, within)
    elif isinstance(error, str) and within and _MISSING.search(error):
        yield within
    elif isinstance(error, dict):
        place = error.get("loc") or error.get("field") or error.get("name")
        if place and any(
            isinstance(text, str) and _MISSING.search(text) for text in error.values()
        ):
            parts = place if isinstance(place, list) else [place]
            name = ".".join(str(part) for part in parts if part != "body")
            yield from (name,) if _FIELD_NAME.fullmatch(name) else ()
            return
        for key, member in error.items():
            wraps = key.removesuffix("s") in _KEYS_OF_ERRORS or not _FIELD_NAME.fullmatch(key)
            yield from _missing_members(member, "" if wraps else f"{within}.{key}".lstrip("."))
