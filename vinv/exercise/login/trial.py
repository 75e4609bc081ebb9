"""Finds the ways in for one account, and trusts only those that open something."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from vinv.exercise.catalog.model import Catalog
from vinv.exercise.login import tokens, words
from vinv.exercise.login.courier import Courier
from vinv.exercise.login.door import Door, came_back
from vinv.exercise.login.keeper import Keeper, LoginError, Visitor, is_success
from vinv.exercise.login.session import Account, Session
from vinv.exercise.login.survey import Area, Survey
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import resolve
from vinv.messages.case import FROM_IDENTITY, Inputs, Json, Step
from vinv.messages.login import AccountName, Entrance, Proof

MAX_TESTS_IN_AN_AREA = 6
MAX_OWN_PAGES = 6
MAX_LESSONS = 6  # a handler may name only one missing member at a time
_LIGHT_PAGE_BYTES = 8000
_MAX_KEY_ROUTES = 4
_GENERIC_PARAMETERS = ("id", "pk", "slug", "name", "key", "uuid")


class Trial:
    """`latest` is the answer to the sign-up; `names` is what a login might call the account."""

    def __init__(
        self,
        keeper: Keeper,
        courier: Courier,
        catalog: Catalog,
        found: Survey,
        visitor: Visitor,
        latest: Reply | None,
        names: tuple[AccountName, ...],
    ) -> None:
        self._keeper, self._courier, self._catalog, self._found = keeper, courier, catalog, found
        self._latest, self._names = latest, names
        self.visitor = visitor
        self.entrances: list[Entrance] = []
        self.problems: list[str] = []
        self.stays_signed_in = False
        self._own = self._own_pages()
        self._closed = self._tests()

    def run(self) -> None:
        account = self.visitor.account
        if account.headers:
            self._try(Proof("given", " ".join(account.headers)))
        elif not account.username:
            for door in self._found.logins:  # one password for everyone
                if door.passwords and not door.asks_for_a_name and not self.entrances:
                    self._try_login(door)
            if not self.entrances:
                self._try_token("", None, None)
        else:
            self._try_with_password()

    def account_params(self) -> tuple[str, ...]:
        """A parameter is the account's id if its own id opens the route, and another does not."""
        names: list[str] = []
        for own in self._own:
            [name] = own.inputs.path
            if name not in (*names, *_GENERIC_PARAMETERS) and self._opens(own):
                other = replace(own, inputs=Inputs({name: "vinvnobody"}))
                names += [] if self._opens(other) else [name]
        return tuple(names)

    def _opens(self, step: Step) -> bool:
        return is_success(self._keeper.send(step, self.visitor))

    def _tests(self) -> dict[Area, list[Step]]:
        """For each area that is closed to strangers, a few requests that a login may get past."""
        found, own = self._found, self._own
        areas: dict[Area, list[Step]] = {}
        for step in dict.fromkeys((*found.closed, *own, *found.refusals)):
            areas.setdefault(found.area(step, own.get(step)), []).append(step)
        return {area: steps[:MAX_TESTS_IN_AN_AREA] for area, steps in areas.items()}

    @property
    def _still_refused(self) -> bool:
        return any(self._closed)  # the empty area holds what failed without a plain refusal

    def _try_with_password(self) -> None:
        # A sign-up may log in by itself, and the login must not get the credit for that.
        signed_up, self.visitor.session = self.visitor.session, Session()
        for door in self._found.logins:
            if self._wanted(by_cookie=bool(door.page)):
                self._try_login(door)
        if self._latest is not None and self._wanted(by_cookie=False):
            self._try_issued(None, self._latest)
        if not self.entrances and signed_up.cookies:
            self.visitor.session = signed_up
            self.stays_signed_in = self._try(Proof("cookie"))
        elif signed_up.cookies:
            as_signed_up = Visitor(self.visitor.identity, self.visitor.account, signed_up)
            self.stays_signed_in = any(
                way.check and is_success(self._keeper.send(way.check, as_signed_up))
                for way in self.entrances
                if way.proof.kind == "cookie"
            )
        if self._wanted(by_cookie=False):
            self._try_basic()
        if self.entrances and (self._still_refused or self.entrances[-1].proof.kind == "basic"):
            self._try_key_routes()

    def _wanted(self, by_cookie: bool) -> bool:
        """Whether one more way in, of this sort, could open anything."""
        if not self.entrances:
            return True
        held = any((way.proof.kind == "cookie") == by_cookie for way in self.entrances)
        return not held and self._still_refused

    def _try_login(self, door: Door) -> None:
        for step, reply in self._submissions(door):
            if not reply.normal or came_back(reply):
                continue
            if self._try_issued(step, reply):
                return
            if reply.cookies and self._try(Proof("cookie"), step, reply):
                return
            self.problems.append(f"{step.unit} answered {reply.status}, but that opened nothing")

    def _submissions(self, door: Door) -> Iterator[tuple[Step, Reply]]:
        sent: set[Step] = set()
        for name in self._names:
            for encoding in door.encodings:
                for _ in range(MAX_LESSONS):
                    step = self._plainly(door.step(self.visitor.identity, encoding, name=name))
                    if step in sent or encoding not in door.encodings:
                        break
                    sent.add(step)
                    reply = self._keeper.submit(step, self.visitor)
                    if not reply.normal or came_back(reply):
                        self.problems.append(self._keeper.explain(step, reply))
                    yield step, reply
                    if not door.learn(reply):
                        break

    def _plainly(self, step: Step) -> Step:
        """Where the username is the email, a reproduction should ask for only one of them."""
        if "@" not in self.visitor.account.username:
            return step
        inputs = resolve(step.inputs, lambda key, text: {key: text.replace(" email", " username")})
        return replace(step, inputs=inputs)

    def _try_issued(self, step: Step | None, reply: Reply) -> bool:
        return any(self._try_token(source, step, reply) for source in tokens.token_sources(reply))

    def _try_token(self, source: str, step: Step | None, reply: Reply | None) -> bool:
        return any(
            self._try(replace(carrier, source=source), step, reply)
            for carrier in self._carriers(reply)
        )

    def _carriers(self, issued: Reply | None) -> Iterator[Proof]:
        yield from tokens.carriers(self._catalog, self._found.refusals.values(), issued)
        yield from self._spelt_in_source

    @cached_property
    def _spelt_in_source(self) -> list[Proof]:
        return tokens.carriers_in_source(self._courier.access.source_root)

    def _try_basic(self) -> None:
        proofs = [Proof("basic", account=name) for name in self._names]
        if any(self._try(proof) for proof in proofs) or self.entrances:
            return
        # Some apps take Basic at one route only, which hands out a token.
        before = self.visitor.session
        for proof in proofs:
            self.visitor.session = before.copy()
            self._keeper.carry(proof, self.visitor, None)
            self.entrances.append(Entrance(proof))
            if self._try_key_routes():
                return
            self.entrances.pop()
        self.visitor.session = before

    def _try_key_routes(self) -> bool:
        """Ask for an API key. It also spares the app a password hash on each Basic request."""
        if self.entrances[-1].proof.kind == "basic" and (check := self.entrances[-1].check):
            self._closed = {("basic",): [check]} | self._closed
        for step in self._key_routes():
            reply = self._keeper.submit(step, self.visitor)
            if is_success(reply) and self._try_issued(step, reply):
                return True
        return False

    def _key_routes(self) -> list[Step]:
        with_passwords = {door.route.path for door in self._found.logins if door.passwords}
        steps = []
        for operation in self._catalog.operations.values():
            last = operation.path.rstrip("/").rpartition("/")[2]
            issues = words.KEYS.fullmatch(last) or words.LOGIN.fullmatch(last)
            if not issues or len(operation.parameters) > 1 or operation.method not in _ASKING:
                continue
            if operation.writes and self._courier.guard and not words.LOGIN_PAGE.search(last):
                continue  # a key made in a live service would outlast the run
            door = Door.from_operation(operation)
            if not door.passwords and operation.path not in with_passwords:
                named: Json = dict.fromkeys(sorted(door.route.body.required), "vinv")
                path: dict[str, Json] = dict.fromkeys(operation.parameters, self._own_id)
                inputs = Inputs(path, body=named, encoding=door.encodings[0])
                inputs = inputs if operation.writes else Inputs(path)
                steps.append(Step(operation.method, operation.path, inputs))
        return steps[:_MAX_KEY_ROUTES]

    def _try(self, proof: Proof, step: Step | None = None, latest: Reply | None = None) -> bool:
        """Keep this way in if it opens something that was closed."""
        candidate = Visitor(
            self.visitor.identity, self.visitor.account, self.visitor.session.copy()
        )
        if proof.kind != "cookie":
            # Judged alone, so that it does not get the credit for a cookie, or for Basic.
            candidate.session = Session()
        try:
            self._keeper.carry(proof, candidate, latest)
        except LoginError:
            return False
        opened, check = self._opened_by(candidate)
        if not opened and not self._is_believable(proof, step, latest):
            return False
        self._keeper.carry(proof, self.visitor, latest)
        self.entrances.append(Entrance(proof, step, check))
        return True

    def _opened_by(self, candidate: Visitor) -> tuple[bool, Step | None]:
        """Whether anything opened, and a read that did, to check the login by from now on."""
        opened = False
        check: Step | None = None
        for area, steps in list(self._closed.items()):
            for step in steps if area or not check else ():
                reply = self._keeper.send(step, candidate)
                is_check = step.method == "GET" and is_success(reply)
                # No record has a probe's id, so anything but a refusal lets it pass.
                is_probe = step in self._found.refusals and step not in self._found.closed
                if is_check or (is_probe and _let_in(reply)):
                    opened = True
                    if is_check and not check:
                        check = self._lightest(step, reply, steps, candidate)
                    del self._closed[area]
                    break
        return opened, check

    def _lightest(self, check: Step, reply: Reply, others: list[Step], visitor: Visitor) -> Step:
        """A login is checked hundreds of times, and the first page that opens may be heavy."""
        sizes = {check: len(reply.body)}
        if sizes[check] > _LIGHT_PAGE_BYTES:
            for step in others:
                is_closed_page = (
                    step != check and step.method == "GET" and step in self._found.refusals
                )
                if is_closed_page and is_success(answer := self._keeper.send(step, visitor)):
                    sizes[step] = len(answer.body)
        return min(sizes, key=sizes.__getitem__)

    def _is_believable(self, proof: Proof, step: Step | None, latest: Reply | None) -> bool:
        """With nothing protected to test on, a login counts if a wrong password fares worse."""
        if self._found.refusals or self.entrances:
            return False
        if step is None or latest is None:
            return proof.kind == "given"
        account = self.visitor.account
        impostor = Account(account.username, f"{account.password}x", account.id)
        wrong = self._keeper.submit(step, Visitor(self.visitor.identity, impostor, Session()))
        return wrong.outcome == "answered" and (not wrong.normal or wrong.status != latest.status)

    @property
    def _own_id(self) -> Json:
        return {FROM_IDENTITY: f"{self.visitor.identity} id"}

    def _own_pages(self) -> dict[Step, Reply]:
        """Reads under the account's own id that are closed to a stranger."""
        account_id = self.visitor.account.attribute("id")
        operations = self._catalog.operations.values()
        usage = Counter(operation.parameters[0] for operation in operations if operation.parameters)
        reads = [
            operation
            for operation in operations
            if operation.method == "GET"
            and len(operation.parameters) == 1
            and operation.path.rstrip("/").endswith("}")
            and isinstance(account_id, str)
            and operation.path_shape.properties[operation.parameters[0]].kind != "integer"
            and not operation.spans_segments(operation.parameters[0])
            and not words.NOT_A_WAY_IN.search(operation.path)
        ]
        reads.sort(key=lambda op: (not words.ACCOUNTS.search(op.path), -usage[op.parameters[0]]))
        stranger = Visitor(self.visitor.identity, self.visitor.account, Session())
        steps = [
            Step("GET", operation.path, Inputs({operation.parameters[0]: self._own_id}))
            for operation in reads[:MAX_OWN_PAGES]
        ]
        replies = {step: self._keeper.send(step, stranger) for step in steps}
        return {step: reply for step, reply in replies.items() if reply.denied}


_ASKING = ("GET", "POST")


def _let_in(reply: Reply) -> bool:
    return reply.outcome == "answered" and not reply.denied and reply.status not in (422, 429)
