"""Everything in the text that could lead to a function. In doubt, it counts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from vinv.index.codebase import Codebase, is_function, text_of
from vinv.index.entries import templates
from vinv.messages.index import CodeSymbol

OUTSIDE = -1  # a framework, a template or another thing that is taken to be alive

_VERBS = {
    "calls": "calls it",
    "imports": "imports it",
    "inherits": "extends it",
    "decorated-by": "is decorated by it",
    "references": "refers to it",
}
_QUOTED = re.compile(r"""["']\.?([A-Za-z_]\w*(?:[.:][A-Za-z_]\w*)*)(?=["'])""")
_PREFIX = re.compile(r"""["']([A-Za-z_]\w+_)(?:\{|%s|["']\s*\+)""")
_SUFFIX = re.compile(r"""(?:\}|%s|\+\s*["'])(_\w\w+)["']""")
_LOOKUP = re.compile(r"""\bgetattr\(\s*([\w.]+)\s*,\s*(?!f?["']|\s)|\bglobals\(\)""")
_TEMPLATE_CODE = re.compile(r"(?s)\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|\$\{.{0,500}?\}")


class Basis(IntEnum):
    """The firmest first."""

    RESOLVED = 0
    CONVENTION = 1
    ONLY_CANDIDATE = 2  # the one method of that name
    SAME_NAME = 3


class Lead(NamedTuple):
    source: int
    target: int
    how: str  # what the source does; for OUTSIDE, a whole sentence
    file: str
    line: int
    basis: Basis = Basis.SAME_NAME

    @property
    def certain(self) -> bool:
        return self.basis is Basis.RESOLVED


def written_leads(code: Codebase) -> list[Lead]:
    resolved = list(_resolved(code))
    return [*resolved, *_by_name(code, resolved), *_in_strings(code), *_in_templates(code)]


def _resolved(code: Codebase) -> Iterator[Lead]:
    used = {(code.symbols[e.source].file, e.target) for e in code.edges if e.kind != "imports"}
    for edge in code.edges:
        source, target = code.symbols[edge.source], code.symbols[edge.target]
        if source.language != "python" or source is target:
            continue
        if edge.kind == "imports" and (source.file, target.id) in used:
            target = code.module(target)  # what counts is whether the code that uses it is alive
        how = "may call it" if edge.guessed else _VERBS[edge.kind]
        basis = Basis.ONLY_CANDIDATE if edge.guessed else Basis.RESOLVED
        yield Lead(source.id, target.id, how, source.file, edge.line, basis)


def _by_name(code: Codebase, resolved: list[Lead]) -> Iterator[Lead]:
    """`x.save` may be any `save`, whatever the linker made of it: a subclass can override it."""
    settled = {(lead.source, code.symbols[lead.target].bare_name) for lead in resolved}
    imported = {
        (edge.source, code.symbols[edge.target].bare_name)
        for edge in code.edges
        if edge.kind == "imports"
    }
    for file, symbols in code.python.items():
        links, module = code.links[file], symbols[0]
        for mention in links.mentions:
            source = symbols[mention.source]
            for name in () if mention.kind == "quotes" else mention.name.split(".")[1:]:
                for target in code.named.get(name, ()):
                    unsettled = (source.id, name) not in settled and not name.startswith("__")
                    if target is not source and (target.kind == "method" or unsettled):
                        yield Lead(source.id, target.id, f"uses `.{name}`", file, mention.line)
        for each in links.imports:
            if each.member and (module.id, each.member) not in imported:
                for target in code.named.get(each.member, ()):
                    yield Lead(module.id, target.id, "imports that name", file, each.line)


def _in_strings(code: Codebase) -> Iterator[Lead]:
    """Read from the files, as the index drops strings that could be secrets."""
    affixed: defaultdict[str, list[CodeSymbol]] = defaultdict(list)
    for symbol in filter(is_function, code.definitions()):
        name = symbol.bare_name
        for joint in re.finditer("_", name):
            affixed[name[: joint.end()] + "*"].append(symbol)
            affixed["*" + name[joint.start() :]].append(symbol)
    for file in code.python:
        for number, line in enumerate(text_of(code.root / file).split("\n"), 1):
            found = [(t, "names it in a string") for t in _quoted(code, line)]
            patterns = [f"{p}*" for p in _PREFIX.findall(line)]
            patterns += [f"*{s}" for s in _SUFFIX.findall(line)]
            found += [(t, f"builds names like {p}") for p in patterns for t in affixed.get(p, ())]
            found += [
                (t, "looks names up at run time") for t in _looked_up(code, file, number, line)
            ]
            source = code.at(file, number) if found else None
            for target, how in found:
                if source and source is not target:
                    yield Lead(source.id, target.id, how, file, number)


def _quoted(code: Codebase, line: str) -> Iterator[CodeSymbol]:
    for written in _QUOTED.findall(line):
        dotted = written.replace(":", ".")
        for target in code.ending_in(dotted) or code.named.get(dotted.rpartition(".")[2], []):
            yield target
            # Whoever loads a class or a module by its path also knows what to call in it.
            if "." in dotted and not is_function(target) and target.symbol.endswith(dotted):
                yield from public_members(code, target)


def _looked_up(code: Codebase, file: str, number: int, line: str) -> Iterator[CodeSymbol]:
    for lookup in _LOOKUP.finditer(line):
        holder = code.at(file, number)
        if lookup[1] in ("self", "cls"):
            while holder.kind not in ("class", "module"):
                holder = code.owner[holder.id]
            holders = [holder]
        elif lookup[1]:
            holders = code.named.get(lookup[1].rpartition(".")[2], [])
        else:
            holders = [code.module(holder)]
        yield from (member for each in holders for member in public_members(code, each))


def public_members(code: Codebase, holder: CodeSymbol) -> list[CodeSymbol]:
    return [m for m in code.members.get(holder.id, ()) if not m.bare_name.startswith("_")]


def _in_templates(code: Codebase) -> Iterator[Lead]:
    for file, text in templates(code.root):
        seen: set[str] = set()
        for block in _TEMPLATE_CODE.finditer(text):
            for name in sorted(code.named.keys() & (set(re.findall(r"\w+", block[0])) - seen)):
                seen.add(name)
                line = text.count("\n", 0, block.start()) + 1
                for target in code.named[name]:
                    yield Lead(OUTSIDE, target.id, "a template uses that name", file, line)
