"""Makes an operation succeed, by changing whatever each refusal points at."""

from collections.abc import Iterator
from itertools import product

from vinv.exercise.catalog.model import outline
from vinv.exercise.explore.drafting import Drafter, encodings, identities, is_door
from vinv.exercise.explore.nouns import KEYS, deletes, split_name
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.unit import Task, Unit, features_of
from vinv.exercise.inputs.complaints import Complaint, read_complaints
from vinv.exercise.inputs.draft import (
    MISSING,
    Address,
    Draft,
    Fresh,
    Own,
    Tree,
    Want,
    fields,
    is_branch,
    name_of,
    parts_of,
)
from vinv.exercise.inputs.operands import Substitutions
from vinv.exercise.inputs.values import DATE, EXAMPLE_PASSWORD, MOMENT, is_pause, words_of
from vinv.exercise.judge.rules import is_blocked
from vinv.messages.case import ANONYMOUS
from vinv.messages.feedback import Location

MAX_ATTEMPTS = 60
_MAX_LOGIN_ATTEMPTS = 6
_MAX_FAILURES = 8
_MAX_PATHS = 8
_SLOW_S = 0.3
_OTHER_KINDS: tuple[Tree, ...] = (
    *(1, "1", {}, "text", [{}], [1], DATE, True, MISSING, ["text"], 100, MOMENT),
    *("user@example.com", "https://example.com/", EXAMPLE_PASSWORD, "ABC", "a longer text " * 3),
)


class Solver:
    def __init__(self, session: Session, unit: Unit, bindings: dict[str, Tree]) -> None:
        """`bindings` holds the path values that worked, shared between operations."""
        self._session, self._unit, self._bindings = session, unit, bindings
        self._operation = unit.operation
        self._drafter = Drafter(session, unit.operation)
        self._identities = identities(session, unit.operation)
        self._paths = self._path_choices()
        self._failures = self._misses = 0
        self._tried_encodings: list[str] = []
        self._fixes: dict[Address, Tree] = {}
        self._tried: dict[Address, list[Tree]] = {}
        self._fillings = [(1.0, 0.0), (0.0, 0.0), (1.0, 1.0)]  # optional body and query members
        self._best: tuple[int, dict[Address, Tree]] = (-(10**9), {})

    def wants(self) -> set[Tree]:
        """The resources that a first attempt would use. When these change, it is worth another."""
        draft = self._drafter.draft(self._paths[0], self._encoding(), "", query=0.0)
        used: set[Tree] = {value for _, value in fields(draft.parts) if isinstance(value, Want)}
        used |= {(want,) for want in used if want in self._session.binder.makers}
        if self._unit.base is None:
            known = self._session.pool.identifiers()[:4] if self._unit.entered else []
            linked = self._session.learner.linked.get(self._operation.path, [])[:1]
            used |= {repr(known), repr(linked), len(self._operation.body.properties)}
        return used

    def is_risky(self) -> bool:
        """Whether it would delete what cannot be made again, or change the sender's account."""
        operation = self._operation
        target = next(reversed(self._paths[0].values()), None)
        if self._session.binder.can_make(target):
            return False
        is_own = isinstance(target, Own) and operation.path.rstrip("/").endswith("}")
        return deletes(operation) or (operation.writes and is_own)

    def could_improve(self, wants: set[Tree]) -> bool:
        """A request that works with a guessed id works better with one that can be made."""
        base = self._unit.base
        nouns = {want.noun for want in wants if want in self._session.binder.makers}
        return base is None or not nouns <= base.nouns

    def solve(self) -> Task:
        unit = self._unit
        if self._operation.writes:
            self._follow_page()
        for _ in range(_MAX_LOGIN_ATTEMPTS if is_door(self._operation) else MAX_ATTEMPTS):
            learned, draft = unit.learned, self._draft()
            earlier_base, unit.base = unit.base, None  # what succeeds now is the better base
            try:
                sent = Stage(self._session, unit).attempt(draft)
            finally:
                unit.base = unit.base or earlier_base
            grew = unit.learned != learned and not self._looks_same(draft)
            if sent is None:
                return
            if sent.accepted:
                self._remember_paths()
                if sent.reply.seconds > _SLOW_S and self._operation.query.properties:
                    self._hasten(draft, sent)
                if not grew or not unit.operation.writes:
                    return
            elif not self._adjust(draft, sent, grew):
                return
            yield

    def _hasten(self, draft: Draft, slow: Sent) -> None:
        """A slow answer may be a pause that is on by default, and that a query key turns off."""
        unit = self._unit
        for name in filter(is_pause, self._operation.query.properties):
            draft = draft.put(("query", name), 0)
        if unit.base and draft.parts != unit.base.draft.parts:
            slow_base, unit.base = unit.base, None
            unit.latencies.clear()
            try:
                Stage(self._session, unit).attempt(draft)
            finally:
                unit.base = unit.base or slow_base
            if unit.base is not slow_base:
                unit.seeds[:] = [seed for seed in unit.seeds if seed is not slow_base]
                self._session.cost_s -= slow.reply.seconds

    def _looks_same(self, draft: Draft) -> bool:
        now = self._draft()
        addresses = [[address for address, _ in fields(d.parts)] for d in (draft, now)]
        return now.encoding == draft.encoding and addresses[0] == addresses[1]

    def _encoding(self) -> Tree:
        choices = encodings(self._operation)
        return next((c for c in choices if c not in self._tried_encodings), choices[0])

    def _draft(self) -> Draft:
        body, query = self._fillings[0]
        draft = self._drafter.draft(
            self._paths[0], self._encoding(), self._identities[0], body=body, query=query
        )
        for address, value in self._fixes.items():
            shape = self._operation.shape_at(address)
            if not (is_branch(value) and (shape.properties or shape.items)):
                draft = draft.put(address, value)
        return draft

    def _slot(self, name: str) -> str:
        return outline(self._operation.path.partition(f"{{{name}}}")[0])

    def _path_choices(self) -> list[dict[str, Tree]]:
        names, columns = self._operation.parameters, []
        for name in names[:4]:
            column = self._drafter.path_choices(name)
            proven = self._bindings.get(self._slot(name))
            if (
                proven
                and not isinstance(column[0], Fresh)
                and not self._operation.path_shape.properties[name].enum
            ):
                column = [proven, *(choice for choice in column if choice != proven)]
            columns.append(list(enumerate(column[:_MAX_PATHS])))
        rows = sorted(product(*columns), key=lambda row: sum(rank for rank, _ in row))
        paths = [
            dict.fromkeys(names, 1) | {n: value for n, (_, value) in zip(names, row, strict=False)}
            for row in rows[:_MAX_PATHS]
        ]
        return (
            paths[:1] + self._session.learner.linked.get(self._operation.path, [])[:2] + paths[1:]
        )

    def _remember_paths(self) -> None:
        for name, value in self._paths[0].items():
            if isinstance(value, Want | Own):
                self._bindings.setdefault(self._slot(name), value)

    def _follow_page(self) -> None:
        """The page at the same address shows the form as it is now, with today's choices."""
        page = self._session.units.get(f"GET {self._operation.path}")
        if page and page.base and page.active and not self._operation.declared:
            draft = page.base.draft
            others = [] if self._operation.method_guessed else self._paths
            self._paths = [draft.parts["path"], *others]
            self._identities.sort(key=lambda name: name != draft.identity)
            if page.serves_pages and page.calls > 2:
                self._session.send(page, draft, Scene(closely=True))

    def _adjust(self, draft: Draft, sent: Sent, grew: bool) -> bool:
        """Change something for the next attempt. False if nothing is left to try."""
        reply, unit = sent.reply, self._unit
        self._failures += sent.failed
        if self._failures >= _MAX_FAILURES:
            return False
        if reply.outcome == "not-sent" and not self._session.bench.runner.resettable:
            unit.skipped = reply.detail
        if reply.outcome != "answered" or is_blocked(reply):
            return reply.outcome == "dropped" and unit.entered and self._next_path()
        if reply.status == 405 or (reply.status == 404 and not self._operation.parameters):
            unit.absent = self._operation.method_guessed and not unit.entered
            if reply.status == 405 or unit.absent:
                unit.absent = self._operation.method_guessed
                return False
        if reply.denied:
            return (
                self._try_own_account(draft)
                or self._next_identity(reply.status)
                or self._next_path()
            )
        if grew:
            self._tried_encodings.clear()
            return True
        if reply.status == 415:
            return self._next_encoding(draft)
        complaints = self._complaints(sent)
        if self._answer(complaints, draft):
            return True
        lost = (
            reply.status == 404
            or not unit.entered
            or len(fields(draft.parts)) == len(self._paths[0])
        )
        if (
            reply.status == 404
            and any(thing.made_by is None and not thing.proven for thing in sent.targets)
            and self._misses < 3
        ):
            # A page may link to what does not exist.
            self._misses += 1
            self._session.pool.demote(sent.targets[-1])
            return True
        if lost and self._next_path():
            return True
        return (
            self._try_own_account(draft)
            or self._follow_comparisons(draft, sent)
            or self._next_filling(draft)
            or self._next_encoding(draft)
            or (unit.entered and self._climb(draft, sent))
        )

    def _next_identity(self, status: int) -> bool:
        is_known = (
            status == 403
            and self._identities[1:] == [ANONYMOUS]
            and bool(self._operation.parameters)
        )
        if len(self._identities) == 1 or is_known:
            self._identities = identities(self._session, self._operation)
            return False
        self._identities.pop(0)
        return True

    def _next_path(self) -> bool:
        while len(self._paths) > 1:
            if self._paths.pop(0) != self._paths[0]:
                return True
        return False

    def _next_encoding(self, draft: Draft) -> bool:
        if draft.encoding not in self._tried_encodings:
            self._tried_encodings.append(draft.encoding)
        return bool(set(encodings(self._operation)) - set(self._tried_encodings))

    def _next_filling(self, draft: Draft) -> bool:
        while len(self._fillings) > 1:
            self._fillings.pop(0)
            if not self._looks_same(draft):
                return True
        return False

    def _try_own_account(self, draft: Draft) -> bool:
        """A form that takes a password may want a real one."""
        named = {address: words_of(name_of(address)) for address, _ in fields(draft.parts)}
        passwords = [address for address, words in named.items() if words == ("password",)]
        if not passwords or passwords[0] in self._tried or len(self._identities) < 2:
            return False
        self._tried[passwords[0]] = []
        for address, words in named.items():
            if address[0] == "body" and words in (("password",), ("username",), ("email",)):
                self._fixes[address] = Own(words[0])
        return True

    def _complaints(self, sent: Sent) -> list[Complaint]:
        reply = sent.reply
        if reply.status >= 500 or ("html" in reply.media_type and len(reply.body) > 1000):
            return []
        where = "body" if sent.entry.step.inputs.encoding != "none" else "query"
        parts = parts_of(sent.entry.step.inputs)
        return read_complaints(reply.json, reply.text, parts | {"path": {}}, where)

    def _answer(self, complaints: list[Complaint], draft: Draft) -> bool:
        changed = False
        for complaint in {c.address: c for c in complaints}.values():
            address = complaint.address
            if draft.get(address) is MISSING and len(address) > 1 and address not in self._fixes:
                self._learn(address, draft)
                choices = [self._drafter.value_at(address)]
            elif draft.get(address) is MISSING:
                continue
            else:
                choices = [*complaint.suggestions(), *self._alternatives(address, blamed=True)]
            changed |= self._change(address, choices, draft)
        return changed

    def _learn(self, address: Address, draft: Draft) -> None:
        places: dict[str | int, Location] = {"query": "query", "headers": "header"}
        place = places.get(address[0], "json" if draft.encoding == "json" else "form")
        self._operation.learn(
            place, ".".join("*" if isinstance(k, int) else k for k in address[1:])
        )

    def _change(self, address: Address, choices: list[Tree], draft: Draft) -> bool:
        tried = self._tried.setdefault(address, [])
        tried.append(draft.get(address))
        for choice in choices:
            if not any(type(choice) is type(old) and choice == old for old in tried):
                self._fixes[address] = choice
                return True
        return False

    def _alternatives(self, address: Address, *, blamed: bool = False) -> Iterator[Tree]:
        shape = self._operation.shape_at(address)
        if (proven := self._session.proven.get(name_of(address), MISSING)) is not MISSING:
            yield [proven] if shape.kind == "array" and not isinstance(proven, list) else proven
        yield from shape.enum[:4]
        yield from shape.examples[:2]
        wants = self._session.pool.identifiers()[:4]
        is_id = split_name(name_of(address))[1] in KEYS
        if shape.kind == "any" and not is_id and not blamed:
            yield 2
        is_loose = shape.kind == "string" and not (self._operation.declared or shape.format)
        if shape.kind in ("any", "integer") or is_id or (is_loose and blamed):
            yield from wants
        if shape.kind == "array":
            yield from ([want] for want in wants)
        if address[-1] not in self._operation.shape_at(address[:-1]).required:
            yield MISSING
        if shape.kind in ("integer", "number"):
            yield from (1, 0, 100, 5, 1000)
        elif shape.kind in ("any", "string"):
            yield from (v for v in _OTHER_KINDS if shape.kind == "any" or isinstance(v, str))
        yield from (self._drafter.value_at(address, varied=True) for _ in range(2))

    def _follow_comparisons(self, draft: Draft, sent: Sent) -> bool:
        """The last comparison that an input reached is the likeliest to have refused it."""
        feedback = sent.reply.feedback
        found = Substitutions(parts_of(sent.entry.step.inputs), self._session.bench.runner.redact)
        for comparison in reversed(feedback.comparisons[-6:] if feedback else ()):
            for address, values in found.for_values(comparison).items():
                is_known = isinstance(draft.get(address), Want | Own)
                is_open = not is_known and len(self._tried.get(address, ())) < 4
                if is_open and self._change(address, values, draft):
                    return True
        return False

    def _climb(self, draft: Draft, sent: Sent) -> bool:
        """With nothing blamed, change one field at a time and keep what gets further."""
        score = len(features_of(sent.reply)) - 100 * (sent.page.errors if sent.page else 0)
        if score > self._best[0]:
            self._best = (score, dict(self._fixes))
        self._fixes = dict(self._best[1])
        leaves = [a for a, value in fields(draft.parts) if a[0] != "path" and not is_branch(value)]
        for address in sorted(leaves, key=lambda address: len(self._tried.get(address, ()))):
            if self._change(address, list(self._alternatives(address)), draft):
                return True
        return False
