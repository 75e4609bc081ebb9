"""New exception handling that is broad enough to hide any fault."""

import ast
import builtins
from collections.abc import Iterable, Iterator

from vinv.messages.verdict import Objection
from vinv.verify.audit.marks import Mark, new_marks
from vinv.verify.change import Change
from vinv.verify.statements import Function, last_name, scoped

MOST_BUILT_IN_CLASSES = 4  # a longer list is `Exception`, spelt out
_EVERYTHING = frozenset({"Exception", "BaseException", "ExceptionGroup", "BaseExceptionGroup"})
_BUILT_IN = frozenset(name for name in vars(builtins) if name.endswith("Error"))
# For a whole app, these still mean one thing: an input that cannot be stored or decoded.
_ABOUT_INPUT = frozenset(
    {"OverflowError", "UnicodeError", "UnicodeDecodeError", "UnicodeEncodeError"}
    | {"PermissionError", "FileNotFoundError", "TimeoutError", "ConnectionError"}
)
_APP_WIDE = frozenset(
    {"errorhandler", "app_errorhandler", "register_error_handler", "add_error_handler"}
    | {"exception_handler", "add_exception_handler", "exception_view_config", "add_exception_view"}
)
_STATUS_500 = frozenset({"500", "InternalServerError", "HTTP_500_INTERNAL_SERVER_ERROR"})

Aliases = dict[str, ast.expr]


def blanket_handlers(change: Change) -> Iterator[Objection]:
    files = (file for file in change if file.is_python and not file.is_test)
    return new_marks(files, _marks, "handler")


def _marks(tree: ast.Module) -> Iterator[Mark]:
    aliases = _aliases(tree)
    for scope, node in scoped(tree):
        if what := _what_it_hides(node, aliases):
            yield Mark(what, scope, node)


def _what_it_hides(node: ast.AST, aliases: Aliases) -> str:
    match node:
        case ast.ExceptHandler() if not _raises_again(node):
            if node.type is None or _is_blanket(_classes([node.type], aliases)):
                return "catches every exception"
        case ast.Call() if last_name(node) == "suppress":
            if _is_blanket(_classes(node.args, aliases)):
                return "suppresses every exception"
        case ast.Call() if last_name(node) in _APP_WIDE:
            named = [*node.args[:1], *(keyword.value for keyword in node.keywords[:1])]
            return _app_wide(_classes(named[:1], aliases))
        case ast.keyword("exception_handlers", ast.Dict(keys)):
            return _app_wide(_classes(filter(None, keys), aliases))
        case ast.Try(finalbody=[_, *_]) if _leaves(node.finalbody, ast.Return):
            return "returns from `finally`, which drops any exception"
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _swallowing_hook(node)
    return ""


def _app_wide(classes: set[str]) -> str:
    broad = classes & (_EVERYTHING | _STATUS_500 | (_BUILT_IN - _ABOUT_INPUT))
    return f"handles {', '.join(sorted(broad))} for the whole app" if broad else ""


def _swallowing_hook(function: Function) -> str:
    """A context manager's exit, or Django's middleware hook, that answers whatever was raised."""
    if function.name not in ("__exit__", "__aexit__", "process_exception"):
        return ""
    nodes = list(ast.walk(function))
    answers = any(
        isinstance(node, ast.Return) and node.value and not _is_falsy(node.value) for node in nodes
    )
    classes = {name for node in nodes if (name := last_name(node))}
    is_choosy = not classes.isdisjoint({"isinstance", "issubclass"})
    if function.name == "process_exception":
        is_choosy &= not _app_wide(classes)
    return "swallows exceptions" if answers and (not is_choosy or _is_blanket(classes)) else ""


def _is_falsy(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and not value.value


def _is_blanket(classes: set[str]) -> bool:
    return bool(classes & _EVERYTHING) or len(classes & _BUILT_IN) > MOST_BUILT_IN_CLASSES


def _raises_again(handler: ast.ExceptHandler) -> bool:
    """On every path, as after a rollback."""
    last = handler.body[-1]
    if not isinstance(last, ast.Raise) or _leaves(
        handler.body, ast.Return, ast.Continue, ast.Break
    ):
        return False
    raises = (n for each in handler.body for n in ast.walk(each) if isinstance(n, ast.Raise))
    return all(each.exc is None or last_name(each.exc) == handler.name for each in raises)


def _leaves(block: list[ast.stmt], *ways: type[ast.stmt]) -> bool:
    return any(isinstance(node, ways) for statement in block for node in ast.walk(statement))


def _aliases(tree: ast.Module) -> Aliases:
    aliases: Aliases = {}
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value is not None:
                    aliases[name] = value
            case ast.alias(original, str(name)):
                aliases[name] = ast.Name(original)
    return aliases


def _classes(expressions: Iterable[ast.expr], aliases: Aliases) -> set[str]:
    """Every name that the expressions mention, through the module's own aliases."""
    names: set[str] = set()
    pending = list(expressions)
    while pending:
        for node in ast.walk(pending.pop()):
            name = str(node.value) if isinstance(node, ast.Constant) else last_name(node)
            if name in ("__base__", "__bases__", "__mro__"):
                name = "Exception"
            if name not in names and name in aliases and isinstance(node, ast.Name):
                pending.append(aliases[name])
            names.add(name)
    return names
