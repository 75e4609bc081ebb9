"""Grows the catalog from what handlers ask for and from the pages that they serve."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import parse_qsl, unquote

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.html import Control, Form, path_of
from vinv.exercise.catalog.shape import Kind, Shape
from vinv.exercise.inputs.draft import Draft, as_number
from vinv.exercise.inputs.values import upload
from vinv.messages.case import CSV, Encoding
from vinv.messages.feedback import Feedback, Location

MAX_CRAWLED_OPERATIONS = 300
_MAX_SIBLINGS = 8  # crawled paths under one parent; the rest are most likely more of the same
_MAX_KEY_CHARACTERS = 80
_RUNNERS_KEYS = re.compile(r"csrf|xsrf", re.I)
_PLUMBING_HEADERS = re.compile(
    r"authorization|cookie|host|connection|content-|transfer-encoding|expect|upgrade|x-vinv-"
    r"|x-forwarded-(proto|host|port|ssl)|x-http-method|origin$|access-control-|sec-",
    re.I,
)
_ASSET = re.compile(r"\.(css|js|map|png|jpe?g|gif|svg|ico|woff2?|ttf|pdf|zip)$", re.I)
_IDENTIFIER = re.compile(r"\d+|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{24,}", re.I)
_CONTROL_FORMATS = {
    "email": "email",
    "url": "url",
    "date": "date",
    "time": "time",
    "color": "color",
    "tel": "phone",
    "password": "password",
}
_CONTROL_KINDS: dict[str, Kind] = {"number": "number", "range": "number", "file": "file"}


class Learner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._siblings: Counter[str] = Counter()
        self._matches: dict[tuple[str, str], tuple[Operation, dict[str, str]] | None] = {}
        self.grown: list[Operation] = []  # whose shapes grew, or that are new; the caller drains it
        self.controls: dict[str, Shape] = {}  # by name, as any form showed them
        self.linked: dict[str, list[dict[str, str]]] = {}  # path values in links, by template

    def _learn(self, operation: Operation, where: Location, key: str, shape: Shape | None) -> None:
        usable = len(key) <= _MAX_KEY_CHARACTERS and key.isprintable()
        if usable and not _RUNNERS_KEYS.search(key) and operation.learn(where, key, shape):
            self.grown.append(operation)

    def read_feedback(self, operation: Operation, feedback: Feedback, echoed: set[str]) -> None:
        """`echoed` are keys that were sent on trial: a handler may ask for whatever it is given."""
        for asked in feedback.asked:
            in_body = asked.location in ("form", "json", "file")
            if in_body and (not operation.writes or (operation.declared and operation.encodings)):
                continue
            if asked.location == "header" and _PLUMBING_HEADERS.match(asked.key):
                continue
            if asked.location != "path" and echoed.isdisjoint(asked.key.split(".")):
                self._learn(operation, asked.location, asked.key, None)

    def read_columns(self, operation: Operation, draft: Draft, columns: Sequence[str]) -> None:
        """The cells of a CSV file that the handler read become fields of the request."""
        body = draft.get(("body",))
        for name, sent in body.items() if isinstance(body, dict) else ():
            is_table = isinstance(sent, dict) and (CSV in sent or sent == upload())
            if is_table and operation.learn_columns(name, columns):
                self.grown.append(operation)

    def read_link(self, link: str) -> tuple[Operation, dict[str, str]] | None:
        """The operation that a link leads to, with its path values."""
        matched = self._resolve("GET", path_of(link))
        if matched:
            for key, value in parse_qsl(link.partition("?")[2]):
                self._learn(matched[0], "query", key, Shape(examples=[value]))
        return matched

    def read_form(self, form: Form) -> tuple[Operation, dict[str, str]] | None:
        matched = self._resolve(form.method, path_of(form.action))
        if matched is None:
            return None
        operation = matched[0]
        if form.method == "POST":
            operation.method_guessed = False
            _prefer(operation, form.encoding)
        submits = [control for control in form.controls if control.type == "submit"]
        holder = operation.body if form.method == "POST" else operation.query
        for control in form.controls:
            shape = _shape_of(control)
            if control not in submits:
                self.controls[control.name] = shape
            self._learn(
                operation, "form" if form.method == "POST" else "query", control.name, shape
            )
            known = holder.properties.get(control.name)
            if known and CSV not in known.properties and not operation.declared:
                shape.read_only = control in submits[1:]  # a browser sends one button
                holder.properties[control.name] = shape
                if control.required or control.type == "hidden":
                    holder.required.add(control.name)
        return matched

    def _resolve(self, method: str, path: str) -> tuple[Operation, dict[str, str]] | None:
        if _ASSET.search(path):
            return None
        if (method, path) not in self._matches:
            self._matches[method, path] = matched = self._catalog.match(
                method, path
            ) or self.discover(method, path)
            if matched and matched[1]:
                examples = self.linked.setdefault(matched[0].path, [])
                if len(examples) < _MAX_SIBLINGS and matched[1] not in examples:
                    examples.append(matched[1])
                    self.grown.append(matched[0])
        return self._matches[method, path]

    def discover(self, method: str, path: str) -> tuple[Operation, dict[str, str]] | None:
        """Add a path that an app without a route table was seen to know."""
        parent = path.rstrip("/").rpartition("/")[0]
        if self._catalog.routed or self._siblings.total() >= MAX_CRAWLED_OPERATIONS:
            return None
        if self._siblings[parent] >= _MAX_SIBLINGS * (1 if parent else 5) or "{" in unquote(path):
            return None
        values: dict[str, str] = {}
        segments = path.split("/")
        for index, segment in enumerate(segments):
            if _IDENTIFIER.fullmatch(segment):
                name = f"id{len(values) + 1}" if values else "id"
                values[name], segments[index] = segment, f"{{{name}}}"
        operation = Operation(method, "/".join(segments), method_guessed=True)
        if operation.unit not in self._catalog.operations:
            self._siblings[parent] += 1
            self.grown.append(operation)
        return self._catalog.add(operation), values


def _prefer(operation: Operation, encoding: Encoding) -> None:
    if not operation.declared:
        operation.encodings = list(dict.fromkeys((encoding, *operation.encodings)))


def _shape_of(control: Control) -> Shape:
    shape = Shape(_CONTROL_KINDS.get(control.type, "any"))
    shape.format = _CONTROL_FORMATS.get(control.type, "")
    if shape.format or control.type == "textarea":
        shape.kind = "string"
    limits = {name: as_number(control.attributes.get(name)) for name in control.attributes}
    shape.minimum, shape.maximum = limits.get("min"), limits.get("max")
    if isinstance(longest := limits.get("maxlength"), int):
        shape.max_size = longest
    if isinstance(shortest := limits.get("minlength"), int):
        shape.min_size = shortest
    shape.pattern = control.attributes.get("pattern", "")
    if control.type == "datetime-local":
        shape.examples = ["2031-03-14T09:30"]
    if options := [option for option in control.options if option]:
        shape.enum = list(dict.fromkeys([*filter(None, [control.value]), *options]))
    elif control.type in ("hidden", "submit") or (control.value and shape.kind == "number"):
        shape.examples = [control.value or ""]
    if control.type == "multiple":
        return Shape("array", items=shape)
    return shape
