"""Which calls are worth racing: those of code that says it is thread-safe."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from vinv.campaign.call_parts import SUBJECT, arguments_of, expression_for, name_of
from vinv.campaign.races.search import fewer
from vinv.messages.base import Record
from vinv.messages.campaign import Callee
from vinv.messages.probe import Call

_MOST_EXAMPLES = 3
_MOST_PARTNERS = 6
_MOST_READS = 6
_CLAIM = re.compile(
    r"thread[-_ ]?safe|safe (to|for|from|across|under|between)\b[^.]{0,50}(thread|concurren)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(not|non|no|never|unless|if|when|must|should|needs?|only|instead|todo)\b|n't|unsafe",
    re.IGNORECASE,
)
# Calling these out of turn blocks, or breaks a protocol that the caller has to keep.
_PROTOCOL = re.compile(
    r"wait|join|lock|release|close|start|stop|shutdown|run|serve|sleep|__(enter|exit|del)__"
)
_DESTRUCTIVE = re.compile(r"clear|reset|flush|drain|purge")


class CallScene(Record):
    setup: str
    pair: tuple[str, str]
    units: tuple[str, str]
    watched: tuple[str, ...] = ()  # objects whose public attributes are compared afterwards
    reads: tuple[str, ...] = ()  # then these are evaluated

    @property
    def only_reads(self) -> bool:
        return False

    def smaller(self) -> Iterator["CallScene"]:
        yield from (replace(self, reads=few) for few in fewer(self.reads))
        lines = self.setup.splitlines()
        for number in reversed(range(len(lines))):
            if not re.match(r"import |\w+ = ", lines[number]):
                yield replace(self, setup="\n".join(lines[:number] + lines[number + 1 :]))


def claims_safety(callee: Callee, module_doc: str) -> bool:
    """The nearest text that speaks of threads decides. Of a module's, only the opening counts."""
    if callee.kind == "class" or callee.shape != "plain" or _PROTOCOL.search(name_of(callee)):
        return False
    own_names = ".".join(callee.id.split(".")[-2:]) if callee.owner else name_of(callee)
    for text in (callee.doc, callee.owner_doc, own_names, " ".join(module_doc.split()[:5])):
        sentences = [
            s for s in re.split(r"(?<=[.!])\s", " ".join(text.split())) if _CLAIM.search(s)
        ]
        if sentences:
            return not any(map(_HEDGE.search, sentences))
    return False


def plan_scenes(
    callee: Callee, siblings: Sequence[Callee], examples: Callable[[Callee], Sequence[Call]]
) -> Iterator[CallScene]:
    """`siblings` share its class or its module, and claim to be safe as well."""
    for number, example in enumerate(examples(callee)[:_MOST_EXAMPLES]):
        setup, arguments, shared = _with_shared_objects(example, callee)
        call = expression_for(callee, arguments) or example.expression
        others = [each for each in siblings if each.id != callee.id]
        beside = [(other, expression_for(other, arguments)) for other in others]
        reads = [read for other, read in beside if read and not _DESTRUCTIVE.search(name_of(other))]
        watched = (SUBJECT if callee.kind == "method" else callee.module, *shared)
        scene = CallScene(
            setup, (call, call), (callee.id, callee.id), watched, (*reads[:_MOST_READS], call)
        )
        yield scene
        yield from (replace(scene, pair=(call, c)) for c in _reversed(callee, arguments, shared))
        for other, expression in beside[: _MOST_PARTNERS * (number == 0)]:
            for imports, partner in _partner(other, expression, examples):
                units = (callee.id, other.id)
                yield replace(scene, setup=imports + setup, pair=(call, partner), units=units)
                # With one item put in first, two takers have something to fight over.
                yield replace(scene, setup=f"{imports}{setup}\n{partner}")


def _partner(
    other: Callee, expression: str | None, examples: Callable[[Callee], Sequence[Call]]
) -> Iterator[tuple[str, str]]:
    """The imports that it needs, and its call."""
    if expression:
        yield "", expression
        return
    for example in examples(other)[:1]:
        imports = (line for line in example.setup.splitlines() if line.startswith("import "))
        yield "".join(f"{line}\n" for line in imports), example.expression


def _with_shared_objects(call: Call, callee: Callee) -> tuple[str, dict[str, str], dict[str, str]]:
    """An object built inside the call would be each party's own, so it is built beforehand.

    Gives the setup, the arguments, and the maker of each such object by its variable.
    """
    setup, arguments, shared = call.setup, arguments_of(call, callee), {}
    for name, source in arguments.items():
        node = ast.parse(source, mode="eval").body
        if isinstance(node, ast.Call | ast.List | ast.Dict | ast.Set):
            arguments[name] = variable = f"shared_{name}"
            setup += f"\n{variable} = {source}"
            shared[variable] = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    return setup, arguments, shared


def _reversed(callee: Callee, arguments: dict[str, str], makers: dict[str, str]) -> Iterator[str]:
    """The call with two objects of one class exchanged, as in a transfer the other way."""
    makers = {**makers, SUBJECT: callee.owner}
    for (one, maker), (other, its_maker) in itertools.combinations(makers.items(), 2):
        if maker and maker.rpartition(".")[2] == its_maker.rpartition(".")[2]:
            exchange = {one: other, other: one}
            exchanged = {name: exchange.get(source, source) for name, source in arguments.items()}
            if call := expression_for(callee, exchanged, exchange.get(SUBJECT, SUBJECT)):
                yield call
