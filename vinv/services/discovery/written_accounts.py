"""Accounts that the project's own code creates, as a seed script does, with their passwords."""

import ast
import re
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from vinv.messages.plan import Credential
from vinv.services.discovery import syntax
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.evaluate import Evaluator
from vinv.services.discovery.preparing import seed_files
from vinv.services.discovery.values import UNKNOWN, Survey

_MOST_ACCOUNTS = 4
_MOST_STATEMENTS = 5000  # followed in one file
_MOST_ROUNDS = 12  # of one loop
_DEEPEST_CALL = 3
_MAKES_PERSON = re.compile(
    r"user|account|admin|member|customer|employee|person|staff|get_or_create", re.I
)
_MAY_HOLD_ONE = re.compile(r"password|pw_hash|(create|add)_?(super)?(user|admin)", re.I)
_SETS_PASSWORD = re.compile(r"(set|hash|change)_?password")
_HASHES = re.compile(r"hash|make_password|encrypt", re.I)
_NAMES = ("username", "user_name", "login", "email")
_PASSWORDS = ("password", "raw_password", "plain_password")
_HASHED_PASSWORDS = (*_PASSWORDS, "hashed_password", "password_hash", "pw_hash")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+")
_ADMIN = re.compile(r"admin|super_?user|root", re.I)
_RANK = re.compile(rf"{_ADMIN.pattern}|manager|staff|moderator|editor", re.I)


@dataclass(frozen=True)
class _Hashed:
    password: str


@dataclass
class _Record:
    """The arguments of a call that may make an account, and what is set on its result."""

    facts: dict[str, object]
    where: str

    @property
    def names(self) -> list[str]:
        values = map(self.facts.get, _NAMES)
        return [value for value in values if isinstance(value, str) and value]

    @property
    def password(self) -> str:
        hashed = (self.facts.get(key) for key in _HASHED_PASSWORDS)
        plain = (self.facts.get(key) for key in _PASSWORDS)
        texts = [each.password for each in hashed if isinstance(each, _Hashed)]
        return next((text for text in (*texts, *plain) if isinstance(text, str)), "")

    @property
    def role(self) -> str:
        """Empty for an ordinary account."""
        flags = [key for key, value in self.facts.items() if value is True and _RANK.search(key)]
        roles = [str(v) for k, v in self.facts.items() if "role" in k and isinstance(v, str)]
        named = _RANK.search(self.names[0].partition("@")[0])
        return " ".join(flags + roles) or (named[0] if named else "")


def written_accounts(draft: Draft) -> list[Credential]:
    """The commonest role first, and one of each role before a second of any."""
    records: dict[str, _Record] = {}
    for file in dict.fromkeys((*seed_files(draft), *draft.survey.files)):
        if _MAY_HOLD_ONE.search(draft.repo.text(file)):
            tree = draft.repo.tree(file)
            reader = _Reader(file, syntax.imported_names(tree), draft.env, Survey())
            for record in reader.accounts(tree):
                records.setdefault(record.names[0], record)
    sizes = Counter(record.role for record in records.values())
    seen: Counter[str] = Counter()
    ranked = []
    for record in records.values():
        role, admin = record.role, bool(_ADMIN.search(record.role))
        rank = (seen[role], admin, bool(_RANK.search(role)), -sizes[role])
        seen[role] += 1
        name, *others = record.names
        email = next((other for other in others if "@" in other), "")
        source = f"{record.where} ({role})" if role else record.where
        account = Credential(name, record.password, {}, admin, source, email, guessed=True)
        ranked.append((rank, account))
    return [account for _, account in sorted(ranked, key=lambda pair: pair[0])][:_MOST_ACCOUNTS]


@dataclass
class _Reader(Evaluator):
    """Follows loops and the module's own functions, and takes both sides of every branch."""

    records: list[_Record] = field(default_factory=list)
    functions: dict[str, syntax.Function] = field(default_factory=dict)
    followed: int = 0

    def accounts(self, tree: ast.Module) -> Iterator[_Record]:
        definitions = [
            each
            for each in syntax.statements(tree.body, nested=True)
            if isinstance(each, syntax.Function)
        ]
        self.functions = {each.name: each for each in definitions}
        self._run(tree.body)
        for function in definitions:
            self._enter(function, [], {})
        return (record for record in self.records if record.names and record.password)

    def _run(self, body: Iterable[ast.stmt]) -> None:
        for statement in body:
            self.followed += 1
            if self.followed > _MOST_STATEMENTS:
                return
            targets, value = syntax.assignment(statement)
            if targets:
                assigned = self.value(value)
                for target in targets:
                    self._bind(target, assigned)
            elif isinstance(statement, ast.For):
                self._loop(statement.target, statement.iter, statement.body)
            elif isinstance(statement, ast.Expr | ast.Return):
                self.value(statement.value)
            elif not isinstance(statement, syntax.Function | ast.ClassDef):
                self._run(syntax.blocks(statement))

    def _loop(self, target: ast.expr, source: ast.expr, body: list[ast.stmt]) -> None:
        items = self.value(source)
        for item in islice(items, _MOST_ROUNDS) if isinstance(items, list) else [UNKNOWN]:
            self._bind(target, item)
            self._run(body)

    def _bind(self, target: ast.expr, value: object) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = value
        elif isinstance(target, ast.Attribute):
            if isinstance(owner := self.value(target.value), _Record):
                owner.facts[target.attr] = value
        elif isinstance(target, ast.Tuple | ast.List):
            # What is not a list may be the pair that `get_or_create` returns.
            values = iter(value if isinstance(value, list) else [value])
            for part in target.elts:
                self._bind(part, next(values, UNKNOWN))

    def _enter(
        self, function: syntax.Function, args: list[object], words: dict[str, object]
    ) -> None:
        if len(self.scope.maps) > _DEEPEST_CALL:
            return
        names = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
        defaults = zip(reversed(names), reversed(function.args.defaults), strict=False)
        given: dict[str, object] = dict.fromkeys(names, UNKNOWN)
        given |= {name: self.value(default) for name, default in defaults}
        given |= dict(zip(names, args, strict=False)) | words
        outer = self.scope
        self.scope = ChainMap(given, *outer.maps)
        self._run(function.body)
        self.scope = outer

    def _value(self, node: ast.AST | None) -> object:
        if isinstance(node, ast.Constant) and isinstance(node.value, bytes):
            return node.value.decode(errors="replace")
        if isinstance(node, ast.Await):
            return self.value(node.value)
        if isinstance(node, ast.Attribute) and "role" in syntax.dotted(node.value).lower():
            return node.attr  # a member of an enumeration
        if isinstance(node, ast.ListComp | ast.DictComp):
            made = node.elt if isinstance(node, ast.ListComp) else node.value
            self._loop(node.generators[0].target, node.generators[0].iter, [ast.Expr(made)])
            return UNKNOWN
        return super()._value(node)

    def _call(self, node: ast.Call) -> object:
        args = [self.value(argument) for argument in node.args]
        words: dict[str, object] = {}
        for word in node.keywords:
            value = self.value(word.value)
            spread = isinstance(value, dict) and word.arg in (None, "defaults")
            words |= value if isinstance(value, dict) and spread else {word.arg or "": value}
        if asked := self._as_read(node, args, words):
            return self.read(asked)
        name = syntax.last_name(node.func)
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        first = args[0] if args else UNKNOWN
        if isinstance(owner, _Record) and _SETS_PASSWORD.fullmatch(name):
            owner.facts["password"] = first
        elif _HASHES.search(name) and isinstance(first, str):
            return _Hashed(first)
        elif name in ("encode", "decode"):
            return owner
        elif isinstance(owner, dict):
            return _dict_method(owner, name, args)
        elif name in self.functions:
            self._enter(self.functions[name], args, words)
        elif _MAKES_PERSON.search(syntax.dotted(node.func)):
            return self._record(node, name, args, words)
        return UNKNOWN

    def _record(
        self, node: ast.Call, name: str, args: list[object], words: dict[str, object]
    ) -> _Record:
        texts = [each for each in args if not isinstance(each, dict) and each is not UNKNOWN]
        has_address = len(texts) > 2 or bool(_ADDRESS.fullmatch(str(texts[1:] and texts[1])))
        order = ("username", "email", "password") if has_address else ("username", "password")
        facts = dict(zip(order, texts, strict=False)) if re.match("create|add", name) else {}
        for each in args:
            facts |= each if isinstance(each, dict) else {}
        facts |= {name: True} if _ADMIN.search(name) else {}
        record = _Record(facts | words, self.where(node))
        self.records += [] if "host" in record.facts else [record]
        return record


def _dict_method(owner: dict[object, object], name: str, args: list[object]) -> object:
    if name in ("get", "pop") and args and isinstance(args[0], str):
        return owner.get(args[0], args[1] if len(args) > 1 else None)
    views: dict[str, object] = {
        "items": [list(pair) for pair in owner.items()],
        "values": list(owner.values()),
    }
    return views.get(name, UNKNOWN)
