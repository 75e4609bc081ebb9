"""A draft is a request whose unique values and resource ids are chosen each time it is sent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Final, Self, TypeAlias

from vinv.messages.case import FILE, FROM_IDENTITY, FROM_STEP, Encoding, Inputs, Json

Tree: TypeAlias = Any  # JSON whose leaves may also be `Fresh`, `Want` or `Own`
Address: TypeAlias = tuple[str | int, ...]  # begins with path, query, headers or body

MISSING: Final = object()  # put at an address, it removes what is there
# The two causes that are not hostile.
COMPARED = "a value that the code compares with"
ORDINARY = "an ordinary value"
RECORDED = "a step on the way to a known finding"
_MARKERS = (FILE, FROM_IDENTITY, FROM_STEP)
_MAX_WALKED_ITEMS = 3


@dataclass(frozen=True)
class Fresh:
    """A value that differs with each request's serial number, as unique columns need."""

    make: Callable[[int], Json]

    def render(self, serial: int) -> Json:
        value = self.make(serial)
        return Unique(value, self, serial) if isinstance(value, str) else value


class Unique(str):
    """Text that remembers how it was made, so that a case can be run again with other names."""

    recipe: Fresh
    serial: int

    def __new__(cls, text: str, recipe: Fresh, serial: int) -> Self:
        unique = super().__new__(cls, text)
        unique.recipe, unique.serial = recipe, serial
        return unique


@dataclass(frozen=True)
class Want:
    """An attribute of a resource that exists, such as an order's id."""

    noun: str
    attribute: str
    same: bool = False  # the one that this request already names, rather than a second one


@dataclass(frozen=True)
class Own:
    """An attribute of the account that sends the request."""

    attribute: str


@dataclass(frozen=True)
class Cause:
    """Why a request may break something: the kind of value, and where it was put."""

    label: str
    address: Address = ()

    @property
    def is_hostile(self) -> bool:
        return self.label not in (COMPARED, ORDINARY, RECORDED)


@dataclass(frozen=True)
class Draft:
    parts: dict[str, Tree]
    encoding: Encoding
    identity: str
    causes: tuple[Cause, ...] = ()

    @property
    def is_hostile(self) -> bool:
        return any(cause.is_hostile for cause in self.causes)

    def get(self, address: Address) -> Tree:
        return lookup(self.parts, address)

    def put(self, address: Address, value: Tree, cause: str = "") -> "Draft":
        causes = tuple(c for c in self.causes if c.address[: len(address)] != address)
        causes += (Cause(cause, address),) if cause else ()
        return Draft(put(self.parts, address, value), self.encoding, self.identity, causes)

    def sent_by(self, identity: str) -> "Draft":
        return replace(self, identity=identity)

    def is_textual(self, address: Address) -> bool:
        """Whether the value travels as text, so that it has no type of its own."""
        return address[0] != "body" or self.encoding != "json"


def is_branch(tree: Tree) -> bool:
    if isinstance(tree, dict):
        return not (len(tree) == 1 and next(iter(tree)) in _MARKERS)
    return isinstance(tree, list)


def lookup(tree: Tree, address: Address) -> Tree:
    for key in address:
        if isinstance(tree, dict) and key in tree:  # noqa: SIM114
            tree = tree[key]
        elif isinstance(tree, list) and isinstance(key, int) and key < len(tree):
            tree = tree[key]
        else:
            return MISSING
    return tree


def put(tree: Tree, address: Address, value: Tree) -> Tree:
    """A copy of `tree` with `value` at `address`; containers on the way are made as needed."""
    if not address:
        return value
    key = address[0]
    if value is MISSING and lookup(tree, address) is MISSING:
        return tree
    inner = put(lookup(tree, (key,)), address[1:], value)
    if isinstance(key, int):
        items = tree if isinstance(tree, list) else []
        return [*items[:key], *([] if inner is MISSING else [inner]), *items[key + 1 :]]
    members = dict(tree) if isinstance(tree, dict) and is_branch(tree) else {}
    if inner is MISSING:
        del members[key]
    else:
        members[key] = inner
    return members


def nodes(tree: Tree, address: Address = ()) -> Iterator[tuple[Address, Tree]]:
    """Everything below `tree`, parents first. Of a long list, only the first few items."""
    if is_branch(tree):
        members = tree.items() if isinstance(tree, dict) else enumerate(tree[:_MAX_WALKED_ITEMS])
        for key, member in members:
            yield (*address, key), member
            yield from nodes(member, (*address, key))


def fields(parts: dict[str, Tree]) -> list[tuple[Address, Tree]]:
    """The inputs of a request. The body counts as one too, unless it is an object."""
    return [
        (address, value)
        for address, value in nodes(parts)
        if len(address) > 1 or not (isinstance(value, dict) or value is None)
    ]


def transform(tree: Tree, change: Callable[[Address, Tree], Tree], address: Address = ()) -> Tree:
    """A copy of `tree` in which `change` has replaced every leaf."""
    if not is_branch(tree):
        return change(address, tree)
    if isinstance(tree, list):
        return [transform(item, change, (*address, index)) for index, item in enumerate(tree)]
    return {key: transform(member, change, (*address, key)) for key, member in tree.items()}


def name_of(address: Address) -> str:
    return next((key for key in reversed(address[1:]) if isinstance(key, str)), "")


def parts_of(inputs: Inputs) -> dict[str, Tree]:
    return {
        "path": inputs.path,
        "query": inputs.query,
        "headers": inputs.headers,
        "body": inputs.body,
    }


def inputs_of(parts: dict[str, Tree], encoding: Encoding) -> Inputs:
    body = parts.get("body") if encoding != "none" else None
    return Inputs(parts["path"], parts["query"], parts["headers"], body, encoding)


def as_number(value: Tree) -> int | float | None:
    """The number that a value is, or spells."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    if not isinstance(value, str):
        return value
    for convert in (int, float):
        try:
            return convert(value)
        except ValueError:
            continue
    return None
