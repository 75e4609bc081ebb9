"""Work out which keys of the request were asked for, from look-ups in any mapping.

Look-ups come as (container, key), from the user's rewritten code and from the hooks in `inputs`.
A container counts if a framework handed it out, or if it looks like a copy of one that did.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .objects import attributes, is_a

WHOLE = object()  # in place of a key: the container was iterated or copied

_MAX_LOOKUPS = 4_000
_MAX_JSON_NODES = 500
_MAX_KEYS = 200
_MAX_KEY_LENGTH = 80
# The client sets these itself.
_TRANSPORT_HEADERS = {"host", "content-length", "content-type", "connection", "transfer-encoding"}


class Place(NamedTuple):
    location: str
    prefix: str = ""  # the path to a nested JSON object, ending in a dot


QUERY, FORM, FILE, JSON, HEADER, COOKIE, ENVIRON = map(
    Place, ("query", "form", "file", "json", "header", "cookie", "environ")
)


class Inputs:
    def __init__(self) -> None:
        self.query_string = ""
        self.content_type = ""
        self.content_length = -1
        self.lookups: list[tuple[Any, Any]] = []
        self.named: list[tuple[Place, str]] = []  # keys whose place is known outright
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
        for sources in self._later:
            for container, place in sources():
                self.add_json(container) if place is JSON else self.add(container, place)
        places: dict[int, list[Place]] = {}
        asked = list(self.named)
        for container, key in (*user_lookups, *self.lookups):
            if type(key) is str and 0 < len(key) <= _MAX_KEY_LENGTH and key.isprintable():
                if id(container) not in places:
                    places[id(container)] = self._places_of(container)
                asked += [(place, key) for place in places[id(container)]]
        found = dict.fromkeys(filter(None, (_spelled(place, key) for place, key in asked)))
        return list(found)[:_MAX_KEYS]

    def _places_of(self, container: Any) -> list[Place]:
        if id(container) in self._sources:
            return [self._sources[id(container)][1]]
        name = type(container).__name__
        if name in ("Headers", "EnvironHeaders", "HttpHeaders"):
            return []  # a response's, since the request's own are known by identity
        held = [container] if is_a(container, dict) else list(attributes(container).values())[:8]
        for member in held:
            if id(member) in self._sources and self._sources[id(member)][1] is not ENVIRON:
                return [self._sources[id(member)][1]]
        keys = _keys_of(container)
        return [] if keys is None else self._copied_from(keys)

    def _copied_from(self, keys: set[Any]) -> list[Place]:
        originals = [
            (_keys_of(source), place, source)
            for source, place in self._sources.values()
            if place.location in ("query", "form", "json")
        ]
        if keys:
            return [place for known, place, _ in originals if known and keys <= known][:1]
        # One empty mapping is like another, so only one that was copied can have a copy.
        copied = {id(container) for container, key in self.lookups if key is WHOLE}
        return [place for known, place, source in originals if not known and id(source) in copied]


def _keys_of(container: Any) -> set[Any] | None:
    """The keys of a mapping, or of the only dict that an object wraps."""
    if is_a(container, dict):
        return set(dict.keys(container)) if dict.__len__(container) <= _MAX_KEYS else None
    members = list(attributes(container).values())
    wrapped = [member for member in members if is_a(member, dict)]
    return _keys_of(wrapped[0]) if len(wrapped) == 1 and len(members) <= 3 else None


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
