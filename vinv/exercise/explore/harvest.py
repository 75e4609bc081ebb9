"""Reads answers for the resources that they name."""

from collections.abc import Iterator

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.html import path_of
from vinv.exercise.explore.journal import Entry, Ref, Thing
from vinv.exercise.explore.nouns import NAMES, key_of, noun_of, singular, split_name
from vinv.exercise.explore.pool import Pool
from vinv.exercise.inputs.draft import Tree, Unique
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import link_selector
from vinv.messages.case import Json

_WRAPPERS = {"data", "result", "results", "items", "objects", "rows", "content", "payload", "value"}
_MAX_DEPTH = 3
_MAX_ITEMS = 4
_MAX_ATTRIBUTES = 24
_MAX_VALUE_CHARACTERS = 400


def _is_name(value: Tree) -> bool:
    if isinstance(value, str):
        return 0 < len(value) <= _MAX_VALUE_CHARACTERS
    return isinstance(value, int) and not isinstance(value, bool)


def typed(text: str) -> Json:
    return (
        int(text)
        if text.isascii() and text.isdigit() and text[0] != "0" and len(text) < 19
        else text
    )


def _objects(
    value: Json, noun: str, pointer: str = "", depth: int = 0
) -> Iterator[tuple[str, str, dict[str, Json]]]:
    """Each object in a body, with its likely noun and its JSON pointer."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for index in dict.fromkeys((*range(len(value))[:_MAX_ITEMS], *range(len(value))[-1:])):
            yield from _objects(value[index], noun, f"{pointer}/{index}", depth + 1)
    elif isinstance(value, dict):
        yield noun, pointer, value
        wraps = "id" not in value
        for key, member in list(value.items())[:_MAX_ATTRIBUTES]:
            if isinstance(member, dict | list):
                inner = noun if wraps and key in _WRAPPERS else noun_of(key)
                yield from _objects(member, inner, f"{pointer}/{_escaped(key)}", depth + 1)


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


class Harvest:
    """Gathers the things in one answer. `maker` is the write that brought them about, if any."""

    def __init__(
        self, pool: Pool, entry: Entry, scope: dict[str, Thing], maker: Entry | None
    ) -> None:
        self._pool, self._entry, self._scope, self._maker = pool, entry, scope, maker
        self.things: list[Thing] = []

    def _note(self, noun: str, attributes: dict[str, tuple[Json, str]], merge: bool) -> None:
        identifying = [name for name in NAMES if name in attributes][:1] or list(attributes)
        if not attributes:
            return
        thing = next((t for t in self.things if t.noun == noun), None) if merge else None
        if thing is None:
            is_own = self._maker is self._entry and merge
            if not is_own and not any(
                self._pool.is_new(noun, name, attributes[name][0]) for name in identifying
            ):
                return
            scope = {name: parent for name, parent in self._scope.items() if name != noun}
            thing = Thing(noun, self._entry.step.identity, scope, made_by=self._maker)
            self.things.append(thing)
        source = self._entry if self._maker else None
        for name, (value, selector) in attributes.items():
            thing.refs.setdefault(name, Ref(value, thing, source, selector if source else ""))

    def read_body(self, operation: Operation, reply: Reply) -> None:
        noun = noun_of(operation.path)
        if self._maker is self._entry and _is_name(reply.json):
            self._note(noun, {"id": (reply.json, "body ")}, merge=True)
        for found_noun, pointer, members in _objects(reply.json, noun):
            attributes: dict[str, tuple[Json, str]] = {}
            for key, value in list(members.items())[:_MAX_ATTRIBUTES]:
                if _is_name(value) and "password" not in key.lower():
                    named_noun, attribute = split_name(key)
                    name = attribute if named_noun in ("", found_noun) else key
                    attributes[name] = (value, f"body {pointer}/{_escaped(key)}")
            single = found_noun == noun and not any(map(str.isdigit, pointer.split("/")))
            if any(split_name(name)[1] in NAMES for name in attributes):
                self._note(found_noun, attributes, merge=single)
                self._note_renamed(noun, attributes, single)

    def _note_renamed(
        self, noun: str, attributes: dict[str, tuple[Json, str]], single: bool
    ) -> None:
        """`POST /checkout` that answers with only an `order_id` has made an order."""
        if single and self._maker is self._entry and "id" not in attributes:
            for key, (value, selector) in attributes.items():
                other, attribute = split_name(key)
                is_foreign = other not in ("", noun, *self._scope)
                if is_foreign and self._pool.is_new(other, attribute, value):
                    self._note(other, {attribute: (value, selector)}, merge=True)

    def read_location(self, catalog: Catalog, location: str) -> None:
        path = path_of(location)
        segments = [segment for segment in path.split("/") if segment]
        if matched := catalog.match("GET", path):
            operation, values = matched
            for name, text in values.items():
                noun, attribute = key_of(operation.path, name)
                if text in segments and noun not in self._scope:
                    index = len(segments) - 1 - segments[::-1].index(text)
                    if self._pool.is_new(noun, attribute, text):
                        self._note(noun, {attribute: (typed(text), f"location {index}")}, True)

    def read_link(self, page: Reply, operation: Operation, values: dict[str, str]) -> None:
        by_noun: dict[str, dict[str, tuple[Json, str]]] = {}
        for name, text in values.items():
            noun, attribute = key_of(operation.path, name)
            if noun not in self._scope:
                is_made = self._maker and self._pool.is_new(noun, attribute, typed(text))
                selector = link_selector(page, operation.path, name, text) if is_made else ""
                by_noun.setdefault(noun, {})[attribute] = (typed(text), selector)
        for noun, attributes in by_noun.items():
            if not any(
                thing.noun == noun
                and all(
                    a in thing.refs and thing.refs[a].value == v for a, (v, _) in attributes.items()
                )
                for thing in self.things
            ):
                self._note(noun, attributes, merge=False)

    def read_request(self, operation: Operation) -> None:
        """The names that the client chose, where the answer does not repeat them."""
        inputs, taken = self._entry.step.inputs, {address for address, _ in self._entry.refs}
        for name in operation.parameters[-1:]:
            if isinstance(value := inputs.path.get(name), Unique):
                noun, attribute = key_of(operation.path, name)
                self._note(noun, {attribute: (value, "")}, merge=True)
        if operation.method == "POST" and isinstance(inputs.body, dict):
            chosen: dict[str, tuple[Json, str]] = {
                singular(key): (value, "")
                for key, value in inputs.body.items()
                if isinstance(value, Unique)
                and singular(key) in NAMES
                and ("body", key) not in taken
            }
            self._note(noun_of(operation.path), chosen, merge=True)
