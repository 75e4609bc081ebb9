"""Calls that no line of the repo spells out: by frameworks, and by Python itself."""

import re
from collections import defaultdict
from collections.abc import Iterator

from vinv.analysis.graph import reach
from vinv.index.codebase import Codebase, is_function
from vinv.index.dead.leads import OUTSIDE, Basis, Lead, public_members
from vinv.index.dead.witness import Witness
from vinv.messages.index import CodeSymbol

# These hand what they decorate to nobody.
_PLAIN_DECORATOR = re.compile(
    r"(static|class|abstract)method|(cached_)?property|[gs]etter|deleter|(lru_)?cache|wraps"
    r"|(async)?contextmanager|dataclass|total_ordering|final|deprecated|overload"
)
# These call no method of their subclasses, but for those that `_HOOK` names.
_PLAIN_BASE = re.compile(
    r"object|ABC|Protocol|Generic|NamedTuple|TypedDict|BaseModel|\w*Enum|\w*Error|Exception"
)
_HOOK = re.compile(r"_\w+_|model_\w+|on_(get|post|put|patch|delete|head|options)\w*|includeme")


def registering_decorator(symbol: CodeSymbol) -> str | None:
    unknown = (d for d in symbol.decorators if not _PLAIN_DECORATOR.fullmatch(d.rpartition(".")[2]))
    return next(unknown, None)


def implied_leads(code: Codebase, witness: Witness, written: list[Lead]) -> Iterator[Lead]:
    extended = _library_bases(code)
    heirs = {edge.source for edge in code.edges if edge.kind == "inherits"}
    for symbol in code.definitions():
        owner, here = code.owner[symbol.id], (symbol.file, symbol.line, Basis.CONVENTION)
        source = OUTSIDE if owner.kind == "module" else owner.id
        unloaded = "" if witness.ran(code.module(symbol)) else "; no capture imported its module"
        if decorator := registering_decorator(symbol):
            holder = owner.id if is_function(owner) else OUTSIDE
            how = f"hands it to @{decorator}" if holder != OUTSIDE else f"@{decorator} may call it"
            yield Lead(holder, symbol.id, how + unloaded, *here)
        elif symbol.kind == "class" and (symbol.id in extended or symbol.id in heirs):
            yield Lead(source, symbol.id, "its base class may register it", *here)
        elif _HOOK.fullmatch(symbol.bare_name):
            how = "is in use, and has this hook" if source != OUTSIDE else "its name is a hook's"
            yield Lead(source, symbol.id, how, *here)
        elif owner.id in extended:
            how = f"is part of a subclass of {extended[owner.id]}, which may call it"
            yield Lead(owner.id, symbol.id, how, *here)
    yield from _called_unseen(code, witness, {lead.target for lead in written})


def _library_bases(code: Codebase) -> dict[int, str]:
    """The classes that extend a library's, with their heirs and mixins, and the library's class."""
    bases, heirs = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for edge in code.edges:
        if edge.kind == "inherits":
            bases[edge.source].append(edge.target)
            heirs[edge.target].append(edge.source)
    found: dict[int, str] = {}
    for file, symbols in code.python.items():
        for mention in code.links[file].mentions:
            heir, name = symbols[mention.source].id, mention.name.rpartition(".")[2]
            if mention.kind != "inherits" or _PLAIN_BASE.fullmatch(name):
                continue
            if all(code.symbols[base].bare_name != name for base in bases[heir]):
                found |= dict.fromkeys(reach(reach([heir], heirs), bases), mention.name)
    return found


def _called_unseen(code: Codebase, witness: Witness, mentioned: set[int]) -> Iterator[Lead]:
    """If a function ran that nothing mentions, whatever found it may find those beside it."""
    examples = {
        code.owner[symbol.id].id: symbol
        for symbol in code.definitions()
        if witness.ran(symbol)
        and symbol.id not in mentioned
        and not registering_decorator(symbol)
        and not symbol.bare_name.startswith("_")
    }
    for holder, example in examples.items():
        how = f"{example.name} beside it ran, though nothing names that either"
        for member in public_members(code, code.symbols[holder]):
            if member.id not in mentioned:
                yield Lead(OUTSIDE, member.id, how, example.file, example.line, Basis.CONVENTION)
