"""A case is data: steps under named identities, whose values may refer to earlier answers."""

import json
from typing import Literal, Self, TypeAlias

from vinv.messages.base import Record

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
Encoding = Literal["none", "json", "form", "multipart", "raw"]

ANONYMOUS, USER, OTHER_USER, ADMIN = "anonymous", "user", "other-user", "admin"

# One-key objects that the runner replaces, wherever they stand among a step's inputs.
FROM_STEP = "$from"  # {"$from": "0 body /id"}, "0 location 2" (path segment), "0 link ..."
FROM_IDENTITY = "$identity"  # {"$identity": "user password"}, "user username", "user id"
FILE = "$file"  # {"$file": {"name": "a.txt", "type": "text/plain", "content": "latin-1 text"}}
CSV = "$csv"  # {"$csv": [{"column": "cell"}]}: a file whose cells are inputs like any other


class Inputs:
    """The values that one step sends. Treat as immutable.

    Not a struct: hostile values (lone surrogates, NaN, huge integers) fit neither msgpack nor
    strict JSON, so they travel and are stored as the standard library's ASCII JSON text.
    """

    __slots__ = ("body", "encoding", "headers", "path", "query")

    def __init__(
        self,
        path: "dict[str, Json] | None" = None,
        query: "dict[str, Json] | None" = None,
        headers: "dict[str, Json] | None" = None,
        body: Json = None,
        encoding: Encoding = "none",
    ) -> None:
        self.path = path or {}
        self.query = query or {}
        self.headers = headers or {}
        self.body = body
        self.encoding = encoding

    def to_text(self) -> str:
        parts = {name: getattr(self, name) for name in ("path", "query", "headers")}
        written = {name: part for name, part in parts.items() if part}
        if self.encoding != "none":
            written |= {"body": self.body, "encoding": self.encoding}
        return json.dumps(written)

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Inputs) and self.to_text() == other.to_text()

    def __hash__(self) -> int:
        return hash(self.to_text())

    def __repr__(self) -> str:
        return f"Inputs({self.to_text()})"


class Step(Record):
    method: str
    path: str  # the route's template
    inputs: Inputs = Inputs()
    identity: str = ANONYMOUS

    @property
    def unit(self) -> str:
        return f"{self.method} {self.path}"


class Case(Record):
    steps: tuple[Step, ...]
