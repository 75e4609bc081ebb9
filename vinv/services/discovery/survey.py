"""Follow a service's imports and read its settings code: what it asks for, where it connects."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from vinv.services.discovery import syntax
from vinv.services.discovery.evaluate import Evaluator
from vinv.services.discovery.repo import Repo
from vinv.services.discovery.throwaway import is_placeholder
from vinv.services.discovery.values import (
    UNKNOWN,
    Field,
    Mention,
    Namespace,
    Read,
    Survey,
    is_plain,
)

MAX_FILES = 1500
_SETTINGS_WORDS = (
    *("environ", "getenv", "env.", "env(", "config(", "Settings", "import *", "DATABASE"),
    *("_HOST", "_SERVER", "_URL", "_URI", "sql://", "sql+", "sqlite", "postgres", "mongo"),
    *("redis", "psycopg", "asyncpg", "mysql", "smtplib"),
)
_IMPORT = re.compile(r"^[ \t]*(?:from (\S+) import (\([^)]*|.*)|import ([\w.]+))", re.M)
_NAMED_MODULE = re.compile(r"""["']((?:\w+\.)*(?:config|settings)\w*(?:\.\w+)*)["']""")
_PERMISSION = re.compile(r"ALLOW_|ENABLE|UNSAFE")  # refusing without these is the point
_FOR_ELSEWHERE = re.compile(r"prod|production|staging|tests?|testing")
_ELSEWHERE = re.compile(r"(Prod(uction)?|Staging|Test(ing)?|Heroku|Docker)(Config\w*|Settings)?$")


def survey(
    repo: Repo, files: list[Path], env: Mapping[str, str], django_settings: Path | None
) -> Survey:
    surveyor = _Surveyor(repo, env)
    if django_settings:
        surveyor.found.settings = surveyor.module(django_settings)
    for file in files:
        surveyor.module(file)
    return surveyor.found


def imported_closure(repo: Repo, entries: list[Path]) -> list[Path]:
    """The entries, and the project's modules that they import, however indirectly."""
    files = list(dict.fromkeys(entries))
    seen = set(files)
    for file in files:
        for module in _imports(repo.text(file)) if len(files) < MAX_FILES else ():
            found = syntax.imported_file(repo, file, module)
            if found and found not in seen and not _FOR_ELSEWHERE.fullmatch(found.stem):
                seen.add(found)
                files.append(found)
    return files


@lru_cache(MAX_FILES)
def _is_about_settings(text: str, is_package: bool) -> bool:
    """A short `__init__.py` counts, as it may pass settings on."""
    return (is_package and len(text) < 2000) or any(word in text for word in _SETTINGS_WORDS)


def _imports(text: str) -> Iterator[str]:
    for base, names, plain in _IMPORT.findall(text):
        yield plain or base
        yield (plain or base).partition(".")[0]
        for name in re.findall(r"(?:^|[,(])\s*(\w+)", names):
            yield base + "." * (not base.endswith(".")) + name
    for name in _NAMED_MODULE.findall(text):  # `from_object("config.Development")`
        yield from (name, name.rpartition(".")[0])


class _Surveyor:
    def __init__(self, repo: Repo, env: Mapping[str, str]) -> None:
        self.repo, self.env = repo, env
        self.found = Survey()
        self._modules: dict[Path, Namespace] = {}

    def module(self, file: Path) -> Namespace:
        if file not in self._modules:
            namespace = self._modules[file] = Namespace()
            self.found.files.append(file)
            if _is_about_settings(self.repo.text(file), file.name == "__init__.py"):
                tree = self.repo.tree(file)
                reader = Evaluator(file, syntax.imported_names(tree), self.env, self.found)
                reader.scope.maps[0] = namespace.names
                with suppress(RecursionError):
                    _Walker(self, reader).block(tree.body)
                    for asked in _overridable(file, tree):
                        reader.read(asked)
        return self._modules[file]


def _overridable(file: Path, tree: ast.Module) -> Iterator[Read]:
    """Placeholder secrets in a module that lets a variable of the same name set any key."""
    loops = (
        node for node in syntax.statements(tree.body, nested=True) if isinstance(node, ast.For)
    )
    if not any(_copies_variables(loop) for loop in loops):
        return
    for node in ast.walk(tree):
        pairs: list[tuple[str | None, ast.expr]] = []
        if isinstance(node, ast.keyword):
            pairs = [(node.arg, node.value)]
        elif isinstance(node, ast.Dict):
            pairs = list(zip(map(syntax.text_of, node.keys), node.values, strict=True))
        for name, value in pairs:
            if name and name.isupper() and is_placeholder(name, syntax.text_of(value) or ""):
                yield Read(name, f"{file}:{value.lineno}", default=syntax.text_of(value))


def _copies_variables(loop: ast.For) -> bool:
    key = re.escape(ast.unparse(loop.target).strip("()").partition(",")[0])
    return bool(re.search(rf"(environ\[|environ\.get\(|getenv\(){key}\b", ast.unparse(loop)))


class _Walker:
    """Goes through statements in order: one branch where the condition is known, else both."""

    def __init__(self, surveyor: _Surveyor, reader: Evaluator) -> None:
        self.surveyor, self.reader, self.found = surveyor, reader, reader.survey

    def block(self, body: list[ast.stmt], owner: Namespace | None = None) -> None:
        """Functions come last, as they run once the names around them are set."""
        for statement in body:
            if not isinstance(statement, syntax.Function):
                self._statement(statement)
        for statement in body:
            if isinstance(statement, syntax.Function):
                self._function(statement, owner)

    @contextmanager
    def _inside(self, reader: Evaluator) -> Iterator[None]:
        outer, self.reader = self.reader, reader
        try:
            yield
        finally:
            self.reader = outer

    def _statement(self, node: ast.stmt) -> None:
        targets, source = syntax.assignment(node)
        if source is not None:
            value = self.reader.value(source)
            for target in targets:
                self._assign(target, value, node)
        elif isinstance(node, ast.ImportFrom | ast.Import):
            self._import(node)
        elif isinstance(node, ast.ClassDef):
            self._class(node)
        elif isinstance(node, ast.If):
            self._branch(node)
        elif isinstance(node, ast.Try):
            raises = any(isinstance(s, ast.Raise) for h in node.handlers for s in h.body)
            with self._inside(replace(self.reader, guarded=self.reader.guarded or not raises)):
                self.block(node.body + node.orelse)
        elif isinstance(node, ast.Return):
            self.reader.scope["return"] = value = self.reader.value(node.value)
            self.reader.note(value, node)
        elif not isinstance(node, ast.AnnAssign):
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr | ast.withitem):
                    self.reader.value(child)
            self.block(syntax.blocks(node))

    def _assign(self, target: ast.expr, value: object, node: ast.stmt) -> None:
        name: object = syntax.last_name(target)
        if isinstance(target, ast.Name):
            self.reader.scope[target.id] = value
        elif isinstance(target, ast.Subscript):
            name, owner = self.reader.value(target.slice), self.reader.value(target.value)
            if isinstance(owner, dict) and isinstance(name, str):
                owner[name] = value
        self._record(str(name), value, node)

    def _record(self, name: str, value: object, node: ast.stmt) -> None:
        self.reader.note(value, node)
        if name.isupper() and value and is_plain(value) and not self.reader.elsewhere:
            self.found.constants[name] = Mention(str(value), self.reader.where(node))

    def _branch(self, node: ast.If) -> None:
        if syntax.is_main_block(node):
            self.block(node.body)
            return
        truth = self.reader.truth(node.test)
        if truth is not False and any(map(_gives_up, node.body)):
            for name in self.reader.unset_seen:
                optional = _PERMISSION.search(name) or self.reader.may_do_without(name)
                self.found.reads[name].required |= not optional
        undecided = self.reader.undecided or truth is None
        for taken, body in ((False, node.orelse), (True, node.body)):
            if truth is None or truth is taken:
                with self._inside(replace(self.reader, undecided=undecided)):
                    self.block(body)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        base = "" if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
        source = self._imported(base) if base else None
        for alias in node.names:
            joint = "." * bool(base and not base.endswith("."))
            if alias.name == "*":
                self.reader.scope.update(source.names if source else {})
            elif source and alias.name in source.names:
                self.reader.scope[alias.asname or alias.name] = source.names[alias.name]
            elif module := self._imported(base + joint + alias.name):
                self.reader.scope[alias.asname or alias.name] = module

    def _imported(self, module: str) -> Namespace | None:
        file = syntax.imported_file(self.surveyor.repo, self.reader.file, module)
        return self.surveyor.module(file) if file else None

    def _function(self, node: syntax.Function, owner: Namespace | None) -> None:
        parameters = [a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)]
        local: dict[str, object] = dict.fromkeys(parameters, UNKNOWN)
        local |= dict.fromkeys(parameters[:1], owner) if owner else {}
        with self._inside(replace(self.reader, scope=self.reader.scope.new_child(local))):
            self.block(node.body)
        returned = local.get("return")
        is_property = any(syntax.last_name(d).endswith("property") for d in node.decorator_list)
        if is_property or isinstance(returned, Namespace):
            self.reader.scope[node.name] = returned

    def _class(self, node: ast.ClassDef) -> None:
        made = Namespace()
        for base in reversed(node.bases):
            if isinstance(parent := self.reader.value(base), Namespace):
                made.names |= parent.names
                made.fields |= parent.fields
                made.settings_prefix = parent.settings_prefix
            elif syntax.last_name(base) == "BaseSettings":
                made.settings_prefix = ""
        elsewhere = self.reader.elsewhere or bool(_ELSEWHERE.match(node.name))
        scope = self.reader.scope.new_child(made.names)
        with self._inside(replace(self.reader, scope=scope, elsewhere=elsewhere)):
            if made.settings_prefix is None:
                made.fields |= dict(self._fields(node))
                self.block(node.body, made)
            elif not elsewhere:
                self._settings_class(node, made)
        self.reader.scope[node.name] = made

    def _fields(self, node: ast.ClassDef) -> Iterator[tuple[str, Field]]:
        for item in node.body:
            if not isinstance(item, ast.AnnAssign) or not isinstance(item.target, ast.Name):
                continue
            hint, source, alias = ast.unparse(item.annotation), item.value, None
            if isinstance(source, ast.Call) and syntax.last_name(source.func) == "Field":
                aliases = (syntax.keyword(source, n) for n in ("validation_alias", "alias", "env"))
                parts = (part for found in aliases if found for part in ast.walk(found))
                alias = next(filter(None, map(syntax.text_of, parts)), None)
                given = (syntax.keyword(source, n) for n in ("default", "default_factory"))
                source = next(filter(None, (*source.args, *given)), None)
            required = source is None or getattr(source, "value", None) is ...
            if "ClassVar" not in hint and item.target.id.lstrip("_") == item.target.id:
                default = None if required else self.reader.value(source)
                yield item.target.id, Field(hint, default, required, alias, self.reader.where(item))

    def _settings_class(self, node: ast.ClassDef, made: Namespace) -> None:
        """Each field of a pydantic settings class is a variable."""
        source = ast.unparse(node)
        prefix = re.search(r"env_prefix'?\s*[=:]\s*'(\w*)'", source)
        nesting = re.search(r"env_nested_delimiter'?\s*[=:]\s*'(\w+)'", source)
        made.settings_prefix = prefix[1] if prefix else made.settings_prefix or ""
        made.fields |= dict(self._fields(node))
        exact = bool(re.search(r"case_sensitive'?\s*[=:]\s*True", source))
        self._read_fields(made, made.settings_prefix, nesting[1] if nesting else "", exact)
        for name, value in list(made.names.items()):
            self._record(name, value, node)
        self.block([item for item in node.body if not isinstance(item, ast.AnnAssign)], made)

    def _read_fields(self, made: Namespace, prefix: str, nesting: str, exact: bool) -> None:
        for name, field in made.fields.items():
            variable = field.alias or prefix + name
            spellings = (each for each in self.reader.env if each.upper() == variable.upper())
            variable = variable if exact else next(spellings, variable.upper())
            inner = self.reader.scope.get(field.hint)
            if not (isinstance(inner, Namespace) and inner.fields):
                asked = Read(variable, field.where, field.hint, field.default, field.required)
                asked.tested = not field.required and field.default is None
                made.names[name] = self.reader.read(asked)
            elif nesting and field.required:
                made.names[name] = part = Namespace(fields=inner.fields)
                self._read_fields(part, variable + nesting, nesting, exact)
            else:
                made.names[name] = inner


def _gives_up(statement: ast.stmt) -> bool:
    """Raising an HTTP error is an answer to one request, not a refusal to start."""
    if isinstance(statement, ast.Raise):
        return "HTTP" not in ast.unparse(statement)
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and syntax.last_name(call.func) == "exit"
