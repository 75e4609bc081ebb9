"""From a file's bytes to its symbols, their words, and the names that they mention."""

import functools
import hashlib
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter
from tree_sitter import Node

from vinv.index import secrets, words
from vinv.index.languages import language_of
from vinv.index.languages.language import Language, text_of
from vinv.messages.index import (
    CodeSymbol,
    Links,
    Mention,
    MentionKind,
    Outline,
    SymbolKind,
    Words,
)

MAX_NAME = 300
MAX_DEPTH = 200  # of the syntax tree: a query's cost grows with its square
MAX_HEADER_GAP = 200  # bytes of indentation
SELF = "self"
UNKNOWN = "?"

_SELVES = ("self", "cls", "this", "Self")
_DEFINITIONS: tuple[SymbolKind, ...] = ("function", "class", "type")
_ROLES: dict[str, MentionKind] = {"call": "calls", "base": "inherits", "decorator": "decorated-by"}
_JOINERS = (b".", b"::", b"?.", b"!.")
_QUOTED_NAME = re.compile(rb"[A-Za-z_]\w*(?:[.:][A-Za-z_]\w*)*")


@dataclass(eq=False)
class _Scope:
    number: int
    name: str
    kind: SymbolKind
    start: int
    end: int
    name_at: int = 0
    outer: "_Scope | None" = None
    receiver: str = ""
    variables: set[str] = field(default_factory=set)
    decorators: list[str] = field(default_factory=list)
    prose: list[bytes] = field(default_factory=list)

    def binds(self, name: str) -> bool:
        scope: _Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.outer
        return scope is not None


def as_text(source: bytes) -> str:
    return source.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def outline(file: str, module: str, source: bytes) -> Outline:
    """Takes what it can from a file with syntax errors. Not safe to call from two threads."""
    language = language_of(file)
    assert language, file
    return _Outliner(language, file, module, as_text(source).encode()).outline()


def without_secrets(file: str, source: bytes) -> str:
    """The file's text, line for line, with `*` in place of whatever could be a secret."""
    language = language_of(file)
    assert language, file
    text = as_text(source).encode()
    scrubbed, _ = _Outliner(language, file, "", text).scrub()
    pairs = zip(text, scrubbed, strict=True)
    return bytes(old if old == new else ord("*") for old, new in pairs).decode(errors="replace")


@functools.cache
def _tools(language: Language) -> tuple[tree_sitter.Parser, tree_sitter.Query]:
    grammar = tree_sitter.Language(language.grammar())
    return tree_sitter.Parser(grammar), tree_sitter.Query(grammar, language.query)


class _Outliner:
    def __init__(self, language: Language, file: str, module: str, source: bytes) -> None:
        self._language, self._file, self._module, self._source = language, file, module, source
        parser, query = _tools(language)
        self._root = parser.parse(source).root_node
        self._line_starts = [0, *(newline.end() for newline in re.finditer(b"\n", source))]
        self._nodes: defaultdict[str, list[Node]] = defaultdict(list)
        self._heirs: dict[int, str] = {}
        cursor = tree_sitter.QueryCursor(query)
        cursor.set_max_start_depth(MAX_DEPTH)
        definitions = self._gather(cursor.matches(self._root))
        self._scopes = [_Scope(0, "", "module", 0, len(source))]
        # The file in consecutive stretches: where each starts, and its innermost scope.
        self._starts, self._owners = [0], [self._scopes[0]]
        self._nest(definitions)
        self._mentions: dict[tuple[int, MentionKind, str], int] = {}

    def outline(self) -> Outline:
        imports = dict.fromkeys(
            found
            for node in sorted(self._nodes["import"], key=lambda node: node.start_byte)
            for found in self._language.imports(node, self._file)
        )
        self._note_names({found.alias for found in imports})
        scrubbed, code = self.scrub()
        texts, codes = self._own_texts(scrubbed), self._own_texts(code)
        return Outline(
            symbols=tuple(map(self._symbol, self._scopes, texts)),
            words=tuple(map(self._words, self._scopes, codes)),
            texts=tuple(texts),
            links=Links(
                tuple(imports), tuple(Mention(*key, line) for key, line in self._mentions.items())
            ),
            has_errors=self._root.has_error,
        )

    def _gather(self, matches: list[tuple[int, dict[str, list[Node]]]]) -> list[dict[str, Node]]:
        """Returns the definitions. Two patterns that match one node add to the same one."""
        definitions: defaultdict[int, dict[str, Node]] = defaultdict(dict)
        for _, captures in matches:
            if "name" in captures:
                found = definitions[captures["name"][0].start_byte]
                found.update((label, nodes[0]) for label, nodes in captures.items() if nodes)
                continue
            if "heir" in captures:
                self._heirs[captures["base"][0].start_byte] = text_of(captures["heir"][0])
            for label, nodes in captures.items():
                self._nodes[label] += nodes
        return [definitions[start] for start in sorted(definitions)]

    def _nest(self, definitions: list[dict[str, Node]]) -> None:
        headers = {n.end_byte: n.start_byte for n in self._nodes["header"] + self._comments()}
        ends, stack = sorted(headers), [self._scopes[0]]
        for found in definitions:
            kind = next(kind for kind in _DEFINITIONS if kind in found)
            node = found[kind]
            while len(stack) > 1 and stack[-1].end <= node.start_byte:
                self._leave(stack)
            start = max(self._with_headers(node.start_byte, ends, headers), self._starts[-1])
            stack.append(self._define(found, kind, start, stack[-1]))
            self._starts.append(start)
            self._owners.append(stack[-1])
        while len(stack) > 1:
            self._leave(stack)

    def _comments(self) -> list[Node]:
        """Those on lines of their own."""
        return [
            node
            for node in self._nodes["comment"]
            if node.is_extra and not self._before_on_line(node.start_byte).strip()
        ]

    def _before_on_line(self, offset: int) -> bytes:
        return self._source[self._line_starts[self._line(offset) - 1] : offset]

    def _with_headers(self, start: int, ends: list[int], headers: dict[int, int]) -> int:
        """Back over decorators, comments and words such as `export`, up to a blank line."""
        if not (lead := self._before_on_line(start)).strip(b" \tabcdefghijklmnopqrstuvwxyz"):
            start -= len(lead)
        for index in reversed(range(bisect_right(ends, start))):
            if start - ends[index] > MAX_HEADER_GAP:
                break
            between = self._source[ends[index] - 1 : start]
            if between[1:].strip() or between.count(b"\n") > 1:
                break
            start = headers[ends[index]]
        return start

    def _leave(self, stack: list[_Scope]) -> None:
        self._starts.append(max(stack.pop().end, self._starts[-1]))
        self._owners.append(stack[-1])

    def _define(
        self, found: dict[str, Node], kind: SymbolKind, start: int, outer: _Scope
    ) -> _Scope:
        prefix = f"{outer.name}." if outer.name else ""
        if outer.kind in ("function", "method"):
            prefix += self._language.locals_marker
        if "owner" in found:
            prefix += f"{text_of(found['owner'])}."
        is_method = kind == "function" and ("owner" in found or outer.kind in ("class", "type"))
        scope = _Scope(
            number=len(self._scopes),
            name=(prefix + text_of(found["name"]))[-MAX_NAME:],
            kind="method" if is_method else kind,
            start=start,
            end=found[kind].end_byte,
            name_at=found["name"].start_byte,
            outer=outer,
            receiver=text_of(found.get("receiver")),
        )
        self._scopes.append(scope)
        return scope

    def _note_names(self, imported: set[str]) -> None:
        silent = {scope.name_at for scope in self._scopes[1:]}
        for node in self._nodes["local"]:
            scope = self._scope_at(node.start_byte)
            if node.start_byte not in silent and scope.kind in ("function", "method"):
                scope.variables.update({text_of(node)} - imported)
        silent.update(node.start_byte for node in self._nodes["local"] + self._nodes["ignore"])
        for node in self._nodes["import"]:
            if node.start_byte not in silent and self._only_imports(node):
                silent.update(range(node.start_byte, node.end_byte))
        roles = {n.start_byte: kind for label, kind in _ROLES.items() for n in self._nodes[label]}
        for parts, first, last in self._chains(silent):
            self._note(parts, roles.get(last, "references"), first, last)

    @staticmethod
    def _only_imports(node: Node) -> bool:
        """A whole file, or a definition that is exported, also says other things."""
        return node.type not in ("source_file", "function_declaration", "class_declaration")

    def _chains(self, silent: set[int]) -> Iterator[tuple[list[str], int, int]]:
        """Each dotted name, with the offsets of its first and last identifiers."""
        source = self._source
        parts: list[str] = []
        first = last = previous_end = 0
        for start, end in sorted({node.byte_range for node in self._nodes["word"]}):
            gap, previous_end = source[previous_end:start].strip(), end
            if not (parts and gap in _JOINERS) and not (gap == b"()." and parts == ["super"]):
                if parts:
                    yield parts, first, last
                is_member = gap.endswith(_JOINERS) and not gap.endswith(b"..")
                parts, first = [UNKNOWN] if is_member else [], start
            if start not in silent and end > start:
                parts.append(source[start:end].decode())
            last = start
        if parts:
            yield parts, first, last

    def _note(self, parts: list[str], kind: MentionKind, first: int, last: int) -> None:
        scope = self._scope_at(first)
        if kind == "decorated-by":
            scope.decorators.append(".".join(parts))
        if parts[0] in _SELVES or parts[0] == scope.receiver:
            parts[0] = SELF
        elif scope.binds(parts[0]) and not (kind == "calls" and self._is_own_method(parts)):
            parts[0] = UNKNOWN
        if heir := self._heirs.get(last):
            scope = next((each for each in self._scopes if each.name == heir), scope)
        if len(parts) > 1 or parts[0] not in (SELF, UNKNOWN):
            name = ".".join(parts)[:MAX_NAME]
            self._mentions.setdefault((scope.number, kind, name), self._line(last))

    def _is_own_method(self, parts: list[str]) -> bool:
        """Java keeps the names of variables and of methods apart."""
        return self._language.implicit_self and len(parts) == 1

    def scrub(self) -> tuple[bytes, bytes]:
        """The source without secrets, and without strings or comments at all."""
        scrubbed, code = bytearray(self._source), bytearray(self._source)
        comments = {node.byte_range for node in self._nodes["comment"]}
        for start, end in sorted(comments.union(n.byte_range for n in self._nodes["string"])):
            scope = self._scope_at(start)
            if (start, end) in comments:
                text = secrets.scrub_prose(self._source[start:end])
            else:
                text = secrets.scrub_literal(self._source, start, end)
                if _QUOTED_NAME.fullmatch(text):
                    name = text.decode().replace(":", ".")
                    self._mentions.setdefault((scope.number, "quotes", name), self._line(start))
            scope.prose.append(text)
            scrubbed[start:end], code[start:end] = text, b" " * len(text)
        return bytes(scrubbed), bytes(code)

    def _own_texts(self, source: bytes) -> list[str]:
        pieces: list[list[bytes]] = [[] for _ in self._scopes]
        ends = [*self._starts[1:], len(source)]
        for owner, start, end in zip(self._owners, self._starts, ends, strict=True):
            if (piece := source[start:end]).strip():
                pieces[owner.number].append(piece.strip(b"\n").rstrip())
        return [b"\n".join(own).decode(errors="replace") for own in pieces]

    def _symbol(self, scope: _Scope, text: str) -> CodeSymbol:
        content = f"{self._file}\0{self._module}\0{scope.name}\0{text}".encode()
        return CodeSymbol(
            id=scope.number,
            file=self._file,
            language=self._language.name,
            module=self._module,
            name=scope.name,
            kind=scope.kind,
            line=self._line(scope.name_at),
            first_line=self._line(scope.start),
            last_line=self._line(max(scope.end - 1, 0)),
            content_hash=hashlib.blake2b(content, digest_size=12).hexdigest(),
            decorators=tuple(scope.decorators),
        )

    def _words(self, scope: _Scope, code: str) -> Words:
        around, _, name = (scope.name or self._module).rpartition(".")
        path = self._file.rpartition(".")[0]
        return Words(
            name=words.name_bag(name),
            context=words.bag(f"{path} {around.replace('<locals>', '')}" if scope.name else path),
            prose=words.bag(b" ".join(scope.prose).decode(errors="replace")),
            code=words.bag(code),
        )

    def _scope_at(self, offset: int) -> _Scope:
        return self._owners[bisect_right(self._starts, offset) - 1]

    def _line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)
