"""Valid drafts for an operation, from its shapes and from the resources known so far."""

import random

from vinv.exercise.catalog import Operation
from vinv.exercise.catalog.shape import Shape
from vinv.exercise.explore.harvest import typed
from vinv.exercise.explore.nouns import IDS, key_of, noun_of, split_name
from vinv.exercise.explore.session import Session
from vinv.exercise.inputs.draft import (
    MISSING,
    Address,
    Draft,
    Fresh,
    Own,
    Tree,
    Want,
    is_branch,
    name_of,
)
from vinv.exercise.inputs.values import ValueMaker, is_pause, words_of
from vinv.exercise.login.words import LOGIN, LOGOUT
from vinv.messages.case import ADMIN, ANONYMOUS, OTHER_USER, USER, Encoding

_PEOPLE = {"user", "owner", "author", "assignee", "creator", "member", "customer", "account"}
_STAFF_WORDS = {"admin", "staff", "backoffice"}
_ACCOUNTS = {"user", "account", "profile"}


def is_door(operation: Operation) -> bool:
    """Logging in or out as an identity would cost it its session."""
    return bool(LOGIN.search(operation.path) or LOGOUT.search(operation.path))


def identities(session: Session, operation: Operation) -> list[str]:
    """The likeliest to be let in first."""
    members = [operation.body, *operation.body.properties.values()]
    signs_up = operation.method == "POST" and not operation.parameters
    signs_up &= any("password" in shape.properties for shape in members)
    is_open = is_door(operation) or signs_up
    order = (ANONYMOUS, USER, ADMIN) if is_open else (USER, ADMIN, ANONYMOUS)
    # Such pages often turn a mere user away with a redirect, which looks like success.
    if not is_door(operation) and _STAFF_WORDS & set(words_of(operation.path)[:3]):
        order = (ADMIN, USER, ANONYMOUS)
    runner = session.bench.runner
    names = [name for name in order if name in runner.identities]
    other = runner.login.recipe(OTHER_USER) if OTHER_USER in runner.identities else None
    if other and other.credential is not None and USER in names:
        names.insert(names.index(USER) + 1, OTHER_USER)  # a given account may have another role
    return names


def encodings(operation: Operation) -> list[Encoding]:
    if not operation.writes:
        return ["none"]
    if operation.declared:
        return operation.encodings or ["none"]
    known = operation.encodings
    if any(member.kind == "file" for member in operation.body.properties.values()):
        known = ["multipart", *known]
    usual: list[Encoding] = ["none"] if operation.method == "DELETE" else ["json", "form"]
    return list(dict.fromkeys((*known, *usual)))


class Drafter:
    def __init__(self, session: Session, operation: Operation) -> None:
        self._session, self._operation = session, operation

    def maker(self, optional: float = 1.0, *, varied: bool = False) -> ValueMaker:
        rng = self._session.rng if varied or 0 < optional < 1 else random.Random(0)
        known = self._known_resource if varied else self._known
        return ValueMaker(rng, optional=optional, varied=varied, known=known)

    def _known_resource(self, name: str, shape: Shape) -> Tree:
        known = self._known(name, shape)
        return known if isinstance(known, Want | Own) else MISSING

    def value_at(self, address: Address, *, varied: bool = False) -> Tree:
        shape = self._operation.shape_at(address)
        return self.maker(varied=varied).make(shape, name_of(address))

    def draft(
        self,
        path: dict[str, Tree],
        encoding: Encoding,
        identity: str,
        *,
        body: float = 1.0,
        query: float = 0.0,
        varied: bool = False,
    ) -> Draft:
        """`body` and `query` are the shares of optional members to include."""
        operation, sparse = self._operation, self.maker(query, varied=varied)
        parts = {
            "path": path,
            "query": sparse.make(operation.query, ""),
            "headers": self.maker(0.0, varied=varied).make(operation.headers, ""),
            "body": None,
        }
        if encoding != "none":
            parts["body"] = self.maker(body, varied=varied).make(operation.body, "")
        return Draft(parts, encoding, identity)

    def _known(self, name: str, shape: Shape) -> Tree:
        session, words = self._session, words_of(name)
        if shape.enum:
            return self._offered(name, shape)
        logged_in = USER in session.bench.runner.identities
        if logged_in and "password" in words and {"old", "current"} & set(words):
            return Own("password")
        if shape.kind in ("file", "boolean") or not name:
            return MISSING
        own_noun = noun_of(self._operation.path) if self._operation.writes else ""
        want = session.pool.for_field(name, own_noun)
        if want and _suits(shape, session.pool.samples[want]):
            return want
        noun, attribute = split_name(name)
        if logged_in and noun in _PEOPLE and attribute in IDS:
            return Own("id")
        if name == "id" and self._operation.method == "POST" and not shape.format:
            if shape.kind in ("integer", "number"):
                return Fresh(lambda serial: serial)
            return ValueMaker(session.rng).make(shape, "key")
        is_declared = self._operation.declared and shape.kind != "any"
        if is_declared or shape.examples or not self._operation.writes:
            return MISSING
        if (proven := session.proven.get(name, MISSING)) is not MISSING and not is_branch(proven):
            return proven
        shown = session.learner.controls.get(name)
        if shown and shown.enum and shape.kind in ("any", "string"):
            return self.maker().make(shown, name)
        return MISSING

    def _offered(self, name: str, shape: Shape) -> Tree:
        """A form's choices are often the ids of resources, and change with them."""
        if self._operation.declared:
            return MISSING
        want = self._session.pool.for_choices(name, shape.enum)
        proven = self._session.proven.get(name, MISSING)
        return want or (proven if isinstance(proven, Want) or proven in shape.enum else MISSING)

    def path_choices(self, name: str) -> list[Tree]:
        """Values for one path parameter, the likeliest to exist first."""
        session, operation = self._session, self._operation
        shape = operation.path_shape.properties[name]
        if shape.enum:
            return shape.enum[:4]
        wants = [
            want
            for want in session.pool.for_path(*key_of(operation.path, name))
            if _suits(shape, session.pool.samples[want])
        ]
        likely: list[Tree] = [want for want in wants if _is_named_by(want, operation.path, name)]
        runner = session.bench.runner
        is_person = USER in runner.identities and key_of(operation.path, name)[0] in _ACCOUNTS
        own = [Own("id")] if name in runner.login.account_params else []
        linked = [typed(values[name]) for values in session.learner.linked.get(operation.path, ())]
        made_up = ValueMaker(random.Random(0)).make(shape, name)
        upserts = operation.method == "PUT" and operation.path.rstrip("/").endswith(f"{{{name}}}")
        guesses = [1, made_up] if shape.kind == "any" and not shape.pattern else [made_up, 1]
        if not isinstance(made_up, Fresh):
            guesses.insert(0, made_up)
        if upserts and shape.kind != "integer" and not any(map(session.binder.can_make, likely)):
            likely.insert(0, ValueMaker(random.Random(0)).make(shape, "key"))
        if is_person:
            # Another's account is the one to overwrite or delete, if that is allowed.
            likely.insert(int(operation.method in ("PUT", "DELETE")), Own("id"))
        if is_pause(name):
            return [max(0, shape.minimum or 0), 1, *linked[:1]]
        choices = [*own, *likely[:3], *linked[:2], guesses[0], *wants, *guesses, 200]
        return [choice for index, choice in enumerate(choices) if choice not in choices[:index]]


def _is_named_by(want: Want, path: str, name: str) -> bool:
    noun, attribute = key_of(path, name)
    return want.noun in (noun, attribute) or (want.attribute == name and name not in IDS)


def _suits(shape: Shape, sample: object) -> bool:
    return shape.kind not in ("integer", "number") or isinstance(sample, int)
