"""Turn regular expressions and frameworks' path patterns into "/{name}" templates."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Schema = dict[str, Any]

MAX_VARIANTS = 12
TEXT: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer", "minimum": 0}
NUMBER: Schema = {"type": "number", "minimum": 0}
UUID: Schema = {"type": "string", "format": "uuid"}
PATH: Schema = {"type": "string", "format": "path"}  # may contain slashes
CONVERTERS = {"int": INTEGER, "float": NUMBER, "uuid": UUID, "path": PATH}

_WELL_KNOWN = {
    r"\d+": INTEGER,
    "[0-9]+": INTEGER,
    "[^/]+": TEXT,
    "[^{}/]+": TEXT,
    ".+": PATH,
    ".*": PATH,
    ".+?": PATH,
    ".*?": PATH,
}
_QUANTIFIER = re.compile(r"(?:[?*+]|\{\d*,?\d*\})[?+]?")
_CHARACTER_CLASS = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)
_GROUP_OPENING = re.compile(r"\((?:\?P?<(\w+)>|(\?<?[=!]|\?#|\?[a-zA-Z]+(?=\)))|\?[a-zA-Z-]*[:>])?")
_WORDS = re.compile(r"[\w-]+(?:\|[\w-]+)+")
_BRACES = re.compile(r"\{(\w+)(?::((?:[^{}]|\{[^{}]*\})*))?\}")
_ANGLES = re.compile(r"<(?:[^<>]+:)?(\w+)>")


class Parameter(NamedTuple):
    name: str  # empty for a group that has none
    schema: Schema


Parts = tuple[str | Parameter, ...]


class Template(NamedTuple):
    path: str
    parameters: dict[str, Schema]

    def matcher(self) -> "re.Pattern[str]":
        pieces = re.split(r"\{(\w+)\}", self.path)
        for index, piece in enumerate(pieces):
            pieces[index] = _regex_for(self.parameters[piece]) if index % 2 else re.escape(piece)
        return re.compile("".join(pieces))


def template(parts: Parts) -> Template:
    path = ""
    parameters: dict[str, Schema] = {}
    for part in parts:
        if isinstance(part, str):
            path += part.replace("{", "%7B").replace("}", "%7D")
            continue
        name = part.name
        while not name or name in parameters:
            name = f"{name or 'arg'}{len(parameters) + 1}"
        parameters[name] = part.schema
        path += f"{{{name}}}"
    return Template(path if path.startswith("/") else "/" + path, parameters)


def templates(*pieces: list[Parts]) -> list[Template]:
    """Join consecutive pieces of a path, each given as its variants."""
    found = {made.path: made for made in map(template, _product(pieces))}
    return list(found.values())


def best_match(variants: list[Template], path: str) -> Template:
    if len(variants) == 1:
        return variants[0]
    fitting = [variant for variant in variants if variant.matcher().fullmatch(path)]
    return max(fitting or variants[:1], key=lambda variant: len(variant.path))


def from_braces(text: str, schema_for: Callable[[str], Schema]) -> Parts:
    """Read "/items/{id:spec}"; `schema_for` is given each spec, or an empty string."""
    return _split(text, _BRACES, lambda match: schema_for(match[2] or ""))


def from_angles(text: str, schema_for: Callable[[str], Schema]) -> Parts:
    """Read "/items/<int:id>"; `schema_for` is given each name."""
    return _split(text, _ANGLES, lambda match: schema_for(match[1]))


def _split(
    text: str, placeholder: "re.Pattern[str]", schema_for: "Callable[[re.Match[str]], Schema]"
) -> Parts:
    parts: list[str | Parameter] = []
    position = 0
    for match in placeholder.finditer(text):
        parts += [text[position : match.start()], Parameter(match[1], schema_for(match))]
        position = match.end()
    return (*parts, text[position:])


def schema_of_converter(spec: str) -> Schema:
    return CONVERTERS.get(spec.partition("(")[0], TEXT)


def schema_of_regex(source: str) -> Schema:
    if not source or source in _WELL_KNOWN:
        return _WELL_KNOWN.get(source, TEXT)
    if _WORDS.fullmatch(source):
        return {"type": "string", "enum": source.split("|")}
    return {"type": "string", "pattern": f"^(?:{source})$"}


def _regex_for(schema: Schema) -> str:
    if "enum" in schema:
        return f"(?:{'|'.join(re.escape(str(value)) for value in schema['enum'])})"
    if "pattern" in schema:
        return re.sub(r"\(\?P<\w+>", "(?:", schema["pattern"][1:-1])
    if schema.get("type") == "integer":
        return r"\d+" if "minimum" in schema else r"-?\d+"
    return ".*" if schema.get("format") == "path" else "[^/]+"


def from_regex(source: str) -> list[Parts]:
    """One variant for each alternative and optional group, the simplest first."""
    variants: list[Parts] = []
    for branch in _branches(source):
        variants += _product([_variants_of(atom, repeat) for atom, repeat in branch])
    return variants[:MAX_VARIANTS]


def _product(pieces: Any) -> list[Parts]:
    combined = itertools.islice(itertools.product(*pieces), MAX_VARIANTS)
    return [tuple(itertools.chain.from_iterable(choice)) for choice in combined]


def _branches(source: str) -> list[list[tuple[str, str]]]:
    branches: list[list[tuple[str, str]]] = [[]]
    for atom, repeat in _atoms(source):
        if atom == "|":
            branches.append([])
        else:
            branches[-1].append((atom, repeat))
    return branches


def _atoms(source: str) -> Iterator[tuple[str, str]]:
    """Each top-level character, escape, class or group, with its quantifier."""
    position = 0
    while position < len(source):
        end = _atom_end(source, position)
        repeat = _QUANTIFIER.match(source, end)
        yield source[position:end], repeat[0] if repeat else ""
        position = repeat.end() if repeat else end


def _atom_end(source: str, start: int) -> int:
    if source[start] == "\\":
        return start + 2
    if members := _CHARACTER_CLASS.match(source, start):
        return members.end()
    position = start + 1
    if source[start] != "(":
        return position
    while position < len(source) and source[position] != ")":
        position = _atom_end(source, position)
    return position + 1


def _variants_of(atom: str, repeat: str) -> list[Parts]:
    optional = repeat[:1] == "?"
    if atom in ("^", "$", r"\A", r"\Z", r"\z", r"\b"):
        return [()]
    if atom[0] == "(":
        if repeat and not optional:
            return [(Parameter("", schema_of_regex(atom + repeat)),)]
        if not optional:
            return _group_variants(atom)
        # A fragment never reaches the server.
        return [(), *(parts for parts in _group_variants(atom) if parts[:1] != ("#",))]
    is_class = atom[0] == "[" or (atom[0] == "\\" and atom[1:].isalnum())
    if is_class or (atom == "." and repeat) or repeat[:1] == "{":
        return [(Parameter("", schema_of_regex(atom + repeat)),)]
    # A lone dot is nearly always meant literally, and an optional slash is one route, not two.
    return [()] if repeat[:1] in ("?", "*") else [(atom[-1],)]


def _group_variants(group: str) -> list[Parts]:
    opening = _GROUP_OPENING.match(group)
    assert opening is not None
    name, consumes_nothing = opening.groups()
    inside = group[opening.end() : -1]
    if consumes_nothing:
        return [()]
    if name:
        return [(Parameter(name, schema_of_regex(inside)),)]
    variants = from_regex(inside)
    is_literal = all(isinstance(part, str) for parts in variants for part in parts)
    if is_literal or opening[0] != "(" or "(?P<" in inside:
        return variants
    return [(Parameter("", schema_of_regex(inside)),)]
