"""Work out which keys of the request were asked for, from look-ups in any mapping.

Look-ups come as (container, key), from the user's rewritten code and from the hooks in `inputs`.
A container counts if a framework handed it out, or if it looks like a copy of one that did.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .hooks import quietly
from .objects import attributes, is_a

WHOLE = object()  # in place of a key: the container was iterated or copied

_MAX_LOOKUPS = 4_000
_MAX_JSON_NODES = 500
_THIN = 3  # attributes, for an object that only wraps a mapping
_MAX_KEYS = 200
_MAX_KEY_LENGTH = 80
# The client sets these itself.
_TRANSPORT_HEADERS = {"host", "content-length", "content-type", "connection", "transfer-encoding"}


class Place(NamedTuple):
    location: str
    prefix: str = ""  # the path to a nested JSON object, ending in a dot


QUERY, FORM, FILE, JSON, HEADER, COOKIE, ENVIRON, COLUMN = map(
    Place, ("query", "form", "file", "json", "header", "cookie", "environ", "column")
)


class _Original(NamedTuple):
    keys: set[Any] | None
    place: Place
    was_copied: bool


class Inputs:
    def __init__(self) -> None:
        self.query_string = ""
        self.content_type = ""
        self.content_length = -1
        self.lookups: list[tuple[Any, Any]] = []
        self.named: list[tuple[Place, str]] = []  # keys whose place is known outright
        self.hand_parsed: list[Any] = []  # stand-ins for mappings that the app builds itself
        self.table: Any = None  # once the handler opens an uploaded CSV file
        self._sources: dict[int, tuple[Any, Place]] = {}  # holds the object, so its id stays its
        self._later: list[Callable[[], Iterable[tuple[Any, Place]]]] = []

    def from_scope(self, scope: dict[str, Any]) -> None:
        headers = {name.decode("latin-1"): v.decode("latin-1") for name, v in scope["headers"]}
        self.from_headers(scope["query_string"].decode("latin-1"), headers)

    def from_headers(self, query_string: str, headers: Any) -> None:
        self.query_string = query_string
        self.content_type = headers.get("content-type", "")
        self.content_length = int(headers.get("content-length", -1))

    def from_environ(self, environ: dict[str, Any]) -> None:
        self.add(environ, ENVIRON)
        self.query_string = environ.get("QUERY_STRING", "")
        self.content_type = environ.get("CONTENT_TYPE", "")
        self.content_length = int(environ.get("CONTENT_LENGTH") or -1)

    @property
    def body_place(self) -> Place:
        return JSON if "json" in self.content_type else FORM

    def looked_up(self, container: Any, key: Any) -> None:
        if len(self.lookups) < _MAX_LOOKUPS:
            self.lookups.append((container, key))

    def add(self, container: Any, place: Place) -> None:
        if container is not None:
            self._sources.setdefault(id(container), (container, place))

    def add_later(self, sources: Callable[[], Iterable[tuple[Any, Place]]]) -> None:
        """Frameworks parse lazily, so ask what they parsed only when the request is over."""
        self._later.append(sources)

    def add_json(self, document: Any) -> None:
        pending = [(document, "")]
        for node, path in pending:
            if len(pending) > _MAX_JSON_NODES:
                break
            if type(node) is dict:
                self.add(node, Place("json", path))
                pending += [(value, f"{path}{key}.") for key, value in node.items()]
            elif type(node) is list:
                pending += [(item, f"{path}*.") for item in node[:20]]

    def keys(self, user_lookups: Iterable[tuple[Any, Any]]) -> list[tuple[str, str]]:
        self._collect_sources()
        lookups = [pair for pair in (*user_lookups, *self.lookups) if _is_a_name(pair[1])]
        containers = {id(container): container for container, _ in lookups}
        places = {number: self._held_places(held) for number, held in containers.items()}
        copied = {id(container) for container, key in self.lookups if key is WHOLE}
        if [QUERY] not in places.values():
            copied.update(map(id, self.hand_parsed))
        originals = [
            _Original(_keys_of(source), place, id(source) in copied)
            for source, place in self._sources.values()
            if place.location in ("query", "form", "json", "column")
        ]
        for number, container in containers.items():
            places[number] = places[number] or _copied_from(container, originals)
        asked = [(place, key) for place, key in self.named if _is_a_name(key)]
        asked += [(place, key) for container, key in lookups for place in places[id(container)]]
        found = dict.fromkeys(filter(None, (_spelled(place, key) for place, key in asked)))
        return list(found)[:_MAX_KEYS]

    def _collect_sources(self) -> None:
        for sources in self._later:
            for container, place in sources():
                if place is not JSON:
                    self.add(container, place)
                elif type(container) is not bytes:
                    self.add_json(container)
                elif self.body_place is JSON and not self._has_json():
                    # A parser written in C read it; our own copy shows what its objects look like.
                    self.add_json(quietly(json.loads, container))

    def _has_json(self) -> bool:
        return any(place.location == "json" for _, place in self._sources.values())

    def _held_places(self, container: Any) -> list[Place]:
        """The place of a container that a framework handed out, or of a thin wrapper round one."""
        if id(container) in self._sources:
            return [self._sources[id(container)][1]]
        members = [] if is_a(container, dict) else list(attributes(container).values())
        held = [self._sources[id(m)][1] for m in members[:_THIN] if id(m) in self._sources]
        return [place for place in held if place is not ENVIRON][:1]


def _copied_from(container: Any, originals: list[_Original]) -> list[Place]:
    keys = None if "Headers" in type(container).__name__ else _keys_of(container)
    if keys is None:
        return []
    if keys:
        return [found.place for found in originals if found.keys and keys <= found.keys][:1]
    # One empty mapping is like another, so only one that was copied can have a copy.
    return [found.place for found in originals if found.was_copied and not found.keys]


def _is_a_name(key: object) -> bool:
    return type(key) is str and 0 < len(key) <= _MAX_KEY_LENGTH and key.isprintable()


def _keys_of(container: Any) -> set[Any] | None:
    """The keys of a mapping, or of the only dict that an object wraps."""
    if is_a(container, dict):
        return set(dict.keys(container)) if dict.__len__(container) <= _MAX_KEYS else None
    members = list(attributes(container).values())
    wrapped = [member for member in members if is_a(member, dict)]
    return _keys_of(wrapped[0]) if len(wrapped) == 1 and len(members) <= _THIN else None


def _spelled(place: Place, key: str) -> tuple[str, str] | None:
    if place is ENVIRON:
        if not key.startswith("HTTP_"):
            return None
        place, key = HEADER, key.removeprefix("HTTP_").replace("_", "-")
    if place is HEADER:
        key = key.lower()
        if key in _TRANSPORT_HEADERS or key == "cookie":
            return None
    return place.location, place.prefix + key
