"""Sends drafts, and turns each answer into coverage, resources, shapes and sightings."""

import random
from collections.abc import Hashable
from dataclasses import dataclass, field
from time import monotonic
from urllib.parse import urlsplit

from vinv.exercise.bank.build import Collector
from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.html import Page, local_target, parse_page
from vinv.exercise.explore.harvest import Harvest
from vinv.exercise.explore.journal import Entry, Ref, Thing, case_of, closure
from vinv.exercise.explore.learning import Learner
from vinv.exercise.explore.nouns import key_of, noun_of
from vinv.exercise.explore.pool import Pool
from vinv.exercise.explore.sightings import Sightings
from vinv.exercise.explore.unit import MAX_SEEDS, Move, Seed, Unit, features_of
from vinv.exercise.inputs.draft import (
    Address,
    Draft,
    Fresh,
    Own,
    Tree,
    Want,
    as_number,
    inputs_of,
    lookup,
    parts_of,
    transform,
)
from vinv.exercise.judge.bench import Bench
from vinv.exercise.judge.rules import explain_refusal, is_entered
from vinv.exercise.wire import Reply
from vinv.messages.case import ANONYMOUS, FROM_IDENTITY, USER, Case, Step

_FIRST_TIMEOUT_S, _LEAST_TIMEOUT_S = 4.0, 1.0
_SLOW_MAKER_S = 0.04  # such as one that hashes a password; its things are shared, not made anew
_MAX_MAKING_DEPTH = 4
_MAX_KEPT_BYTES = 200_000
_READ_CLOSELY = 2  # an operation's first answers are read for links even if they reach nothing new
# Values are already resolved, but an earlier reply makes the runner keep a stranger's cookies.
_SAME_VISIT = (Reply("answered"),)


class OutOfTime(Exception):
    """The time for exploring is over."""


@dataclass
class Scene:
    """Requests about the same resources. A `private` scene makes its own."""

    private: bool = False
    focus: dict[str, Thing] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)  # the writes that were accepted
    entries: list[Entry] = field(default_factory=list)
    epoch: int | None = None
    making: tuple[str, ...] = ()
    disposable: bool = False  # what it is about will be deleted, so it is never a shared one
    closely: bool = False  # read its answers for forms and links, new or not


@dataclass
class Sent:
    entry: Entry
    reply: Reply
    accepted: bool = False
    failed: bool = False  # it showed a defect, new or not
    seed: Seed | None = None  # if it reached something new
    page: Page | None = None
    made: list[Thing] = field(default_factory=list)


class Session:
    def __init__(
        self, bench: Bench, catalog: Catalog, sightings: Sightings, rng: random.Random
    ) -> None:
        self.bench, self.catalog, self.sightings, self.rng = bench, catalog, sightings, rng
        self.units: dict[str, Unit] = {}
        self._by_handler: dict[tuple[str, str], Unit] = {}
        for operation in catalog.operations.values():
            self.unit_of(operation)
        self.pool = Pool(rng)
        self.learner = Learner(catalog)
        self.makers: dict[Want, Seed] = {}
        self.journal: list[Entry] = []
        self.epoch = 0
        self.deadline = 0.0
        self.new_seeds: list[Seed] = []  # these three are drained by the explorer
        self.grown: list[Unit] = []
        self.ailing: list[Seed] = []  # they used to succeed, and have begun to fail
        self.wanted_nouns: set[str] = set()
        self.collector = Collector()
        self.trial_keys: set[str] = set()
        self.discoveries = 0
        self._features: set[Hashable] = set()
        self._serial = rng.randrange(26**2, 26**3 // 2)

    def unit_of(self, operation: Operation) -> Unit:
        if operation.unit in self.units:
            return self.units[operation.unit]
        unit = self.units[operation.unit] = Unit(operation)
        twin = self._by_handler.setdefault((operation.path, operation.handler_name), unit)
        if twin is not unit and operation.handler_name:
            unit.twin, unit.ceilings, unit.toxic = twin, twin.ceilings, twin.toxic
        return unit

    def is_made(self, leaf: Tree) -> bool:
        """Whether a leaf stands for a resource that this pass knows how to make."""
        return isinstance(leaf, Want) and Want(leaf.noun, leaf.attribute) in self.makers

    def next_serial(self) -> int:
        self._serial += 1
        return self._serial

    def reset(self) -> None:
        self.bench.reset()
        self.forget()

    def forget(self) -> None:
        """Begin again after the world was reset."""
        self.journal = []  # sightings hold on to the old one
        self.epoch += 1
        self.pool.forget()
        self.ailing.clear()

    def send(self, unit: Unit, draft: Draft, scene: Scene, serial: int | None = None) -> Sent:
        """Give the same `serial` twice to send the same unique values twice."""
        if monotonic() > self.deadline:
            raise OutOfTime
        sent = self._send_once(unit, draft, scene, serial)
        if sent.reply.outcome in ("unreachable", "dropped") and scene.epoch != self.epoch:
            # The app died, perhaps at someone else's hand. Then this request deserves its turn.
            epoch = self.epoch
            sent = self._send_once(unit, draft, scene, serial)
            if self.epoch != epoch:
                unit.toxic |= {(cause.address, cause.label) for cause in draft.causes}
                unit.strike("it kept ending the app's process")
        return sent

    def gather(self, unit: Unit, draft: Draft, scene: Scene) -> None:
        """Bring the resources that a draft needs into a scene, without sending it."""
        self._enter(scene)
        self._bind(unit, draft, scene, self.next_serial())

    def _enter(self, scene: Scene) -> None:
        if scene.epoch != self.epoch:
            scene.focus.clear()
            scene.entries.clear()
            scene.moves.clear()
            scene.epoch = self.epoch

    def _send_once(self, unit: Unit, draft: Draft, scene: Scene, serial: int | None) -> Sent:
        self._enter(scene)
        operation = unit.operation
        parts, refs = self._bind(unit, draft, scene, serial or self.next_serial())
        inputs = inputs_of(parts, draft.encoding)
        step = Step(operation.method, operation.path, inputs, draft.identity)
        entry = Entry(len(self.journal), step, refs, draft.causes)
        self.journal.append(entry)
        scene.entries.append(entry)
        earlier = _SAME_VISIT if len(scene.entries) > 1 else ()
        sent = Sent(entry, self.bench.step(step, earlier, self._timeout(unit)))
        self._tally(unit, draft, sent)
        sent.failed = self.sightings.consider(unit, sent.reply, scene.entries, self.journal)
        entry.changed = operation.writes and (sent.accepted or sent.failed)
        self._learn(unit, draft, scene, sent)
        self._follow_effects(unit, draft, scene, sent)
        self._recover(unit, draft, sent)
        return sent

    @staticmethod
    def _timeout(unit: Unit) -> float:
        if len(unit.latencies) < 2:
            return _FIRST_TIMEOUT_S
        return min(_FIRST_TIMEOUT_S, _LEAST_TIMEOUT_S + 10 * max(unit.latencies))

    def _bind(
        self, unit: Unit, draft: Draft, scene: Scene, serial: int
    ) -> tuple[dict[str, Tree], list[tuple[Address, Ref]]]:
        refs: list[tuple[Address, Ref]] = []
        named: set[Want] = set()
        # The innermost resource of a path settles the outer ones.
        for name in reversed(unit.operation.parameters):
            if isinstance(want := draft.get(("path", name)), Want):
                self._thing(want, want.noun, draft.identity, scene)

        def resolve(address: Address, leaf: Tree) -> Tree:
            if isinstance(leaf, Fresh):
                return leaf.render(serial)
            if isinstance(leaf, Own):
                who = USER if draft.identity == ANONYMOUS else draft.identity
                return {FROM_IDENTITY: f"{who} {leaf.attribute}"}
            if not isinstance(leaf, Want):
                return leaf
            want = Want(leaf.noun, leaf.attribute)
            slot = f"other {want.noun}" if want in named and not leaf.same else want.noun
            named.add(want)
            if (thing := self._thing(want, slot, draft.identity, scene)) is None:
                return self.pool.samples.get(want, 1)
            refs.append((address, thing.refs[want.attribute]))
            return refs[-1][1].value

        return transform(draft.parts, resolve), refs

    def _thing(self, want: Want, slot: str, identity: str, scene: Scene) -> Thing | None:
        thing = scene.focus.get(slot)
        if thing and want.attribute in thing.refs:
            return thing
        maker = self.makers.get(want)
        self.wanted_nouns.add(want.noun)
        is_cheap = maker is not None and maker.unit.latency < _SLOW_MAKER_S
        anew = scene.disposable or (scene.private and is_cheap)
        thing = None if anew else self.pool.made(want, identity, scene.focus)
        thing = thing or (maker and self._make(want, maker, identity, scene))
        thing = thing or self.pool.found(want, scene.focus, first=self.rng.random() < 0.7)
        if thing:
            scene.focus[slot] = thing
            for noun, parent in thing.scope.items():
                scene.focus.setdefault(noun, parent)
        return thing

    def _make(self, want: Want, maker: Seed, identity: str, scene: Scene) -> Thing | None:
        too_deep = want.noun in scene.making or len(scene.making) >= _MAX_MAKING_DEPTH
        if too_deep or not maker.unit.active:
            return None
        held = scene.focus.get(want.noun)
        aside = Scene(
            scene.private, scene.focus, [], scene.entries, scene.epoch, (*scene.making, want.noun)
        )
        for move in maker.setup:
            self.send(move.unit, move.draft, aside)
        # What only an admin may make is made by the admin; what is anyone's, by whoever needs it.
        is_common = identity != ANONYMOUS and maker.draft.identity == USER
        draft = maker.draft.sent_by(identity) if is_common else maker.draft
        made = self.send(maker.unit, draft, aside).made
        if held:
            scene.focus[want.noun] = held
        return next((t for t in made if t.noun == want.noun and want.attribute in t.refs), None)

    def _tally(self, unit: Unit, draft: Draft, sent: Sent) -> None:
        reply, operation = sent.reply, unit.operation
        if reply.outcome not in ("not-sent", "unreachable"):
            unit.calls += 1
            unit.statuses[reply.status] += 1
        entered = is_entered(operation, reply)
        unit.entered |= entered
        sent.accepted = entered and reply.normal and not (unit.redirects and reply.status == 200)
        if sent.accepted and operation.writes and unit.base is None:
            sent.page = self._page(sent)
            sent.accepted = not (sent.page and self._shows_again(operation, sent.page))
            unit.succeeded |= not (sent.page and sent.page.errors)
            unit.redirects = sent.accepted and reply.status in (302, 303)
        if sent.accepted:
            unit.succeeded = True
            unit.admitted.add(draft.identity)
            answer = hash(reply.body)
            unit.unchanged = unit.unchanged + 1 if answer == unit.last_answer else 0
            unit.last_answer = answer
            unit.serves_pages |= "html" in reply.media_type
        if reply.outcome == "answered" and not draft.is_hostile:
            unit.latencies.append(reply.seconds)
        if not unit.succeeded and (not draft.is_hostile or not unit.refusal):
            unit.refusal = explain_refusal(operation, sent.entry.step, reply)

    def _page(self, sent: Sent) -> Page | None:
        if "html" not in sent.reply.media_type or sent.reply.status != 200:
            return None
        return parse_page(sent.reply.text, self._url(sent.entry.step), self.bench.access.host)

    def _url(self, step: Step) -> str:
        url = step.path
        for name, value in step.inputs.path.items():
            url = url.replace(f"{{{name}}}", str(value) if isinstance(value, str | int) else "1")
        return self.bench.access.base_path + url

    def _within(self, link: str) -> str:
        return link.removeprefix(self.bench.access.base_path) or "/"

    def _shows_again(self, operation: Operation, page: Page) -> bool:
        """A form that comes back in answer to itself was refused."""
        return any(
            form.method == "POST"
            and operation.match(urlsplit(self._within(form.action)).path) is not None
            and any(control.type not in ("hidden", "submit") for control in form.controls)
            for form in page.forms
        )

    def _learn(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        reply = sent.reply
        if reply.feedback and reply.feedback.asked and is_entered(unit.operation, reply):
            self.learner.read_feedback(unit.operation, reply.feedback, self.trial_keys)
        features = features_of(reply) | {(unit.id, reply.status, sent.accepted)}
        becomes_base = sent.accepted and unit.base is None and not draft.is_hostile
        # A field's first value shows which comparisons it feeds, even on a path taken before.
        filled = {cause.address for cause in draft.causes if not draft.is_hostile}
        is_news = not (features <= unit.features and filled <= unit.filled)
        if becomes_base or is_news or scene.closely or unit.operation in self.learner.grown:
            unit.filled |= filled
            self._keep_seed(unit, draft, scene, sent, features)
        closely = scene.closely or sent.seed or unit.calls <= _READ_CLOSELY
        if sent.accepted and (unit.operation.writes or closely):
            self._harvest(unit, draft, scene, sent)
        if sent.accepted and not sent.failed:
            self._offer(scene, sent)
        self._take_grown()

    def _offer(self, scene: Scene, sent: Sent) -> None:
        """Show the bank what reached something new, with the writes that led to it."""
        entry = sent.entry
        if (sent.seed or entry.changed) and len(sent.reply.body) <= _MAX_KEPT_BYTES:
            entry.reply = sent.reply
        entries = closure([entry, *(e for e in scene.entries if e.changed)]) if sent.seed else []
        replies = [earlier.reply for earlier in entries if earlier.reply]
        if entries and len(replies) == len(entries):
            self.collector.offer(case_of(entries), replies)
        else:
            self.collector.sample(Case((entry.step,)), [sent.reply])

    def _keep_seed(
        self, unit: Unit, draft: Draft, scene: Scene, sent: Sent, features: set[Hashable]
    ) -> None:
        first_anywhere = not features <= self._features
        self._features |= features
        unit.features |= features
        if sent.reply.outcome != "answered":
            return
        feedback = sent.reply.feedback
        sent.seed = seed = Seed(
            unit,
            draft,
            tuple(scene.moves),
            sent.accepted,
            parts_of(sent.entry.step.inputs),
            feedback.comparisons if feedback else (),
            len(features),
            first_anywhere,
        )
        self.discoveries += first_anywhere
        if sent.accepted and unit.base is None and not draft.is_hostile:
            unit.base = seed
        elif len(unit.seeds) >= MAX_SEEDS and not first_anywhere:
            return
        if not sent.failed:
            unit.seeds.append(seed)
        self.new_seeds.append(seed)

    def _take_grown(self) -> None:
        for operation in self.learner.grown:
            if self.catalog.operations.get(operation.unit) is operation:
                unit = self.unit_of(operation)
                unit.learned += 1
                self.grown.append(unit)
        self.learner.grown.clear()

    def _harvest(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        operation, entry = unit.operation, sent.entry
        creates = operation.method == "POST" or (
            operation.method == "PUT"
            and any(isinstance(draft.get(("path", p)), Fresh) for p in operation.parameters[-1:])
        )
        if operation.writes and not creates:
            return
        harvest = self._read(operation, sent, entry if creates else None)
        if creates:
            if not harvest.things and (draft.is_hostile or sent.reply.location):
                sent.made += self._look_after(unit, draft, scene, sent)
            harvest.read_request(operation)
        for thing in harvest.things:
            self.pool.add(thing, usable=not draft.is_hostile)
        if creates:
            sent.made += harvest.things
            self._note_made(unit, draft, scene, sent)

    def _read(self, operation: Operation, sent: Sent, maker: Entry | None) -> Harvest:
        entry, reply = sent.entry, sent.reply
        scope = {ref.thing.noun: ref.thing for address, ref in entry.refs if address[0] == "path"}
        harvest = Harvest(self.pool, entry, scope, maker)
        harvest.read_body(operation, reply)
        url, host = self._url(entry.step), self.bench.access.host
        if target := reply.location and local_target(url, reply.location, host):
            if not entry.causes:
                self.learner.read_link(self._within(target))
            harvest.read_location(self.catalog, self._within(target))
        if page := sent.page or (None if operation.writes else self._page(sent)):
            sent.page = page
            matches = [self.learner.read_link(self._within(link)) for link in page.links[:400]]
            for form in page.forms:
                form.action = self._within(form.action)
                matches.append(self.learner.read_form(form))
            for matched in filter(None, matches):
                harvest.read_link(*matched)
        return harvest

    def _look_after(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> list[Thing]:
        """A write that only redirects shows what it made on the page that it leads to."""
        url, host = self._url(sent.entry.step), self.bench.access.host
        target = sent.reply.location and local_target(url, sent.reply.location, host)
        matched = target and self.catalog.match("GET", urlsplit(self._within(target)).path)
        reader = self.units.get(matched[0].unit) if matched else None
        if not reader or not reader.active or not reader.base or not _may_create(unit.operation):
            return []
        parts, refs = self._bind(reader, reader.base.draft, scene, self.next_serial())
        step = Step("GET", reader.operation.path, inputs_of(parts, "none"), draft.identity)
        entry = Entry(len(self.journal), step, refs, needs=(sent.entry,))
        self.journal.append(entry)
        entry.reply = reply = self.bench.step(step, timeout=self._timeout(reader))
        reader.calls += 1
        self.sightings.consider(reader, reply, [*scene.entries, entry], self.journal)
        if not reply.normal:
            return []
        things = self._read(reader.operation, Sent(entry, reply), sent.entry).things
        for thing in things:
            self.pool.add(thing, usable=not draft.is_hostile)
        return things

    def _note_made(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        for thing in reversed(sent.made):
            scene.focus[thing.noun] = thing
        if unit.base and unit.base.draft is draft:
            for thing in sent.made:
                for attribute in thing.refs:
                    known = self.makers.get(want := Want(thing.noun, attribute))
                    is_about = thing.noun == noun_of(unit.operation.path)
                    if (
                        known is None
                        or known.unit is unit
                        or (is_about and thing.noun != noun_of(known.unit.operation.path))
                    ):
                        self.makers[want] = unit.base

    def _follow_effects(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        if not sent.entry.changed:
            return
        scene.moves.append(Move(unit, draft))
        targets = [ref.thing for address, ref in sent.entry.refs if address[0] == "path"]
        if draft.is_hostile or not sent.made:
            for thing in targets[-1:]:
                self.pool.withdraw(thing)
        if sent.accepted and targets and deletes(unit.operation):
            targets[-1].alive = False

    def _recover(self, unit: Unit, draft: Draft, sent: Sent) -> None:
        reply, parts = sent.reply, parts_of(sent.entry.step.inputs)
        if sent.failed and unit.base and unit.base.draft is draft:
            self.ailing.append(unit.base)
        if reply.outcome == "timeout" or reply.truncated or reply.seconds > 0.5 + 10 * unit.latency:
            for cause in draft.causes:
                if number := as_number(lookup(parts, cause.address)):
                    asleep = reply.outcome != "timeout" or (reply.stack and reply.stack.sleeping)
                    ceiling = min(abs(number) / 10, 0.1 if asleep else 1000)
                    unit.ceilings[cause.address] = ceiling
        if reply.outcome == "timeout":
            unit.toxic |= {(cause.address, cause.label) for cause in draft.causes}
            unit.strike("it kept timing out")
            self.reset()  # the request may still be spinning, or blocking the event loop
        elif self.bench.died is not None:
            self.reset()
        elif self.bench.runner.lost:
            unit.strike("it kept destroying the account that it was called with")
            self.reset()


def deletes(operation: Operation) -> bool:
    last = operation.path.rstrip("/").rpartition("/")[2]
    return operation.method == "DELETE" or (operation.writes and last in ("delete", "remove"))


def _may_create(operation: Operation) -> bool:
    last = operation.path.rstrip("/").rpartition("/")[2]
    if operation.parameters and last == f"{{{operation.parameters[-1]}}}":
        return key_of(operation.path, operation.parameters[-1])[0] == ""
    return last not in ("delete", "remove", "update", "edit", "login", "logout")
