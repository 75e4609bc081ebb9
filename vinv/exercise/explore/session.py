"""Sends drafts, and turns each answer into coverage, resources, shapes and sightings."""

import math
import random
from time import monotonic

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.html import path_of
from vinv.exercise.explore.binding import Binder
from vinv.exercise.explore.corpus import Corpus
from vinv.exercise.explore.journal import Entry, Thing
from vinv.exercise.explore.learning import Learner
from vinv.exercise.explore.nouns import deletes, may_create
from vinv.exercise.explore.pool import Pool
from vinv.exercise.explore.reading import Reader
from vinv.exercise.explore.samples import Samples
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.sightings import Sightings
from vinv.exercise.explore.unit import Move, Seed, Unit
from vinv.exercise.inputs.draft import (
    Draft,
    Fresh,
    Tree,
    as_number,
    inputs_of,
    lookup,
    name_of,
    parts_of,
)
from vinv.exercise.judge.bench import Bench
from vinv.exercise.judge.rules import explain_refusal, is_entered
from vinv.exercise.wire import Reply
from vinv.messages.case import Step

_OVERHEAD_S = 0.02
_STALL_S = 1.5
_ROTTEN_AFTER = 3  # refusals running
_READ_CLOSELY = 2  # an operation's first answers are read for links even if they reach nothing new
_LONGEST_PAUSE_S, _LARGEST_SIZE = 0.1, 1000  # asked of a field, once it is known to be one
# Values are already resolved, but an earlier reply makes the runner keep a stranger's cookies.
_SAME_VISIT = (Reply("answered"),)


class OutOfTime(Exception):
    """The time for exploring is over."""


def _speaks_for(operation: Operation, reply: Reply) -> bool:
    """A library's handler that answers 404 may have run, and asked for what it lacks."""
    was_chosen = reply.feedback is not None and reply.feedback.handler == operation.handler_name
    return is_entered(operation, reply) or (was_chosen and reply.status == 404)


class Session:
    def __init__(
        self, bench: Bench, catalog: Catalog, sightings: Sightings, rng: random.Random
    ) -> None:
        self.bench, self.catalog, self.sightings, self.rng = bench, catalog, sightings, rng
        self.pool = Pool(rng)
        self.learner = Learner(catalog)
        self.binder = Binder(self.pool, self.send)
        self.corpus = Corpus()
        self.samples = Samples(bench.runner.redact, contents=bench.runner.resettable)
        self.deadline = 0.0
        self.epoch = 0  # goes up with every reset
        self.grown: list[Unit] = []  # new, or with new inputs; drained by the explorer
        self.ailing: list[Seed] = []  # they used to succeed, and have begun to fail
        self.rotten: list[Unit] = []  # their plain request has begun to be refused
        self.proven: dict[str, Tree] = {}  # by field name, what some operation's body accepted
        self.vandal: Unit | None = None  # the latest to delete what this pass did not make
        self.cost_s = 0.0  # of the requests so far, without delays that were not their doing
        self._last_writer: Unit | None = None
        self.units: dict[str, Unit] = {}
        self._reader = Reader(bench.access, catalog, self.learner, self.pool)
        self._journal: list[Entry] = []
        self._serial = rng.randrange(26**2, 26**3 // 2)
        self._by_handler: dict[tuple[str, str], Unit] = {}
        units = [self.unit_of(operation) for operation in catalog.operations.values()]
        borrowed = [unit for unit in units if unit.operation.handler is None]
        # However many routes libraries add, the project's own get at least half of the time.
        for unit in borrowed if (own := len(units) - len(borrowed)) else ():
            unit.discount = max(4.0, len(borrowed) / own)

    def unit_of(self, operation: Operation) -> Unit:
        if operation.unit not in self.units:
            unit = self.units[operation.unit] = Unit(operation)
            twin = self._by_handler.setdefault((operation.path, operation.handler_name), unit)
            if twin is not unit and operation.handler_name:
                unit.twin, unit.ceilings, unit.toxic = twin, twin.ceilings, twin.toxic
        return self.units[operation.unit]

    def next_serial(self) -> int:
        self._serial += 1
        return self._serial

    def reset(self) -> None:
        self.bench.reset()
        self.cost_s += self.bench.restart_s
        self.vandal = self._last_writer = None
        self._journal = []  # sightings hold on to the old one
        self.epoch += 1
        self.pool.forget()
        self._reader.tokens.forget()
        self.ailing.clear()

    def gather(self, unit: Unit, draft: Draft, scene: Scene) -> None:
        """Bring the resources that a draft needs into a scene, without sending it."""
        scene.enter(self.epoch)
        self.binder.bind(unit, draft, scene, self.next_serial())

    def send(self, unit: Unit, draft: Draft, scene: Scene, serial: int | None = None) -> Sent:
        """Give the same `serial` twice to send the same unique values twice."""
        if monotonic() > self.deadline:
            raise OutOfTime
        sent = self._send_once(unit, draft, scene, serial)
        if self.bench.died is not None:
            # Someone else may have killed the app. Then this request still deserves its turn.
            self.reset()
            sent = self._send_once(unit, draft, scene, serial)
            if self.bench.died is not None:
                unit.strike("it kept ending the app's process", draft)
                self.reset()
        return sent

    def _send_once(self, unit: Unit, draft: Draft, scene: Scene, serial: int | None) -> Sent:
        scene.enter(self.epoch)
        operation = unit.operation
        parts, refs = self.binder.bind(unit, draft, scene, serial or self.next_serial())
        inputs = inputs_of(parts, draft.encoding)
        step = Step(operation.method, operation.path, inputs, draft.identity)
        refs = self._reader.tokens.traced(inputs.path, refs)
        needs = (scene.after,) if scene.after else ()
        entry = Entry(len(self._journal), step, refs, draft.causes, needs)
        self._journal.append(entry)
        scene.entries.append(entry)
        earlier = _SAME_VISIT if len(scene.entries) > 1 else ()
        started = monotonic()
        sent = Sent(entry, self.bench.step(step, earlier, unit.timeout))
        self._charge(unit, draft, sent.reply, monotonic() - started)
        self._tally(unit, draft, sent)
        sent.failed = self.sightings.consider(unit, sent.reply, scene, self._journal)
        cause = next((cause.label for cause in draft.causes if cause.is_hostile), "")
        self.samples.note(step, cause, sent.reply, sent.failed)
        entry.changed = operation.writes and (sent.accepted or sent.failed)
        self._learn(unit, draft, scene, sent)
        self._follow_effects(unit, draft, scene, sent)
        self._watch_base(unit, draft, scene, sent)
        self._recover(unit, draft, sent)
        return sent

    def _charge(self, unit: Unit, draft: Draft, reply: Reply, elapsed: float) -> None:
        """Time lost to logging in again belongs to the write that made it necessary."""
        own = min(elapsed, reply.seconds + _OVERHEAD_S)
        if unit.latencies and not (draft.is_hostile or unit.operation.writes):
            own = min(own, _OVERHEAD_S + 3 * min(unit.latencies))
        # Halfway between equal time and equal requests, or a slow route would get next to none.
        is_usual = reply.outcome == "answered" and not reply.truncated and own < _STALL_S
        self.cost_s += min(own, math.sqrt(own * self.binder.usual_s)) if is_usual else own
        if self._last_writer and elapsed - own > 10 * _OVERHEAD_S:
            self._last_writer.spent += elapsed - own
        if unit.operation.writes and reply.normal:
            self._last_writer = unit

    def _tally(self, unit: Unit, draft: Draft, sent: Sent) -> None:
        reply, operation = sent.reply, unit.operation
        unit.calls += reply.outcome not in ("not-sent", "unreachable")
        entered = is_entered(operation, reply)
        unit.entered |= entered
        sent.accepted = entered and reply.normal and not (unit.redirects and reply.status == 200)
        if sent.accepted and operation.writes and unit.base is None:
            sent.accepted = not self._reader.shows_form_again(operation, sent)
            # A calculator's page shows its form again too, but with no errors.
            unit.succeeded |= not (sent.page and sent.page.errors) and not draft.is_hostile
            unit.redirects = sent.accepted and reply.status in (302, 303)
        if sent.accepted:
            unit.note_success(draft.identity, reply)
        if reply.outcome == "answered" and not draft.is_hostile:
            unit.latencies.append(reply.seconds)
        is_telling = not draft.causes and (entered or not unit.entered)
        # A plain request that broke the handler says more than a later one that was turned away.
        is_telling &= reply.status >= 500 or not unit.broke
        # So does one about a resource that exists, than a guess at an id.
        is_telling &= reply.status != 404 or not unit.met_resource
        unit.met_resource |= is_telling and entered and bool(sent.targets) and reply.status != 404
        # And one that got past a check of the resource's state, than one that it stopped.
        reach = len(reply.feedback.arms) if reply.feedback else 0
        is_telling &= reply.status != 409 or reach >= unit.refusal_reach
        if not unit.succeeded and (is_telling or not unit.refusal):
            unit.refusal_reach = reach if reply.status in (400, 422) else 0
            unit.refusal = explain_refusal(operation, sent.entry.step, reply)
            unit.broke = reply.status >= 500

    def _learn(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        reply, operation = sent.reply, unit.operation
        on_trial = {name_of(c.address) for c in draft.causes if not operation.knows(c.address)}
        if reply.feedback and reply.feedback.asked and _speaks_for(operation, reply):
            self.learner.read_feedback(operation, reply.feedback, on_trial)
        if reply.feedback and reply.feedback.columns and not draft.is_hostile:
            self.learner.read_columns(operation, draft, reply.feedback.columns)
        keep = operation in self.learner.grown or (scene.closely and not scene.after)
        self.corpus.consider(unit, draft, scene, sent, keep=keep)
        if sent.accepted and not sent.failed:
            self.corpus.offer_to_bank(scene, sent)
        # A page repeats its query in its links, so only a plain one is worth reading.
        is_news = scene.closely or sent.seed or unit.calls <= _READ_CLOSELY
        if sent.accepted and operation.writes:
            self._harvest_write(unit, draft, scene, sent)
        elif sent.accepted and is_news and not (on_trial or draft.is_hostile):
            sent.made = self._reader.harvest(operation, sent, scene.after).things
            self._stock(sent.made, scene.after)
        self.adopt_grown()

    def adopt_grown(self) -> None:
        """Make units of what the learner has added, and mark those that it has enlarged."""
        for grown in self.learner.grown:
            if self.catalog.operations.get(grown.unit) is grown:
                self.unit_of(grown).learned += 1
                self.grown.append(self.units[grown.unit])
        self.learner.grown.clear()

    def _stock(self, things: list[Thing], maker: Entry | None) -> None:
        for thing in things:
            self.pool.add(thing, usable=maker is None or not maker.is_hostile)

    def _harvest_write(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        operation = unit.operation
        names_it = any(isinstance(draft.get(("path", p)), Fresh) for p in operation.parameters[-1:])
        if operation.method != "POST" and not (operation.method == "PUT" and names_it):
            return
        harvest = self._reader.harvest(operation, sent, sent.entry)
        shown = [] if harvest.things else self._look_after(operation, scene, sent)
        harvest.read_request(operation)
        self._stock(harvest.things, sent.entry)
        sent.made = shown + harvest.things
        sent.entry.made_something = bool(sent.made)
        for thing in reversed(sent.made):
            scene.focus[thing.noun] = thing
        if unit.base and unit.base.draft is draft:
            self.binder.note_maker(unit.base, sent.made)

    def _look_after(self, operation: Operation, scene: Scene, sent: Sent) -> list[Thing]:
        """A write that names no id shows what it made where it redirects, or in its listing."""
        target = path_of(self._reader.redirect(sent))
        matched = self.catalog.match("GET", target) if target else None
        reader = self.units.get(matched[0].unit if matched else f"GET {operation.path}")
        if not (reader and reader.active and reader.base and may_create(operation)):
            return []
        draft = reader.base.draft.sent_by(sent.entry.step.identity)
        return self.send(reader, draft, scene.aside(after=sent.entry)).made

    def _follow_effects(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        targets = sent.targets
        if sent.accepted:
            for thing in targets:
                thing.proven = True
        if not sent.entry.changed:
            return
        scene.moves.append(Move(unit, draft))
        if targets and (draft.is_hostile or not sent.made):
            self.pool.withdraw(targets[-1])
        if sent.accepted and deletes(unit.operation):
            for thing in targets[-1:] if unit.operation.names_one else ():
                thing.alive = False
            if not (targets and targets[-1].made_by):
                self.vandal = unit

    def _watch_base(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent) -> None:
        base = unit.base
        if base is None or draft.identity != base.draft.identity:
            return
        is_base = draft is base.draft
        if is_base and sent.failed:
            self.ailing.append(base)
        elif sent.seed is base and isinstance(body := draft.get(("body",)), dict):
            self.proven |= {k: v for k, v in body.items() if not isinstance(v, Fresh)}
        # Other fields seldom decide whether a resource exists, or who may see it.
        is_lost = sent.reply.denied or sent.reply.status == 404
        is_lost &= bool(sent.targets) and draft.parts["path"] is base.draft.parts["path"]
        if sent.accepted:
            unit.refusals = 0
        elif (is_base or is_lost) and len(scene.moves) == len(base.setup) and not sent.failed:
            unit.refusals += 1
            if (
                unit.refusals >= _ROTTEN_AFTER
                and (is_base or self.vandal)
                and unit not in self.rotten
            ):
                self.rotten.append(unit)

    def _recover(self, unit: Unit, draft: Draft, sent: Sent) -> None:
        reply, parts = sent.reply, parts_of(sent.entry.step.inputs)
        timed_out = reply.outcome == "timeout"
        if timed_out or reply.truncated or reply.seconds > 0.8 + 10 * unit.latency:
            asleep = reply.stack is not None and reply.stack.sleeping
            for cause in draft.causes:
                number = abs(as_number(lookup(parts, cause.address)) or 0)
                if number and (asleep or abs(reply.seconds - min(number, 99)) < 0.2):
                    unit.ceilings[cause.address] = _LONGEST_PAUSE_S
                elif number > _LARGEST_SIZE:
                    unit.ceilings[cause.address] = _LARGEST_SIZE
        if timed_out:
            unit.strike("it kept timing out", draft)
            self.reset()  # the request may still be spinning, or blocking the event loop
        elif self.bench.runner.lost:
            unit.strike("it kept destroying the account that it was called with", draft)
            self.reset()
