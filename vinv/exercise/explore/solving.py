"""Makes an operation succeed, by changing whatever each refusal points at."""

import re
from itertools import product

from vinv.exercise.catalog.model import outline
from vinv.exercise.explore.drafting import Drafter, encodings, identities, is_door
from vinv.exercise.explore.nouns import KEYS, deletes, key_of, split_name
from vinv.exercise.explore.repairs import Repairs
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.stage import Stage
from vinv.exercise.explore.unit import Move, Task, Unit
from vinv.exercise.inputs.draft import (
    Draft,
    Fresh,
    Own,
    Tree,
    Want,
    fields,
)
from vinv.exercise.inputs.values import is_pause
from vinv.exercise.judge.rules import is_blocked, is_entered
from vinv.messages.case import ADMIN, ANONYMOUS, Encoding

MAX_ATTEMPTS = 60
_MAX_LOGIN_ATTEMPTS = 6
_MAX_FAILURES = 8
_FEW_KEYS = 8
_MAX_MISSES = 3
_MAX_PATHS = 8
# The shares of optional members to send, in the body and in the query.
_WHOLE_BODY, _BARE, _EVERYTHING = (1.0, 0.0), (0.0, 0.0), (1.0, 1.0)
_SLOW_S = 0.3
_WRONG_STATE = (400, 403, 409, 422)


def _is_word(value: Tree) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[A-Za-z_-]+", value) is not None


class Solver:
    def __init__(self, session: Session, unit: Unit, bindings: dict[str, Tree]) -> None:
        """`bindings` holds the path values that worked, shared between operations."""
        self._session, self._unit, self._bindings = session, unit, bindings
        self._operation = unit.operation
        self._drafter = Drafter(session, unit.operation)
        self._identities = identities(session, unit.operation)
        self._paths = self._path_choices()
        self._existing: list[dict[str, Tree]] = []  # the paths that the handler did not miss
        self._failures = self._misses = 0
        self._tried_encodings: list[str] = []
        self._repairs = Repairs(session, unit.operation)
        self._fillings = [_WHOLE_BODY, _BARE, _EVERYTHING]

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
        self._paths = self._path_choices()  # it may have waited for its turn
        if self._operation.writes:
            self._follow_page()
        yield from self._attempts(())

    def solve_after(self, setup: tuple[Move, ...], draft: Draft) -> Task:
        """For a request that got past a check of its resource's state only after `setup`."""
        self._paths, self._identities = [draft.parts["path"]], [draft.identity]
        return self._attempts(setup)

    def _attempts(self, setup: tuple[Move, ...]) -> Task:
        unit = self._unit
        for _ in range(_MAX_LOGIN_ATTEMPTS if is_door(self._operation) else MAX_ATTEMPTS):
            learned, draft, cost_s = unit.learned, self._draft(), self._session.cost_s
            with unit.rebasing():
                sent = Stage(self._session, unit, setup).attempt(draft)
            grew = unit.learned != learned and not self._looks_same(draft)
            if sent is None:
                return
            if sent.accepted:
                self._remember_paths()
                if sent.reply.seconds > _SLOW_S and self._operation.query.properties:
                    self._hasten(draft, cost_s)
                if not grew or not unit.operation.writes:
                    return
            elif self._is_hopeless(sent, grew) or not self._adjust(draft, sent, grew):
                return
            if not sent.reply.denied or self._identities[0] != ADMIN:
                yield

    def _hasten(self, draft: Draft, cost_s: float) -> None:
        """A slow answer may be a pause that is on by default, and that a query key turns off."""
        unit = self._unit
        for name in filter(is_pause, self._operation.query.properties):
            draft = draft.put(("query", name), 0)
        if unit.base and draft.parts != unit.base.draft.parts:
            slow_base = unit.base
            unit.latencies.clear()
            with unit.rebasing():
                Stage(self._session, unit).attempt(draft)
            if unit.base is not slow_base:
                unit.seeds[:] = [seed for seed in unit.seeds if seed is not slow_base]
                self._session.cost_s = cost_s

    def _looks_same(self, draft: Draft) -> bool:
        now = self._draft()
        addresses = [[address for address, _ in fields(d.parts)] for d in (draft, now)]
        return now.encoding == draft.encoding and addresses[0] == addresses[1]

    def _encoding(self) -> Encoding:
        choices = encodings(self._operation)
        return next((c for c in choices if c not in self._tried_encodings), choices[0])

    def _draft(self) -> Draft:
        body, query = self._fillings[0]
        draft = self._drafter.draft(
            self._paths[0], self._encoding(), self._identities[0], body=body, query=query
        )
        return self._repairs.apply(draft)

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
        own = {name: value for name, value in paths[0].items() if isinstance(value, Own)}
        linked = self._session.learner.linked.get(self._operation.path, [])[:2]
        firsts: list[dict[str, Tree]] = [paths[0], *linked]
        if len(names) > 1 and not any(map(self._session.binder.can_make, paths[0].values())):
            # Words such as a kind and an action go together only as a link shows them.
            firsts.sort(key=lambda path: not all(map(_is_word, path.values())))
        return [path | own for path in firsts] + paths[1:]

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

    def _is_hopeless(self, sent: Sent, grew: bool) -> bool:
        reply, unit, operation = sent.reply, self._unit, self._operation
        self._failures += sent.failed and not grew
        if reply.outcome == "not-sent" and not self._session.bench.runner.resettable:
            unit.skipped = reply.detail
        is_nowhere = reply.status == 404 and not (operation.parameters or unit.entered)
        if reply.status == 405 or (is_nowhere and operation.method_guessed):
            unit.absent = operation.method_guessed
            return True
        return self._failures >= _MAX_FAILURES or is_blocked(reply)

    def _adjust(self, draft: Draft, sent: Sent, grew: bool) -> bool:
        """Change something for the next attempt. False if nothing is left to try."""
        reply, repairs, entered = sent.reply, self._repairs, self._unit.entered
        if reply.outcome != "answered":
            return reply.outcome == "dropped" and entered and self._next_path()
        if sent.targets and reply.status in _WRONG_STATE and is_entered(self._operation, reply):
            self._note_existing(sent.targets[-1].noun)
        if reply.denied:
            return (
                repairs.use_own_account(draft)
                or self._next_identity(reply.status)
                or self._next_path()
            )
        if grew:
            self._tried_encodings.clear()
            return True
        if reply.status == 415:
            return self._next_encoding(draft)
        only_path = all(address[0] == "path" for address, _ in fields(draft.parts))
        return (
            repairs.avoid_conflict(draft, sent)
            or repairs.answer_complaints(draft, sent)
            or (reply.status == 404 and self._look_elsewhere(sent))
            or ((only_path or not entered) and self._next_path())
            or repairs.use_own_account(draft)
            or repairs.follow_comparisons(draft, sent)
            or self._next_filling(draft)
            or self._next_encoding(draft)
            or (entered and repairs.climb(draft, sent))
        )

    def _note_existing(self, noun: str) -> None:
        """If the route is named after it, the id of anything else could work only by luck."""
        self._existing.append(self._paths[0])
        name = self._operation.parameters[-1]
        if key_of(self._operation.path, name)[0] == noun:
            self._paths[1:] = [
                path for path in self._paths[1:] if getattr(path[name], "noun", noun) == noun
            ]

    def _look_elsewhere(self, sent: Sent) -> bool:
        has_keys = not self._operation.declared and self._operation.query.properties
        if self._fillings[:2] == [_EVERYTHING, _WHOLE_BODY]:
            self._fillings.pop(0)
        elif has_keys and self._fillings[0] == _WHOLE_BODY and self._names_in_query():
            self._fillings.insert(0, _EVERYTHING)
            return True
        is_hearsay = any(not (thing.made_by or thing.proven) for thing in sent.targets)
        if is_hearsay and self._misses < _MAX_MISSES:  # a page may link to what does not exist
            self._misses += 1
            self._session.pool.demote(sent.targets[-1])
            return True
        return self._next_path()

    def _names_in_query(self) -> bool:
        """Whether what it did not find may be named in the query rather than the path."""
        names = self._operation.query.properties
        return len(names) <= _FEW_KEYS and any(split_name(name)[1] in KEYS for name in names)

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
        if self._existing and self._paths != self._existing[:1]:
            self._paths = self._existing[:1]  # other changes are wasted on what is not there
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
