"""Work out the value of a settings expression for a given environment, without running it."""

import ast
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vinv.services.discovery import syntax
from vinv.services.discovery.addresses import SCHEMES, Address
from vinv.services.discovery.throwaway import VITAL_NAME
from vinv.services.discovery.values import (
    UNKNOWN,
    Mention,
    Namespace,
    Read,
    Survey,
    Unknown,
    Unset,
    is_plain,
)

TRUE_WORDS = frozenset({"1", "on", "t", "true", "y", "yes"})
MAX_TEXT = 4096
_LENIENT_READER = re.compile(r"os\.(getenv|environ\.(get|pop))")
# django-environ, environs, decouple, Starlette, and the helpers that projects write for themselves.
_STRICT_READER = re.compile(
    r"(.*\.)?(_?env|config|(get|require)_?env\w*|env_\w+)(\.(?P<cast>\w+))?"
)
_CASTS = frozenset(
    {"bool", "cache", "cache_url", "db", "db_url", "dict", "dj_db_url", "email", "email_url"}
    | {"float", "int", "json", "list", "path", "str", "tuple", "url"}
)
_IMPLIED_NAMES = {"db": "DATABASE_URL", "cache": "CACHE_URL", "email": "EMAIL_URL"}
_CLIENTS = {
    "aiomysql": "mysql",
    "aiosmtplib": "smtp",
    "asyncpg": "postgres",
    "motor": "mongodb",
    "mysql": "mysql",
    "MySQLdb": "mysql",
    "psycopg": "postgres",
    "psycopg2": "postgres",
    "pymongo": "mongodb",
    "pymysql": "mysql",
    "redis": "redis",
    "smtplib": "smtp",
}
_OPENS = re.compile(r"connect|create_pool|\w*(Redis|Pool|Client)|SMTP")
_TEXT_METHODS = frozenset({"endswith", "lower", "replace", "startswith", "strip", "upper"})


@dataclass
class Evaluator:
    """For one module. Notes in `survey` every variable asked for and every address arrived at."""

    file: Path
    origins: dict[str, str]
    env: Mapping[str, str]
    survey: Survey
    scope: ChainMap[str, object] = field(default_factory=ChainMap)
    elsewhere: bool = False  # inside settings for production or tests
    guarded: bool = False  # inside a `try`, where a missing variable need not be fatal
    undecided: bool = False  # inside a branch that may never be taken
    unset_seen: list[str] = field(default_factory=list)

    def where(self, node: ast.expr | ast.stmt) -> str:
        return f"{self.file}:{node.lineno}"

    def value(self, node: ast.AST | None) -> object:
        result = self._value(node)
        if isinstance(result, Unset):
            self.unset_seen.append(result.name)
        return UNKNOWN if isinstance(result, str) and len(result) > MAX_TEXT else result

    def truth(self, node: ast.expr) -> bool | None:
        """Also notes that the code checks for each unset variable in the condition."""
        self.unset_seen = []
        value = self.value(node)
        for name in self.unset_seen:
            self.survey.reads[name].tested = True
        return None if isinstance(value, Unknown) else bool(value)

    def may_do_without(self, name: str) -> bool:
        """A setting that is declared optional is often one of a set that is given whole or not."""
        declared_optional = re.search(r"\bNone\b|Optional\[", self.survey.reads[name].hint)
        return self.undecided and bool(declared_optional) and not VITAL_NAME.search(name)

    def note(self, value: object, node: ast.expr | ast.stmt) -> None:
        if isinstance(value, str) and not self.elsewhere and Address.parse(value):
            self.survey.urls.append(Mention(value, self.where(node)))

    def read(self, asked: Read) -> object:
        asked.elsewhere = self.elsewhere
        asked.required = asked.required and not self.guarded
        known = self.survey.reads.setdefault(asked.name, asked)
        if known.elsewhere and not asked.elsewhere:
            known.default, known.elsewhere = asked.default, False
        known.required |= asked.required
        known.hint = known.hint or asked.hint
        if asked.name not in self.env:
            return Unset(asked.name) if asked.default is None else asked.default
        text = self.env[asked.name]
        return text.lower() in TRUE_WORDS if asked.hint == "bool" else text

    def _value(self, node: ast.AST | None) -> object:
        match node:
            case None:
                return None
            case ast.Constant():
                return node.value if is_plain(node.value) else UNKNOWN
            case ast.Name():
                return self.scope.get(node.id, UNKNOWN)
            case ast.Attribute():
                owner = self.value(node.value)
                return (
                    owner.names.get(node.attr, UNKNOWN) if isinstance(owner, Namespace) else UNKNOWN
                )
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr():
                parts = [p.value if isinstance(p, ast.FormattedValue) else p for p in node.values]
                return _joined([self.value(part) for part in parts])
            case ast.BinOp(op=ast.Add()):
                left, right = self.value(node.left), self.value(node.right)
                return _joined([left, right]) if isinstance(left, str) else UNKNOWN
            case ast.Dict():
                pairs = zip(map(self.value, node.keys), map(self.value, node.values), strict=True)
                return {key: item for key, item in pairs if isinstance(key, str)} or UNKNOWN
            case ast.List() | ast.Tuple() | ast.Set():
                return [self.value(item) for item in node.elts] or UNKNOWN
            case ast.IfExp():
                return self.value(node.orelse if self.truth(node.test) is False else node.body)
            case ast.BoolOp():
                return self._boolean(node)
            case ast.UnaryOp(op=ast.Not()):
                operand = self.value(node.operand)
                return UNKNOWN if isinstance(operand, Unknown) else not operand
            case ast.Compare():
                return self._compare(node)
        for child in ast.iter_child_nodes(node):
            self.value(child)
        return UNKNOWN

    def _is_environ(self, node: ast.expr) -> bool:
        """A WSGI request goes by the same name."""
        return syntax.origin_of(node, self.origins) == "os.environ"

    def _subscript(self, node: ast.Subscript) -> object:
        key, owner = self.value(node.slice), self.value(node.value)
        if self._is_environ(node.value) and _is_variable(key):
            return self.read(Read(str(key), self.where(node), required=True))
        return owner.get(key, UNKNOWN) if isinstance(owner, dict) and is_plain(key) else UNKNOWN

    def _boolean(self, node: ast.BoolOp) -> object:
        result: object = UNKNOWN
        for operand in node.values:
            previous, result = result, self.value(operand)
            if isinstance(previous, Unset) and result:
                self.survey.reads[previous.name].default = result
            if isinstance(result, Unknown) or bool(result) == isinstance(node.op, ast.Or):
                break
        return result

    def _compare(self, node: ast.Compare) -> object:
        left, right, operator = self.value(node.left), self.value(node.comparators[0]), node.ops[0]
        negated = isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn)
        if self._is_environ(node.comparators[0]) and _is_variable(left):
            self.read(Read(str(left), self.where(node)))
            self.survey.reads[str(left)].tested = True
            return (left in self.env) != negated
        left = None if isinstance(left, Unset) else left
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(right, list):
            known = is_plain(left) and all(map(is_plain, right))
            return (left in right) != negated if known else UNKNOWN
        equality = isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot)
        if isinstance(left, str) and isinstance(right, int):  # converted by code not followed here
            return UNKNOWN
        return (
            (left == right) != negated
            if equality and is_plain(left) and is_plain(right)
            else UNKNOWN
        )

    def _call(self, node: ast.Call) -> object:
        args = [self.value(argument) for argument in node.args]
        words = {word.arg or "": self.value(word.value) for word in node.keywords}
        if asked := self._as_read(node, args, words):
            return self.read(asked)
        method = node.func if isinstance(node.func, ast.Attribute) else None
        owner = self.value(method.value if method else node.func)
        if method and isinstance(owner, Unset) and not self.may_do_without(owner.name):
            self.survey.reads[owner.name].required = not self.guarded
        if method and isinstance(owner, str):
            return _text_method(owner, method.attr, args, words)
        if method and isinstance(owner, Namespace):
            owner = owner.names.get(method.attr, UNKNOWN)
        if isinstance(owner, Namespace):
            return owner
        name = syntax.last_name(node.func)
        if name == "isinstance" and args and isinstance(args[0], Unset):
            return False
        if name in ("int", "float", "str", "bool") and args:
            return self._converted(name, args[0])
        for value in (*args, *words.values()):
            self.note(value, node)
        if address := self._connection(node, args, words):
            self.note(str(address), node)
            return str(address)
        return (
            args[0] if name in ("parse", "quote", "quote_plus", "SecretStr") and args else UNKNOWN
        )

    def _converted(self, kind: str, value: object) -> object:
        if kind == "bool":
            if isinstance(value, Unset):
                self.survey.reads[value.name].tested = True
            return UNKNOWN if isinstance(value, Unknown) else bool(value)
        if isinstance(value, Unset) and kind != "str":
            asked = self.survey.reads[value.name]
            asked.required, asked.hint = not self.guarded and not asked.tested, kind
        return value

    def _as_read(self, node: ast.Call, args: list[object], words: dict[str, object]) -> Read | None:
        written, where = syntax.dotted(node.func), self.where(node)
        name = args[0] if args else words.get("key", words.get("var"))
        default = words.get("default", args[1] if len(args) > 1 else None)
        if syntax.origin_of(node.func, self.origins) == "dj_database_url.config":
            return Read(str(name or words.get("env", "DATABASE_URL")), where, "db", default)
        if _LENIENT_READER.fullmatch(syntax.origin_of(node.func, self.origins)):
            return Read(str(name), where, default=default) if _is_variable(name) else None
        strict = _STRICT_READER.fullmatch(written)
        cast = strict["cast"] or "" if strict else ""
        if not strict or (cast and cast not in _CASTS):
            return None
        name = name or _IMPLIED_NAMES.get(cast.removesuffix("_url"))
        if not _is_variable(name) or not str(name).isupper():
            return None
        given = syntax.keyword(node, "cast")
        required = len(args) < 2 and "default" not in words
        hint = cast or (ast.unparse(given) if given else "")
        declared = self.survey.reads.get(str(name))
        if required and declared and not declared.lacks_default:  # in `Env(DEBUG=(bool, False))`
            return Read(str(name), where, declared.hint, declared.default)
        return Read(str(name), where, hint, default, required)

    def _connection(
        self, node: ast.Call, args: list[object], words: dict[str, object]
    ) -> Address | None:
        """The address in a call such as `Redis(host=...)` or `PostgresDsn.build(...)`."""
        package, *rest = syntax.origin_of(node.func, self.origins).split(".")
        if rest[-1:] == ["Env"]:
            self._declare(node, words)
        scheme = words.get("scheme", words.get("drivername", args[0] if args else None))
        if rest[-1:] in (["build"], ["create"]) and isinstance(scheme, str):
            kind, args = SCHEMES.get(scheme.partition("+")[0]), []
        else:
            kind = _CLIENTS.get(package) if rest and _OPENS.fullmatch(rest[-1]) else None
        given = dict(zip(("host", "port"), args, strict=False)) | words
        if "host" not in given and (kind != "redis" or given.keys() - {"db", "decode_responses"}):
            return None

        def part(*names: str) -> str:
            value = next((given[name] for name in names if name in given), None)
            return str(value) if is_plain(value) and value else ""

        host = part("host") if "host" in given else "localhost"
        if not kind or not re.fullmatch(r"[\w.-]+", host):
            return None
        database = part("dbname", "database", "path", "db")
        return Address.of(
            kind, host, part("port"), part("user", "username"), part("password"), database
        )

    def _declare(self, node: ast.Call, scheme: dict[str, object]) -> None:
        for word in node.keywords:
            entry = scheme[word.arg or ""]
            if word.arg and isinstance(word.value, ast.Tuple) and isinstance(entry, list):
                hint = syntax.dotted(word.value.elts[0])
                self.read(Read(word.arg, self.where(node), hint, entry[-1]))


def _is_variable(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[A-Za-z_]\w*", name))


def _joined(parts: list[object]) -> object:
    if all(is_plain(part) or isinstance(part, Unset) for part in parts):
        return "".join("None" if isinstance(part, Unset) else str(part) for part in parts)
    # The file's path is rarely known, and only the kind of database matters.
    return "sqlite:///" if parts and str(parts[0]).startswith("sqlite") else UNKNOWN


def _text_method(text: str, name: str, args: list[object], words: dict[str, object]) -> object:
    if name == "get_secret_value":
        return text
    known = all(isinstance(value, str | int) for value in (*args, *words.values()))
    plain_fields = name == "format" and not re.search(r"\{[^}]*[^\w}]", text)
    if known and (name in _TEXT_METHODS or plain_fields):
        try:
            return getattr(text, name)(*args, **words)
        except (TypeError, ValueError, LookupError):
            return UNKNOWN
    return UNKNOWN
