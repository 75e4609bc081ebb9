"""Read the subcommands of a command line that is written with Click, Typer or argparse."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vinv.services.discovery import syntax
from vinv.services.discovery.repo import Repo

_DECLARES = re.compile(r"\.(command|group|add_command|add_typer|add_parser)\b")
_MAX_DEPTH = 4
_SWITCH_ACTIONS = ("store_true", "store_false", "store_const", "count")

Key = tuple[Path, str]
FLASK_CLI: Key = (Path(), "cli")  # what `flask` itself offers: every app's `cli` is this one


@dataclass(frozen=True)
class Parameter:
    name: str  # in snake_case
    flag: str = ""  # empty for a positional one
    required: bool = False  # or prompted for, which nobody would answer
    is_switch: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subcommand:
    words: tuple[str, ...]
    where: str
    parameters: tuple[Parameter, ...] = ()
    source: str = ""  # of its function, where that is known

    @property
    def name(self) -> str:
        return "-".join(self.words).replace("_", "-")

    @property
    def runs_bare(self) -> bool:
        return not any(parameter.required for parameter in self.parameters)


class CommandTree:
    """The commands and groups that some files declare, and which belongs to which."""

    def __init__(self, repo: Repo, files: list[Path]) -> None:
        self._repo = repo
        self._declared: dict[Key, Subcommand] = {}
        self._members: dict[Key, list[tuple[Key, str | None]]] = defaultdict(list)
        self.parsed: list[Subcommand] = []  # argparse's, which are tied to no name
        for file in files:
            if _DECLARES.search(repo.text(file)):
                self._read(file)

    def run_by(self, file: Path, name: str) -> list[Subcommand]:
        """For a program that is this name in this file or, with no name, the file itself."""
        start = self._key(file, name) if name else (file, "")
        if start in self._members:
            return self.under(start)
        tree = self._repo.tree(start[0])
        callers = [f for f in tree.body if isinstance(f, syntax.Function) and f.name == start[1]]
        for call in syntax.calls(callers[0] if callers else tree):
            key = self._key(start[0], syntax.dotted(call.func))
            if key in self._members:
                return self.under(key)
        return self.parsed

    def under(self, group: Key, depth: int = 0) -> list[Subcommand]:
        found: list[Subcommand] = []
        for key, alias in self._members.get(group, ()) if depth < _MAX_DEPTH else ():
            own = self._declared.get(key, Subcommand((), ""))
            words = (alias,) if alias else own.words
            if key in self._members:
                inner = self.under(key, depth + 1) if own.runs_bare else []
                found += (replace(each, words=(*words, *each.words)) for each in inner)
            elif words and own.where:
                found.append(replace(own, words=words))
        return found

    def _key(self, file: Path, written: str) -> Key:
        """Where a name was defined, through any imports."""
        if re.fullmatch(r"\w*app\.cli", written):
            return FLASK_CLI
        for _ in range(_MAX_DEPTH):
            head, dot, rest = written.partition(".")
            origin = syntax.imported_names(self._repo.tree(file)).get(head)
            module, name = syntax.split_origin(f"{origin}{dot}{rest}")
            source = syntax.imported_file(self._repo, file, module) if origin and module else None
            if source is None:
                break
            file, written = source, name
        return file, written

    def _read(self, file: Path) -> None:
        tree = self._repo.tree(file)
        statements = list(syntax.statements(tree.body, nested=True))
        self.parsed += _argparse_commands(file, statements)
        for node in statements:
            targets, value = syntax.assignment(node)
            value = node.value if isinstance(node, ast.Expr) else value
            if isinstance(node, syntax.Function):
                self._function(file, node)
            elif isinstance(value, ast.Call):
                self._call(file, value, syntax.dotted(targets[0]) if targets else "")

    def _call(self, file: Path, call: ast.Call, target: str) -> None:
        owner, _, method = syntax.dotted(call.func).rpartition(".")
        if method in ("add_command", "add_typer") and call.args:
            member = self._key(file, syntax.dotted(call.args[0]))
            self._members[self._key(file, owner)].append((member, _given_name(call, 1)))
        elif method in ("AppGroup", "Group", "Typer") and (name := _given_name(call, 0)):
            self._declared[file, target] = Subcommand((name,), f"{file}:{call.lineno}")

    def _function(self, file: Path, function: syntax.Function) -> None:
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            owner, _, method = syntax.dotted(call.func).rpartition(".")
            if method not in ("command", "group"):
                continue
            by_click = "typer" not in self._repo.text(file).lower()
            usual = (
                re.sub("_(command|cmd|group)$", "", function.name) if by_click else function.name
            )
            key = (file, function.name)
            self._declared[key] = Subcommand(
                (_given_name(call, 0) or usual.lower().replace("_", "-"),),
                f"{file}:{function.lineno}",
                tuple(_click_parameters(function) if by_click else _typer_parameters(function)),
                ast.unparse(function),
            )
            if owner not in ("", "click"):
                self._members[self._key(file, owner)].append((key, None))


def _given_name(call: ast.Call, position: int) -> str | None:
    given = call.args[position] if len(call.args) > position else syntax.keyword(call, "name")
    return syntax.text_of(given)


def _is_set(call: ast.Call, option: str) -> bool:
    return bool(getattr(syntax.keyword(call, option), "value", False))


def _named(call: ast.Call, otherwise: str = "") -> Parameter:
    """By its longest spelling. Of `--admin/--no-admin`, that is the first half."""
    spellings = [text.partition("/")[0] for text in map(syntax.text_of, call.args) if text]
    flag = max((text for text in spellings if text.startswith("-")), key=len, default="")
    name = otherwise or flag.lstrip("-") or "".join(spellings[:1])
    listed = syntax.keyword(call, "choices") or syntax.keyword(call, "type")
    choices = filter(None, map(syntax.text_of, ast.walk(listed))) if listed else ()
    return Parameter(name.lower().replace("-", "_"), flag, choices=tuple(choices))


def _click_parameters(function: syntax.Function) -> Iterator[Parameter]:
    for call in (each for each in function.decorator_list if isinstance(each, ast.Call)):
        kind = syntax.last_name(call.func)
        if kind == "password_option":
            named = _named(call)
            yield Parameter(named.name or "password", named.flag or "--password", required=True)
        elif kind == "argument":
            optional = any(syntax.keyword(call, word) for word in ("default", "nargs", "required"))
            yield replace(_named(call), required=_is_set(call, "required") or not optional)
        elif kind == "option":
            paired = any("/" in (syntax.text_of(word) or "") for word in call.args)
            yield replace(
                _named(call),
                required=_is_set(call, "required") or _is_set(call, "prompt"),
                is_switch=paired or _is_set(call, "is_flag"),
            )


def _typer_parameters(function: syntax.Function) -> Iterator[Parameter]:
    arguments = function.args
    padding = [None] * (len(arguments.args) - len(arguments.defaults))
    defaults = [*padding, *arguments.defaults, *arguments.kw_defaults]
    for argument, default in zip(arguments.args + arguments.kwonlyargs, defaults, strict=True):
        hint = ast.unparse(argument.annotation) if argument.annotation else ""
        if hint.endswith("Context"):
            continue
        calls = (c for part in (argument.annotation, default) if part for c in syntax.calls(part))
        call = next((c for c in calls if syntax.last_name(c.func) in ("Option", "Argument")), None)
        is_option = syntax.last_name(call.func) == "Option" if call else default is not None
        if call and call is default:
            default = call.args[0] if call.args else syntax.keyword(call, "default")
        required = default is None or getattr(default, "value", None) is ...
        flag = (call and _named(call).flag) or f"--{argument.arg.replace('_', '-')}"
        yield Parameter(
            argument.arg,
            flag if is_option else "",
            required or bool(call and _is_set(call, "prompt")),
            bool(re.match(r"(Annotated\[)?bool\b", hint)),
        )


def _argparse_commands(file: Path, statements: list[ast.stmt]) -> list[Subcommand]:
    """Follows the variables in order, since one name often serves for each parser in turn."""
    found: dict[tuple[str, ...], Subcommand] = {}
    words_of: dict[str, tuple[str, ...]] = {}
    tops = {
        syntax.dotted(call.func).rpartition(".")[0]
        for _, call in map(syntax.assignment, statements)
        if isinstance(call, ast.Call) and syntax.last_name(call.func) == "add_subparsers"
    }
    for node in statements:
        targets, call = syntax.assignment(node)
        call = node.value if isinstance(node, ast.Expr) else call
        if not isinstance(call, ast.Call):
            continue
        owner, _, method = syntax.dotted(call.func).rpartition(".")
        words = words_of.get(owner, ())
        if method == "add_argument" and words in found:
            parameters = (*found[words].parameters, _argparse_parameter(call))
            found[words] = replace(found[words], parameters=parameters)
        elif method == "add_argument" and owner in tops and _argparse_parameter(call).required:
            return []  # no subcommand runs without it
        elif method == "add_parser" and (name := _given_name(call, 0)):
            found.pop(words, None)  # it is a group
            words = (*words, name)
            found[words] = Subcommand(words, f"{file}:{call.lineno}")
        if method in ("add_parser", "add_subparsers"):
            words_of |= dict.fromkeys(map(syntax.dotted, targets), words)
    return list(found.values())


def _argparse_parameter(call: ast.Call) -> Parameter:
    named = _named(call)
    optional = syntax.text_of(syntax.keyword(call, "nargs")) in ("?", "*")
    return replace(
        named,
        required=_is_set(call, "required") if named.flag else not optional,
        is_switch=syntax.text_of(syntax.keyword(call, "action")) in _SWITCH_ACTIONS,
    )
