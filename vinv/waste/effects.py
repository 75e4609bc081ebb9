"""What a function's source says that it does besides computing. Any doubt counts against it."""

import ast
import re

from vinv.exercise.inputs.values import words_of
from vinv.waste.code import Function, dotted

_AUTHENTICATION = re.compile(
    r"auth(?:n|z|enticat\w*|ori[sz]\w*)?|oauth|login|passwords?|passwd|pwd|credentials?|token|jwt"
    r"|permissions?|acl|csrf|otp|signature|secrets?|security|hashers|hmac|pbkdf|[bs]?crypt\w*"
    r"|argon|passlib|pwdlib|jose|itsdangerous|encrypt|decrypt|verify"
)
_CHANGES_OVER_TIME = re.compile(
    r"^(?:time\.(?!sleep)|uuid\.|os\.(?!path\.join)|secrets\.)|random"
    r"|\.(?:now|utcnow|today|localtime|localdate|shuffle|choice|randint|uniform)$|^next$"
)
_REACHES_OUTSIDE = re.compile(
    r"^(?:print|input|open|setattr|delattr|exec)$"
    r"|^(?:subprocess|socket|shutil|smtplib|requests|httpx|urllib\.request|boto3|redis)\."
    r"|\.(?:write\w*|send\w*|execute\w*|commit|save|delete|publish|delay|emit|unlink|mkdir|inc\w*)$"
)
_HANDS_ON = re.compile(r"_?(?:(?:wsgi_|asgi_)?app(?:lication)?|call_next|get_response)")
_REMOVERS = frozenset({"pop", "popitem", "popleft", "clear", "remove", "discard"})
_MUTATORS = _REMOVERS | {"append", "appendleft", "extend", "insert", "add", "update", "setdefault"}
_MUTATORS |= {"put", "put_nowait", "set", "sort", "reverse"}
_CONTEXT = frozenset({"request", "session", "g", "current_user"})  # differ from caller to caller
_ROUTES = frozenset({"get", "post", "put", "patch", "delete", "route", "api_route", "api_view"})


def speaks_of_authentication(*names: str) -> bool:
    return any(_AUTHENTICATION.fullmatch(word) for name in names for word in words_of(name))


def is_handler(function: Function) -> bool:
    return any(dotted(each).rpartition(".")[2] in _ROUTES for each in function.node.decorator_list)


def is_middleware(function: Function) -> bool:
    return any(_HANDS_ON.fullmatch(name.rpartition(".")[2]) for name, _ in function.calls())


def is_pure(function: Function) -> bool:
    """Whether its own body could be skipped, given the result. Callees are judged apart."""
    called = [name for name, _ in function.calls()]
    if speaks_of_authentication(function.symbol, *called, *_parameters(function)):
        return False
    if any(_CHANGES_OVER_TIME.search(name) or _REACHES_OUTSIDE.search(name) for name in called):
        return False
    nodes = list(ast.walk(function.node))
    if any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes):
        return False
    own = _made_here(function)
    read = {node.id for node in nodes if isinstance(node, ast.Name)} - own
    if _changed(function.node) - own or read & _CONTEXT:
        return False
    return (read - _parameters(function)).isdisjoint(_module_state(function))


def is_capped(function: Function) -> bool:
    """Whether what it adds to is also cut back, as a cache with a limit of its own making is.

    That is so if it takes things out itself, or if its module both measures and cuts the container.
    """
    passed_in = _parameters(function) - {"self", "cls"}
    filled = _changed(function.node) - _made_here(function) - passed_in
    if any(name.partition(".")[0] in filled for name in _cut(function.node)):
        return True
    containers = {dotted(node) for node in ast.walk(function.node) if isinstance(node, ast.expr)}
    measured = {
        dotted(call.args[0])
        for test in ast.walk(function.module)
        if isinstance(test, ast.Compare)
        for call in ast.walk(test)
        if isinstance(call, ast.Call) and dotted(call.func) == "len" and call.args
    }
    return bool(containers & measured & _cut(function.module) - _made_here(function))


def _cut(scope: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(scope):
        match node:
            case ast.Call(func=ast.Attribute(container, method)) if method in _REMOVERS:
                names.add(dotted(container))
            case ast.Subscript(container, _, ast.Del()):
                names.add(dotted(container))
            case ast.Assign([container], ast.Subscript(source, ast.Slice())):
                names |= {dotted(container)} & {dotted(source)}
    return names


def _root(node: ast.expr) -> str:
    return dotted(node).partition(".")[0]


def _parameters(function: Function) -> set[str]:
    return {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}


def _made_here(function: Function) -> set[str]:
    """Its locals, less those that are only another name for something from outside."""
    nodes = list(ast.walk(function.node))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    borrowed = {name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], ast.Name() | ast.Attribute() | ast.Subscript()):
                borrowed |= set() if _root(node.value) in stored else {name}
    return stored - borrowed - _parameters(function)


def _changed(scope: ast.AST) -> set[str]:
    """The names of the objects that it alters in place."""
    names = set()
    for node in ast.walk(scope):
        match node:
            case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
                names.add(_root(node))
            case ast.Call(func=ast.Attribute(attr=method)) if method in _MUTATORS:
                names.add(_root(node.func))
    return names - {""}


def _module_state(function: Function) -> set[str]:
    """The module's names that any of its functions alters."""
    names: set[str] = set()
    for node in ast.walk(function.module):
        if isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names |= _changed(node)
    return names
