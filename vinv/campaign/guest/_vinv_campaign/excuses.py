"""Tells an accident in the project from a fair answer to a bad call.

`is_accident` needs only the error, so a replay uses it too. `is_fair_call` then asks for evidence
that the project means to take such an input, and makes further calls to get it.
"""

import ast
import contextlib
import functools
import linecache
import math
import re
import tokenize
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import calling, prose, sources
from .shrinking import SMALL_NUMBER
from .sources import RECEIVER, Arguments
from .subject import Spins, Subject, Trial

# Nobody signals a bad argument by letting one of these escape. A ValueError is how one does.
_ACCIDENTS = (LookupError, ArithmeticError, TypeError, AttributeError, NameError, RecursionError)
_OUT_OF_DOMAIN = re.compile(r"math domain error|expected a (positive|nonnegative) input")
# Python refuses these values with something other than a ValueError.
_REFUSED_VALUE = re.compile(r"unknown (encoding|error handler)|ord\(\) expected a character")
_MISCOUNTED = re.compile(r"\(\) (missing \d+ required|takes .* positional argument)")
_RAN_DRY = "generator raised StopIteration"
_SMALL_INPUT = 300
_WITNESSES_TRIED = 12
_RECURSIVE_FRAMES = 3


def is_accident(error: BaseException, *documentation: str) -> bool:
    if not calling.own_frames(error) or calling.is_blocked(error):
        return False
    if isinstance(error, Spins | MemoryError):
        return True
    if isinstance(error, RuntimeError) and _RAN_DRY in str(error):
        return False if error.__cause__ is None else not calling.by_statement(error.__cause__)
    if isinstance(error, LookupError | TypeError) and _REFUSED_VALUE.match(str(error)):
        return False
    typical = type(error).__module__ == "builtins" and isinstance(error, _ACCIDENTS)
    if not (typical or _is_out_of_domain(error)) or calling.by_statement(error):
        return False
    in_callback = calling.innermost(error).tb_frame.f_code.co_filename == "<string>"
    return not (in_callback or calling.is_documented(error, *documentation))


def is_fair_call(subject: Subject, knowledge: dict[str, Any], trial: Trial, *, used: bool) -> bool:
    """`used` says that the project calls the subject itself."""
    if used and _wants_a_first_character(trial):
        return False
    return _Inquiry(subject, knowledge, trial.arguments, trial.error).is_fair()


def _wants_a_first_character(trial: Trial) -> bool:
    """As one that takes a word or a name does. If its callers can pass none, that shows in them."""
    assert trial.error is not None
    direct = isinstance(trial.error, IndexError) and len(calling.own_frames(trial.error)) == 1
    return direct and "string index" in str(trial.error) and "''" in trial.arguments.values()


def _is_out_of_domain(error: object) -> bool:
    return type(error) is ValueError and _OUT_OF_DOMAIN.search(str(error)) is not None


class _Inquiry:
    def __init__(
        self, subject: Subject, knowledge: dict[str, Any], arguments: Arguments, error: Any
    ) -> None:
        self._subject, self._knowledge = subject, knowledge
        self._arguments, self._error = arguments, error
        self._pools = {name: knowledge["pools"][name] for name in arguments}
        self._constants = [c for source in arguments.values() for c in sources.constants(source)]
        self._numbers = [c for c in self._constants if type(c) in (int, float)]

    def is_fair(self) -> bool:
        error = self._error
        if self._breaks_a_precondition() or self._is_callers_getter() or self._miscounts():
            return False
        if isinstance(error, NameError):
            return not self._is_missing_import()
        if not self._knowledge["returned"] or self._needs_unusual_number():
            return False
        if isinstance(error, Spins | MemoryError | RecursionError):
            return self._is_small() and not _is_only_slow(error)
        if isinstance(error, OverflowError) or _is_out_of_domain(error):
            return self._should_be_total()
        if isinstance(error, TypeError | AttributeError):
            return self._has_right_types()
        if isinstance(error, ZeroDivisionError):
            return not self._is_callers_own(_divisors)
        if isinstance(error, KeyError):
            return self._is_inner_key()
        if self._is_short_record():
            return False
        return not (
            self._is_callers_own(_indexes) or self._is_container_protocol() or self._ragged()
        )

    def _returns(self, changes: Arguments, without: str = "") -> bool:
        kept = {name: source for name, source in self._arguments.items() if name != without}
        return self._subject.run({**kept, **changes}).returned

    def _breaks_a_precondition(self) -> bool:
        made_up = (
            n for n, s in self._arguments.items() if s not in self._pools[n].get("examples", ())
        )
        return any(prose.restricts(self._subject.doc, name) for name in made_up)

    def _is_callers_getter(self) -> bool:
        """One from `operator` has no frame, so its error looks like the project's."""
        is_given = any(re.search(r"\b(item|attr)getter\(", s) for s in self._arguments.values())
        return is_given and isinstance(self._error, LookupError | AttributeError | TypeError)

    def _miscounts(self) -> bool:
        """A wrapper's `*args` hide how many arguments the function behind it takes."""
        passes_on = any(each["kind"] == "rest" for each in self._subject.callee["parameters"])
        return passes_on and _MISCOUNTED.search(str(self._error)) is not None

    def _uses_unset_state(self) -> bool:
        """A private attribute that is still None: another method has to be called first."""
        frame, line = calling.own_frames(self._error)[-1]
        text = linecache.getline(frame.f_code.co_filename, line)
        owner = frame.f_locals.get("self")
        names = re.findall(r"\bself\.(_\w+)[.\[]", text)
        with contextlib.suppress(Exception):  # It may be a property.
            return any(getattr(owner, name, ...) is None for name in names)
        return False

    def _is_missing_import(self) -> bool:
        """An optional dependency that is not installed."""
        file = calling.own_frames(self._error)[-1][0].f_code.co_filename
        imports = (n for n in ast.walk(_tree(file)) if isinstance(n, ast.alias))
        return any(self._error.name in (alias.name, alias.asname) for alias in imports)

    def _needs_unusual_number(self) -> bool:
        """Infinity, NaN, or a negative number where no other negative number is taken."""
        for name, source in self._arguments.items():
            if re.search(r"(?i)\b(inf|nan|infinity|1e309)\b", source):
                return True
            root = sources.parse(source)
            for part, _ in list(sources.parts(root)):
                value: Any = getattr(part, "value", 0) if sources.is_number(part) else 0
                others = (ast.Constant(type(value)(n)) for n in (-1, -2, -7))
                variants = ({name: sources.replaced(root, part, other)} for other in others)
                if value < 0 and sum(map(self._returns, variants)) < 2:
                    return True
        return False

    def _is_small(self) -> bool:
        """A large number or an endless iterator may rightly take forever."""
        written = " ".join(self._arguments.values())
        endless = re.search(r"itertools\.|lambda|datetime\.|\.(cycle|count|repeat)", written)
        long_number = re.search(r"\d{3}", written)
        small = all(abs(number) <= SMALL_NUMBER for number in self._numbers)
        return small and len(written) <= _SMALL_INPUT and not (endless or long_number)

    def _should_be_total(self) -> bool:
        """Arithmetic has limits, but describing a value that exists has none."""
        huge = any(abs(number) > 2**31 for number in self._numbers)
        if isinstance(self._error, OverflowError):
            extreme = any(re.search(r"\.(max|min)$", s) for s in self._arguments.values())
            return self._knowledge["textual"] and extreme and not huge
        zeros = [name for name, source in self._arguments.items() if source in ("0", "0.0")]
        data = [name for name in zeros if self._pools[name]["data"]]
        around = (self._returns({name: "1"}) and self._returns({name: "-1"}) for name in data)
        return bool(data and self._knowledge["textual"]) or any(around)

    def _has_right_types(self) -> bool:
        if "NoneType" in str(self._error) and None not in self._constants:
            return not self._uses_unset_state() and self._is_input_at_fault()
        declared = (
            pool["trust"] == "annotated" and self._arguments[name] not in pool.get("examples", ())
            for name, pool in self._pools.items()
            if name != RECEIVER
        )
        plain = not any("(" in source for source in self._arguments.values())
        nothing_shown = not any("examples" in pool for pool in self._pools.values())
        exact = all(declared) and (plain or nothing_shown) and RECEIVER not in self._arguments
        return exact or self._is_bad_combination()

    def _is_input_at_fault(self) -> bool:
        """Rather than an object that was never set up, on which every call fails."""
        if RECEIVER not in self._arguments:
            return True
        same = {RECEIVER: self._arguments[RECEIVER]}
        others = self._knowledge["starts"][:_WITNESSES_TRIED]
        return any(self._subject.run({**other, **same}).returned for other in others)

    def _is_bad_combination(self) -> bool:
        """The data is taken without the one option, and the option with other data."""
        options = [name for name, pool in self._pools.items() if not pool["data"]]
        if len(options) != 1 or any(pool["trust"] == "guessed" for pool in self._pools.values()):
            return False
        (option,) = options
        if self._pools[option]["required"] or "lambda" in self._arguments[option]:
            return False
        setting = {option: self._arguments[option]}
        alike = (each for each in self._knowledge["starts"] if self._has_same_shape(each))
        others = [other for other, _ in zip(alike, range(_WITNESSES_TRIED), strict=False)]
        return self._returns({}, without=option) and any(
            self._subject.run({**other, **setting}).returned for other in others
        )

    def _has_same_shape(self, other: Arguments) -> bool:
        data = (name for name, pool in self._pools.items() if pool["data"])
        return all(_shape(other.get(name, "...")) == _shape(self._arguments[name]) for name in data)

    def _is_inner_key(self) -> bool:
        """A key that the caller named, or left out of a mapping, is the caller's mistake."""
        key = str(next(iter(self._error.args), "")).lower()
        written = " ".join(self._arguments.values()).lower()
        texts = " ".join(map(str, self._constants)).lower()
        if key in written or key in texts or re.search(r"[{]|dict\(", written):
            return False
        return RECEIVER not in self._arguments and not self._is_callers_own(_indexes)

    def _is_container_protocol(self) -> bool:
        """Such as taking from an empty queue."""
        given = [
            c for n, s in self._arguments.items() if n != RECEIVER for c in sources.constants(s)
        ]
        return RECEIVER in self._arguments and not any(isinstance(c, str | bytes) for c in given)

    def _ragged(self) -> bool:
        """Sequences that are meant to be of one length."""
        nodes = [sources.parse(source) for source in self._arguments.values()]
        groups = [nodes, *(node.elts for node in nodes if isinstance(node, sources.Container))]
        lengths = [
            {len(n.elts) for n in group if isinstance(n, sources.Container)} for group in groups
        ]
        return any(len(each) > 1 for each in lengths)

    def _is_short_record(self) -> bool:
        """What is used only as `p[0]` and `p[1]` is a pair, and a shorter list is another type."""
        frame, line = calling.own_frames(self._error)[0]
        functions = (
            node
            for node in ast.walk(_tree(frame.f_code.co_filename))
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and node.lineno <= line <= (node.end_lineno or 0)
        )
        function = next(functions, None)
        return function is not None and any(
            self._pools[name]["trust"] != "annotated"
            and _length(source, text=self._pools[name]["trust"] == "guessed")
            < _fields_of(function, name)
            for name, source in self._arguments.items()
        )

    def _is_callers_own(self, operands: Any) -> bool:
        """Whether the divisor or the index at fault is simply a number that the caller passed."""
        frame, line = calling.own_frames(self._error)[-1]
        code = frame.f_code
        passed = {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *self._arguments}
        options = (s for name, s in self._arguments.items() if not self._pools[name]["data"])
        in_options = [value for source in options for value in sources.constants(source) if value]
        for node in ast.walk(_tree(code.co_filename)):
            if getattr(node, "lineno", 0) <= line <= (getattr(node, "end_lineno", 0) or 0):
                for name in operands(node):
                    owner, _, attribute = name.partition(".")
                    value = frame.f_locals.get(owner)
                    value = getattr(value, attribute, None) if attribute else value
                    given = self._numbers if owner in passed else in_options
                    if isinstance(value, int | float) and value in given:
                        return True
                    if isinstance(value, int) and owner in self._drawn_from_arguments(code):
                        return True
        return False

    def _drawn_from_arguments(self, code: CodeType) -> set[str]:
        """The variables of the loops that go straight over an argument."""
        return {
            sources.dotted(node.target)
            for node in ast.walk(_tree(code.co_filename))
            if isinstance(node, ast.For | ast.comprehension)
            and sources.dotted(node.iter) in self._arguments
            and any(line == node.iter.lineno for _, _, line in code.co_lines())
        }


def _is_only_slow(error: BaseException) -> bool:
    """A recursion with no `while` on the way will end, or else overflow the stack."""
    frames = calling.own_frames(error)
    recurses = len(frames) - len({frame.f_code for frame, _ in frames}) >= _RECURSIVE_FRAMES
    loops = (
        isinstance(node, ast.While) and node.lineno <= line <= (node.end_lineno or 0)
        for file, line in {(frame.f_code.co_filename, line) for frame, line in frames}
        for node in ast.walk(_tree(file))
    )
    return isinstance(error, Spins) and recurses and not any(loops)


def _shape(source: str) -> object:
    node = sources.parse(source)
    if isinstance(node, ast.Constant):
        return type(node.value)
    return sources.dotted(node.func) if isinstance(node, ast.Call) else type(node)


def _length(source: str, *, text: bool) -> float:
    """Of a list or a tuple and, if asked, of a text. Anything else is never too short."""
    match sources.parse(source):
        case ast.List(items) | ast.Tuple(items):
            return len(items)
        case ast.Constant(str(value)) if text:
            return len(value)
    return math.inf


def _fields_of(function: ast.AST, name: str) -> int:
    """0 unless every use of the name picks a fixed position, and they are not all the same."""
    uses, positions = 0, []
    for node in ast.walk(function):
        match node:
            case ast.Name(used) if used == name:
                uses += 1
            case ast.Subscript(ast.Name(used), ast.Constant(int(position))) if used == name:
                positions.append(position)
    return max(positions) + 1 if uses == len(positions) and len(set(positions)) > 1 else 0


def _divisors(node: ast.AST) -> Iterator[str]:
    if isinstance(getattr(node, "op", None), ast.Div | ast.FloorDiv | ast.Mod):
        divisor = node.right if isinstance(node, ast.BinOp) else node.value  # type: ignore[attr-defined]
        converted = isinstance(divisor, ast.Call) and sources.dotted(divisor.func) in (
            "float",
            "int",
        )
        yield from map(sources.dotted, divisor.args if converted else [divisor])  # type: ignore[union-attr]
    elif isinstance(node, ast.Call) and sources.dotted(node.func) == "divmod":
        yield from map(sources.dotted, node.args[1:])


def _indexes(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Subscript):
        yield from map(sources.dotted, ast.walk(node.slice))
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "pop":
        yield from map(sources.dotted, node.args)


@functools.cache
def _tree(file: str) -> ast.Module:
    with tokenize.open(file) as stream:
        return ast.parse(stream.read())
