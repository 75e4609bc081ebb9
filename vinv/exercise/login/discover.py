"""Works out how to become each identity, with no model and no knowledge of any one app."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from vinv.exercise.catalog.load import add_late_documents
from vinv.exercise.catalog.model import Catalog
from vinv.exercise.login import words
from vinv.exercise.login.activation import Activator
from vinv.exercise.login.door import Door, came_back
from vinv.exercise.login.first_run import find_gate, pass_gate
from vinv.exercise.login.keeper import LoginError, Visitor
from vinv.exercise.login.session import Account, Session
from vinv.exercise.login.survey import admin_doors, survey
from vinv.exercise.login.trial import MAX_LESSONS, Trial
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import Source, pointer, references, resolve, url_path
from vinv.messages.base import Record
from vinv.messages.case import (
    ADMIN,
    ANONYMOUS,
    FROM_IDENTITY,
    OTHER_USER,
    USER,
    Encoding,
    Json,
    Step,
)
from vinv.messages.login import AccountName, Entrance, LoginPlan, Recipe
from vinv.messages.report import IdentityReport

MAX_CREDENTIALS = 8
_NAMES: tuple[AccountName, ...] = ("username", "email")
_NEXT_STEP = "Name an account under `logins` in vinv.toml."


class LoginOutcome(Record):
    identities: tuple[IdentityReport, ...] = ()
    unchecked: tuple[str, ...] = ()


def log_in(runner: Runner, catalog: Catalog) -> LoginOutcome:
    """Sets `runner.login`, and leaves the identities that it found logged in."""
    if runner.courier.guard is not None:
        runner.courier.guard.catalog = catalog
    runner.courier.plan = LoginPlan(set_up=runner.courier.plan.set_up)
    return _Search(runner, catalog).run()


class _Search:
    def __init__(self, runner: Runner, catalog: Catalog) -> None:
        self._courier, self._keeper, self._catalog = runner.courier, runner.keeper, catalog
        self._describe = runner.describe
        self._found = survey(self._courier, catalog)
        self._problems: dict[str, list[str]] = {ADMIN: [], USER: [], OTHER_USER: []}
        self._worked: tuple[Door, Encoding, bool, str] | None = None
        self._accounts_made = 0
        self._reads_mail = False
        self._tried: set[Step] = set()
        self._closed_doors: list[Door] = []  # sign-ups that turned a stranger away

    def run(self) -> LoginOutcome:
        gated = self._set_up()
        outcome = self._find_identities()
        if visitor := self._keeper.visitors.get(ADMIN) or self._keeper.visitors.get(USER):
            self._read_schema(visitor.session)
        if gated and not self._courier.plan.recipes:
            return replace(outcome, unchecked=(gated,))
        return outcome

    def _set_up(self) -> str:
        """Completes the app's first-run page, if it has one. Says why if that failed."""
        if (gate := find_gate(self._courier, self._found)) is None:
            return ""
        passed = pass_gate(gate, self._courier, self._keeper, self._catalog)
        if isinstance(passed, str):
            return (
                f"The app sends its visitors to {gate.page} to be set up, and {passed}. "
                "Set it up in a `prepare` step in vinv.toml."
            )
        self._courier.plan = replace(self._courier.plan, set_up=passed)
        self._read_schema(Session())
        self._found = survey(self._courier, self._catalog)
        return ""

    def _read_schema(self, session: Session) -> None:
        def fetch(path: str) -> bytes | None:
            reply = self._courier.get(path, session)
            return reply.body if reply.status == 200 else None

        if self._catalog.routed and not self._catalog.document:
            add_late_documents(self._catalog, self._courier.access, self._describe(), fetch)

    def _find_identities(self) -> LoginOutcome:
        found, plan = self._found, self._courier.plan
        if not (found.logins or found.protected or self._courier.sure_credentials):
            return LoginOutcome()
        csrf, pages = plan.csrf, [door.page for door in found.logins if door.page][:1]
        if csrf is not None:
            csrf = replace(csrf, pages=tuple(dict.fromkeys((*pages, *csrf.pages))))
        self._courier.plan = replace(plan, csrf=csrf, login_pages=tuple(found.login_pages))
        self._use_credentials()
        if plan.set_up is not None and not self._has(ADMIN):
            founder = Visitor(ADMIN, self._keeper.founder, Session())
            self._enter(Recipe(ADMIN), founder, None, _NAMES)
        for identity in (USER, OTHER_USER):
            if not self._has(identity):
                self._make_account(identity)
        return self._outcome()

    def _has(self, identity: str) -> bool:
        return self._courier.plan.recipe(identity) is not None

    def _use_credentials(self) -> None:
        for number, credential in enumerate(self._courier.access.credentials[:MAX_CREDENTIALS]):
            wanted: tuple[str, ...] = (ADMIN,) if credential.admin else (USER, OTHER_USER)
            if credential.guessed and credential.admin and self._has(USER):
                wanted += (OTHER_USER,)  # the app's own idea of an admin may not be Django's
            if (identity := next((who for who in wanted if not self._has(who)), None)) is None:
                continue
            visitor = Visitor(identity, Account.seeded(credential), Session())
            names = _NAMES[:1] if "@" in credential.username else _NAMES
            recipe = Recipe(identity, credential=number, source=credential.source)
            if not self._enter(recipe, visitor, None, names):
                source = f" from {credential.source}" if credential.source else ""
                self._problems[identity].insert(0, f"the account{source} was not accepted")

    def _make_account(self, identity: str) -> None:
        if self._courier.guard is not None and not self._courier.guard.allow_writes:
            self._problems[identity].append("signing up needs --allow-writes")
            return
        if self._worked is not None:
            self._repeat(identity, *self._worked)
            return
        if identity != USER and not self._has(USER):
            return
        if self._try_doors(identity, self._doors()) or not self._accounts_made:
            return
        if self._courier.guard is None:
            # Last, because such an account can be made again only where the probe reports.
            self._reads_mail = True
            self._tried.clear()
            self._keeper.let_mail_pass()
            self._try_doors(identity, ((door, ANONYMOUS) for door in self._found.sign_ups))

    def _try_doors(self, identity: str, doors: Iterable[tuple[Door, str]]) -> bool:
        return any(
            self._sign_up(identity, door, sender, thorough)
            for door, sender in doors
            # An admin's form offers groups and roles, without which a user may see nothing.
            for thorough in ((True, False) if sender == ADMIN and door.page else (False, True))
        )

    def _doors(self) -> Iterator[tuple[Door, str]]:
        yield from ((door, ANONYMOUS) for door in self._found.sign_ups)
        if self._has(ADMIN):
            session = self._keeper.visitor(ADMIN).session
            doors = admin_doors(self._courier, self._catalog, session)
            yield from ((door, ADMIN) for door in (*doors, *self._closed_doors))

    def _sign_up(self, identity: str, door: Door, sender: str, thorough: bool) -> bool:
        for encoding in door.encodings:
            for _ in range(MAX_LESSONS):
                step = door.step(identity, encoding, thorough=thorough, sender=sender)
                if step in self._tried:
                    break
                self._tried.add(step)
                account = self._keeper.new_account(identity, renamed=self._accounts_made > 0)
                visitor = Visitor(identity, account, Session())
                reply = self._keeper.sign_up(step, visitor)
                if self._was_made(step, door, reply):
                    self._accounts_made += 1
                    if self._enter_new(step, visitor, reply):
                        self._worked = door, encoding, thorough, sender
                        self._accounts_made = 0
                        return True
                    if not door.learn(reply) or door.described:
                        return False
                    continue
                self._problems[identity].append(self._keeper.explain(step, reply))
                if reply.status in (401, 403) and sender == ANONYMOUS:
                    self._closed_doors += [door] * (door not in self._closed_doors)
                if reply.denied or not door.learn(reply) or encoding not in door.encodings:
                    break
        return False

    def _was_made(self, step: Step, door: Door, reply: Reply) -> bool:
        if reply.outcome != "answered" or reply.status >= 400:
            return False
        if reply.denied and url_path(reply.location) != step.path:
            return step.identity == ANONYMOUS and bool(door.page)  # sent on to log in
        return not came_back(reply)

    def _repeat(
        self, identity: str, door: Door, encoding: Encoding, thorough: bool, sender: str
    ) -> None:
        """The second user comes in as the first did."""
        first = next(r for r in self._courier.plan.recipes if r.sign_up is not None)
        entrances = tuple(
            Entrance(way.proof, _recast(way.step, identity), _recast(way.check, identity))
            for way in first.entrances
        )
        step = door.step(identity, encoding, thorough=thorough, sender=sender)
        recipe = replace(first, identity=identity, entrances=entrances, sign_up=step)
        id_step, activation = (
            _recast(each, identity) for each in (first.id_step, first.activation)
        )
        before = self._courier.plan
        self._adopt(replace(recipe, id_step=id_step, activation=activation))
        try:
            self._keeper.visitor(identity)
        except LoginError:
            self._problems[identity].append(self._keeper.lost.pop(identity))
            self._courier.plan = before

    def _enter_new(self, step: Step, visitor: Visitor, reply: Reply) -> bool:
        recipe = Recipe(visitor.identity, sign_up=step, id_source=_id_source(reply))
        sent = [text.partition(" ")[2] for _, text in references(step.inputs)]
        names = [name for name in _NAMES if name in sent]
        if recipe.id_source:
            visitor.account.id = Source.parse(recipe.id_source).read(reply)
            names += ["id"] if visitor.account.id != visitor.account.username else []
        enter = self._activate if self._reads_mail else self._enter
        return enter(recipe, visitor, reply, tuple(names))

    def _activate(
        self, recipe: Recipe, visitor: Visitor, reply: Reply, names: tuple[AccountName, ...]
    ) -> bool:
        base_path = self._courier.access.base_path
        for step in Activator(self._keeper, self._catalog, base_path, visitor, reply).taken_steps():
            activated = Visitor(visitor.identity, visitor.account, Session())
            if self._enter(replace(recipe, activation=step), activated, reply, names):
                return True
        return False

    def _enter(
        self, recipe: Recipe, visitor: Visitor, latest: Reply | None, names: tuple[AccountName, ...]
    ) -> bool:
        trial = Trial(
            self._keeper, self._courier, self._catalog, self._found, visitor, latest, names
        )
        trial.run()
        if not trial.entrances:
            unopened = "no login route, Basic or API key opened a protected route"
            self._problems[recipe.identity][:0] = trial.problems or [unopened]
            return False
        entrances = tuple(trial.entrances)
        recipe = replace(recipe, entrances=entrances, stays_signed_in=trial.stays_signed_in)
        if names_of_its_id := trial.account_params():
            self._courier.plan = replace(self._courier.plan, account_params=names_of_its_id)
        else:
            recipe = self._with_own_id(recipe, visitor)
        self._adopt(recipe)
        self._keeper.visitors[recipe.identity] = visitor
        self._find_csrf_page(recipe, visitor)
        return True

    def _adopt(self, recipe: Recipe) -> None:
        plan = self._courier.plan
        self._courier.plan = replace(plan, recipes=(*plan.recipes, recipe))

    def _with_own_id(self, recipe: Recipe, visitor: Visitor) -> Recipe:
        check = recipe.entrances[0].check
        if recipe.id_source or check is None or check.inputs.path:
            return recipe
        if not words.OWN_ACCOUNT.fullmatch(check.path.rstrip("/").rpartition("/")[2]):
            return recipe
        reply = self._keeper.send(check, visitor)
        if not (source := _id_source(reply)):
            return recipe
        visitor.account.id = Source.parse(source).read(reply)
        return replace(recipe, id_source=source, id_step=check)

    def _find_csrf_page(self, recipe: Recipe, visitor: Visitor) -> None:
        """The login page may send a logged-in user away, so look for a form that it can see."""
        csrf = self._courier.plan.csrf
        by_cookie = any(way.proof.kind == "cookie" for way in recipe.entrances)
        if csrf is None or not csrf.pages or not by_cookie:
            return
        for page in (*csrf.pages, *(step.path for step in self._found.closed[:10])):
            if self._courier.fetch_token(visitor.session, page):
                csrf = replace(csrf, pages=tuple(dict.fromkeys((*csrf.pages, page))))
                self._courier.plan = replace(self._courier.plan, csrf=csrf)
                return

    def _outcome(self) -> LoginOutcome:
        found, plan = self._found, self._courier.plan
        has_admin = any(credential.admin for credential in self._courier.sure_credentials)
        has_admin |= self._has(ADMIN) or plan.set_up is not None
        reports = {
            identity: self._report(identity)
            for identity in (USER, OTHER_USER, ADMIN)
            if identity != ADMIN or has_admin
        }
        unchecked = []
        if not plan.recipes and (found.protected or any(door.passwords for door in found.logins)):
            why = "; ".join(
                dict.fromkeys(reports[who].detail for who in reports if who != OTHER_USER)
            )
            unchecked.append(f"Could not log in, so no protected route was checked: {why}.")
        elif has_admin and not self._has(ADMIN) and self._users_are_kept_out():
            unchecked.append(f"Could not log in as the administrator: {reports[ADMIN].detail}.")
        elif found.protected and not self._has(USER) and self._offers_sign_up():
            unchecked.append(f"Could not log in as an ordinary user: {reports[USER].detail}.")
        return LoginOutcome(
            tuple(reports.values()), tuple(f"{text} {_NEXT_STEP}" for text in unchecked)
        )

    def _users_are_kept_out(self) -> bool:
        """Whether there are routes that only an administrator could have reached."""
        visitor = self._keeper.visitors.get(USER)
        reads = (step for step in self._found.refusals if step.method == "GET")
        return visitor is not None and any(
            self._keeper.send(step, visitor).denied for step in reads
        )

    def _offers_sign_up(self) -> bool:
        return any(words.SIGN_UP.search(door.route.path) for door in self._found.sign_ups)

    def _report(self, identity: str) -> IdentityReport:
        service = self._courier.access.name
        if recipe := self._courier.plan.recipe(identity):
            return IdentityReport(identity, True, self._story(recipe), service)
        problems = self._problems[identity] or self._problems[USER]
        detail = "; ".join(list(dict.fromkeys(problems))[:3]) or "no way to sign up was found"
        return IdentityReport(identity, False, detail, service)

    def _story(self, recipe: Recipe) -> str:
        if recipe.is_founder and (set_up := self._courier.plan.set_up):
            parts = [f"made by setting the app up at {set_up.unit}"]
        elif recipe.sign_up is None:
            parts = [f"the account from {recipe.source}" if recipe.source else "a given account"]
        else:
            verb = "added by the admin" if recipe.sign_up.identity == ADMIN else "signed up"
            parts = [f"{verb} at {recipe.sign_up.unit}"]
            parts += [f"activated at {recipe.activation.unit}"] if recipe.activation else []
        parts += map(_describe, recipe.entrances)
        checks = [check.unit for check in recipe.checks]
        return "; ".join(parts + ([f"checked on {', '.join(checks)}"] if checks else []))


def _describe(entrance: Entrance) -> str:
    proof = entrance.proof
    token = f"token as {proof.prefix.strip() or proof.name}"
    named = {"cookie": "session cookie", "basic": "Basic", "given": "given headers"}
    return named.get(proof.kind, token) + (f", from {entrance.step.unit}" if entrance.step else "")


def _recast(step: Step | None, identity: str) -> Step | None:
    """The same step, with another identity's values."""
    if step is None:
        return None

    def recast(key: str, text: str) -> Json:
        return {key: f"{identity} {text.partition(' ')[2]}" if key == FROM_IDENTITY else text}

    return replace(step, inputs=resolve(step.inputs, recast))


def _id_source(reply: Reply) -> str:
    body = reply.json
    if not isinstance(body, dict):
        return ""
    holders = [((), body), *(((key,), member) for key, member in body.items())]
    for keys, holder in holders:
        for name in ("id", "pk", "uuid", "user_id", "userId"):
            if isinstance(holder, dict) and type(holder.get(name)) in (int, str):
                return f"body {pointer(*keys, name)}"
    return ""
