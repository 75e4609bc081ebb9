"""Resolving the names that files mention into edges between symbols.

A name is followed through the scopes around it, imports, re-exports, `self` and base classes. A
method called on a value of unknown type is guessed only if the repo has one method of that name.
"""

import io
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vinv.index.languages import language_of
from vinv.index.languages.language import Language
from vinv.index.outline import SELF, UNKNOWN
from vinv.messages.index import CodeEdge, CodeSymbol, EdgeKind, Import, Links, Mention

MAX_DEPTH = 12  # of re-exports and base classes

# `x.get()` is more likely a library's method than the repo's only one of that name.
_LIBRARY_METHODS = frozenset(
    name
    for kind in (dict, list, set, str, bytes, io.FileIO, Path, re.Pattern)
    for name in dir(kind)
).union(
    re.findall(
        r"\w+",
        "all append apply bind call catch clone collect commit contains debug delete equals error"
        " execute filter first forEach get group info into iter len length log map new next on post"
        " push put reduce run send set size slice start then toString unwrap wait warning"
        " Close Error Get Len Lock Read Set String Unlock Write",
    )
)


@dataclass(eq=False)
class _Module:
    """A file, a folder that is only a namespace, or in Go and Java a folder's files together."""

    family: str
    path: str
    files: list[CodeSymbol] = field(default_factory=list)
    defined: dict[str, list[CodeSymbol]] = field(default_factory=dict)  # by qualified name


@dataclass(eq=False)
class _File:
    language: Language
    module: _Module
    symbols: list[CodeSymbol]
    links: Links
    imports: dict[str, list[Import]]  # by alias


_Meaning = _Module | list[CodeSymbol] | None  # overloads, or a getter and a setter, share a name


def link(
    symbols: Iterable[CodeSymbol],
    links: Mapping[str, Links],
    advanced: Callable[[], None] = lambda: None,
) -> list[CodeEdge]:
    """`symbols` must have unique ids, and those of each file be in the order of its outline."""
    return _Linker(symbols, links).edges(advanced)


class _Linker:
    def __init__(self, symbols: Iterable[CodeSymbol], links: Mapping[str, Links]) -> None:
        self._files: dict[str, _File] = {}
        self._modules: dict[tuple[str, str], _Module] = {}
        self._by_last_part: defaultdict[tuple[str, str], list[_Module]] = defaultdict(list)
        self._methods: defaultdict[tuple[str, str], list[CodeSymbol]] = defaultdict(list)
        self._bases: defaultdict[int, list[CodeSymbol]] = defaultdict(list)
        self._bound: dict[tuple[str, str], _Meaning] = {}
        self._edges: dict[tuple[int, int, EdgeKind], CodeEdge] = {}
        for symbol in sorted(symbols, key=lambda symbol: (symbol.file, symbol.id)):
            self._add(symbol, links[symbol.file])

    def edges(self, advanced: Callable[[], None]) -> list[CodeEdge]:
        for file in self._files.values():
            self._link_imports(file)
            for mention in file.links.mentions:
                if mention.kind == "inherits":
                    self._link(file, mention)
        for file in self._files.values():
            for mention in file.links.mentions:
                if mention.kind != "inherits":
                    self._link(file, mention)
            advanced()
        return list(self._edges.values())

    def _add(self, symbol: CodeSymbol, links: Links) -> None:
        if symbol.kind == "module":
            language = language_of(symbol.file)
            assert language
            module = self._module(
                language.family or language.name, language.module_path(symbol.file)
            )
            module.files.append(symbol)
            imports: dict[str, list[Import]] = {}
            for each in links.imports:
                imports.setdefault(each.alias, []).append(each)
            self._files[symbol.file] = _File(language, module, [symbol], links, imports)
            return
        file = self._files[symbol.file]
        file.symbols.append(symbol)
        file.module.defined.setdefault(symbol.name, []).append(symbol)
        if symbol.kind == "method":
            self._methods[file.module.family, symbol.bare_name].append(symbol)

    def _module(self, family: str, path: str) -> _Module:
        parts = path.split("/")
        for folder in ["", *("/".join(parts[: n + 1]) for n in range(len(parts)))]:
            if (family, folder) not in self._modules:
                module = self._modules[family, folder] = _Module(family, folder)
                self._by_last_part[family, folder.rpartition("/")[2]].append(module)
        return self._modules[family, path]

    def _link_imports(self, file: _File) -> None:
        for each in file.links.imports:
            if each.line:
                meaning = self._imported(file, each) or self._locate(file, each.module)
                if meaning is not file.module:
                    targets = meaning.files if isinstance(meaning, _Module) else meaning or []
                    self._connect(file.symbols[0], targets, "imports", each.line)

    def _link(self, file: _File, mention: Mention) -> None:
        source, (first, *rest) = file.symbols[mention.source], mention.name.split(".")
        kind: EdgeKind = "references" if mention.kind == "quotes" else mention.kind
        meaning: _Meaning
        if mention.kind == "quotes":
            meaning = self._locate(file, first) if rest else None
        else:
            meaning = self._first(file, source, first, kind)
        is_foreign = meaning is None and (first in file.imports or mention.kind == "quotes")
        for part in rest:
            if isinstance(meaning, list) and first not in (SELF, "super"):
                self._connect(source, meaning, "references", mention.line)
            meaning = self._member(meaning, part)
        if isinstance(meaning, list):
            self._connect(source, meaning, kind, mention.line)
            if kind == "inherits":
                self._bases[source.id] += meaning
            elif kind == "calls" and meaning[0].kind == "class":
                constructor = file.language.constructor or meaning[0].bare_name
                self._connect(source, self._method(meaning, constructor), kind, mention.line)
        elif rest and kind == "calls" and not is_foreign and first != "super":
            self._guess(file, source, rest[-1], mention.line)

    def _guess(self, file: _File, source: CodeSymbol, name: str, line: int) -> None:
        methods = self._methods.get((file.module.family, name), [])
        if len(methods) == 1 and name not in _LIBRARY_METHODS and methods[0] is not source:
            edge = CodeEdge(source.id, methods[0].id, "calls", line, guessed=True)
            self._edges.setdefault((edge.source, edge.target, "calls"), edge)

    def _connect(
        self, source: CodeSymbol, targets: Sequence[CodeSymbol], kind: EdgeKind, line: int
    ) -> None:
        for target in targets:
            known = self._edges.get((source.id, target.id, kind))
            if (target is not source or kind == "calls") and (not known or known.guessed):
                self._edges[source.id, target.id, kind] = CodeEdge(source.id, target.id, kind, line)

    def _first(self, file: _File, source: CodeSymbol, name: str, kind: EdgeKind) -> _Meaning:
        """What the first part of a dotted name means where `source` stands."""
        if name == UNKNOWN:
            return None
        if name == SELF:
            return self._owner(file, source)
        if name == "super":
            owners = self._owner(file, source) or ()
            return [base for owner in owners for base in self._bases[owner.id]] or None
        defined, language, scope = file.module.defined, file.language, source.name
        # In Java, a capital means the class and not its constructor.
        may_be_method = language.implicit_self and kind == "calls" and not name[:1].isupper()
        while scope:
            inner = defined.get(f"{scope}.{language.locals_marker}{name}")
            if inner and (inner[0].kind != "method" or may_be_method):
                return inner
            scope = scope.rpartition(".")[0]
        # A class body sees its own names, and so does a method's decorator, as in `@price.setter`.
        body = source.name.rpartition(".")[0] if kind == "decorated-by" else source.name
        if own := defined.get(f"{body}.{name}"):
            return own
        if may_be_method:
            return self._member(self._owner(file, source), name) or self._top(file, name)
        if kind == "inherits" and name == source.name:  # `class Model(Model)` extends an import
            return next((self._imported(file, each) for each in file.imports.get(name, ())), None)
        return self._top(file, name)

    def _owner(self, file: _File, source: CodeSymbol) -> list[CodeSymbol] | None:
        scope = source.name
        while scope:
            found = file.module.defined.get(scope)
            if found and found[0].kind in ("class", "type"):
                return found
            scope = scope.rpartition(".")[0]
        return None

    def _top(self, file: _File, name: str, depth: int = 0) -> _Meaning:
        if defined := file.module.defined.get(name):
            return defined
        key = (file.symbols[0].file, name)
        if key not in self._bound and depth < MAX_DEPTH:
            self._bound[key] = None  # modules may import one another
            named = (self._imported(file, each, depth + 1) for each in file.imports.get(name, ()))
            starred = (
                self._member(self._imported(file, each, depth + 1), name, depth + 1)
                for each in file.imports.get("*", ())
            )
            self._bound[key] = next(filter(None, named), None) or next(filter(None, starred), None)
        return self._bound.get(key)

    def _imported(self, file: _File, found: Import, depth: int = 0) -> _Meaning:
        meaning: _Meaning = self._locate(file, found.module)
        for part in found.member.split(".") if found.member else ():
            meaning = self._member(meaning, part, depth)
        return meaning

    def _member(self, owner: _Meaning, name: str, depth: int = 0) -> _Meaning:
        if not isinstance(owner, _Module):
            return self._method(owner or [], name) or None
        if defined := owner.defined.get(name):
            return defined
        for symbol in owner.files if depth < MAX_DEPTH else ():
            file = self._files[symbol.file]
            if not file.language.folder_is_module and (bound := self._top(file, name, depth + 1)):
                return bound
        return self._modules.get((owner.family, f"{owner.path}/{name}".lstrip("/")))

    def _method(self, types: list[CodeSymbol], name: str) -> list[CodeSymbol]:
        """Looks in `types`, then in their bases, nearest first."""
        for _ in range(MAX_DEPTH):
            for each in types:
                if found := self._files[each.file].module.defined.get(f"{each.name}.{name}"):
                    return found
            bases = {base.id: base for each in types for base in self._bases.get(each.id, ())}
            if not (types := list(bases.values())):
                break
        return []

    def _locate(self, file: _File, path: str) -> _Module | None:
        """Among the modules that `path` could mean, the nearest to the importer."""
        family = file.module.family
        if path.startswith("/") or not path:
            return self._modules.get((family, path[1:])) if path else None
        named = self._by_last_part.get((family, path.rpartition("/")[2]), ())
        if family == "go":  # the import's path is longer than the folder's, by the module's name
            fitting = [each for each in named if each.files and path.endswith(f"/{each.path}")]
            return max(fitting, key=lambda each: len(each.path), default=None)
        fitting = [each for each in named if self._is_importable(each, path)]
        return max(fitting, key=lambda each: _closeness(each, file.module), default=None)

    def _is_importable(self, module: _Module, path: str) -> bool:
        if not f"/{module.path}".endswith(f"/{path}"):
            return False
        if module.family != "python":
            return True
        root = module.path.removesuffix(path).rstrip("/")
        in_package = bool(root and self._modules["python", root].files)
        return not in_package and path.partition("/")[0] not in sys.stdlib_module_names


def _closeness(module: _Module, importer: _Module) -> tuple[bool, int, int]:
    shared = posixpath.commonpath([module.path, importer.path])
    return bool(module.files), len(shared), -len(module.path)
