"""Decides what to send next: first make everything succeed, then sweep, then sample."""

import statistics
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from time import monotonic

import structlog

from vinv.exercise.bank.written import WrittenCase
from vinv.exercise.explore.aftermath import Aftermath
from vinv.exercise.explore.comparing import Comparer
from vinv.exercise.explore.nouns import IDS, deletes, split_name
from vinv.exercise.explore.scenarios import play_scenario
from vinv.exercise.explore.sequences import Sequencer
from vinv.exercise.explore.session import OutOfTime, Session
from vinv.exercise.explore.solving import Solver
from vinv.exercise.explore.strategies import Strategies
from vinv.exercise.explore.sweeping import Sweeper
from vinv.exercise.explore.unit import BROKE_THE_EXPLORER, TIERS, Seed, Task, Unit, reported
from vinv.exercise.inputs.draft import Tree
from vinv.messages.exploration import Evidence
from vinv.stats.bandit import Bandit

DEFECT_REWARD, COVERAGE_REWARD = 1.0, 0.25
_SLICE_S = 0.02
_REVIEW_S = 0.02  # per unit, between looks at whether new resources would help any
_HEAD_START_S = 0.1
_QUICK_S = 0.005
_TURN_S = 0.001  # charged for a turn that sends nothing
_LAST_CALL = 0.15  # with this share of the time left, operations never yet called go first
_FIRST_ATTEMPTS, _FIRST_ATTEMPTS_S = 12, 0.25  # what solving gets before other units' turn
_SAMPLING_SHARE = 0.2  # of the turns, once only later tiers are left
_LIBRARY_SHARE = 0.1  # of the turns, until the project's own handlers have had their first sweep
_MAX_SOLVINGS = 8
_LEAST_PATIENCE, _PATIENCE_PER_UNIT = 400, 100  # requests that bring nothing, before stopping
_UNITS_PER_DRAW = 15
_OWN_BUGS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

log = structlog.get_logger()


@contextmanager
def _given_up_on_error(unit: Unit) -> Iterator[None]:
    """A bug that one odd route brings out would come back after every restart of the pass."""
    try:
        yield
    except _OWN_BUGS:
        log.exception("exploring failed", unit=unit.id)
        unit.skipped = BROKE_THE_EXPLORER


def _solving_order(unit: Unit) -> tuple[object, ...]:
    """Reads of what is already there, then creators before what needs them, deletions last."""
    operation = unit.operation
    references = sum(
        split_name(name)[1] in IDS or member.kind == "array"
        for name, member in operation.body.properties.items()
    )
    rank = {"GET": 0, "POST": 1, "PUT": 2}.get(operation.method, 3)
    if operation.parameters and operation.path.rstrip("/").endswith("}") and operation.declared:
        rank = 0 if operation.method == "PUT" else rank + 1
    guessed_write = operation.method_guessed and operation.writes
    return deletes(operation), guessed_write, len(operation.parameters), rank, references


class Explorer:
    def __init__(
        self,
        session: Session,
        evidence: Iterable[Evidence],
        skip_reason: Callable[[str], str],
        finished: Collection[str],
    ) -> None:
        """The units in `finished` were swept before an interruption, and are not swept again."""
        self._session, self._skip_reason, self._finished = session, skip_reason, finished
        self._aftermath = Aftermath(session)
        self._sweeper = Sweeper(session, self._aftermath)
        self._comparer = Comparer(session)
        self._sequencer = Sequencer(session, self._aftermath)
        self._strategies = Strategies(session, self._aftermath, self._sequencer)
        self._bandit: Bandit[tuple[str, str]] = Bandit(session.rng)
        for arm in evidence:
            self._bandit.recall((arm.unit, arm.strategy), arm.wins, arm.losses)
        self._bindings: dict[str, Tree] = {}
        self._solvings: dict[Unit, list[set[Tree]]] = {}
        self._solvers: dict[Unit, Task] = {}
        self._started = self._reviewed_at = 0.0
        self._known_wants = 0
        self._costs: dict[tuple[str, str], float] = {}
        self._news, self._news_at = 0, 0
        self._turn: Callable[[Unit], None] = lambda unit: None
        self.unplayed: list[str] = []  # a note on each scenario that could not be run to its end

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(
            Evidence(unit, strategy, round(tally.wins, 3), round(tally.losses, 3))
            for (unit, strategy), tally in self._bandit.tallies.items()
            if unit in self._session.units
        )

    def finished(self) -> list[str]:
        """The units that a resumed pass has no reason to sweep again."""
        session = self._session
        unplanned = (*session.grown, *(seed.unit for seed in session.corpus.new_seeds))
        # A sighting lives in memory until it is confirmed, so it would have to be seen again.
        scenes = (sighting.scene for sighting in session.sightings.by_origin.values())
        owing = {unit.id for unit in unplanned} | {e.step.unit for scene in scenes for e in scene}
        done = {unit.id for unit in self._solvings if unit.calls and unit.tier is None}
        return sorted({*self._finished, *(done - owing)})

    def explore(self, turn: Callable[[Unit], None], scenarios: Iterable[WrittenCase]) -> None:
        """`turn` is told of each unit before work on it begins, and may move the deadline."""
        self._turn, self._started = turn, monotonic()
        for unit in self._session.units.values():
            unit.skipped = self._skip_reason(unit.id)
        try:
            for unit in sorted(self._session.units.values(), key=_solving_order):
                self._solve(unit)
            for written in scenarios:
                if obstacle := play_scenario(self._session, written):
                    self.unplayed.append(f'The case "{written.name}" stopped short: {obstacle}.')
            while self._advance():
                self._aftermath.recover()
                self._aftermath.audit()
            self._aftermath.audit(final=True)
        except OutOfTime:
            return

    def _advance(self) -> bool:
        self._take_news()
        waiting = [u for u in self._session.units.values() if u.active and u.tier is not None]
        if not waiting:
            return not self._is_stale() and self._sample()
        unit = min(self._foremost(waiting), key=lambda unit: unit.urgency)
        tier = unit.tier or 0
        if tier == 0 and unit.agenda[1] and self._session.rng.random() < 0.4:
            tier = 1  # new seeds keep the first tier full, and must not starve the sweep
        if tier == TIERS - 1 and self._is_stale(3):
            unit.agenda[tier].clear()
        elif tier < 2 or self._session.rng.random() > _SAMPLING_SHARE or not self._sample():
            self._work(unit, tier)
        return True

    def _foremost(self, waiting: list[Unit]) -> list[Unit]:
        """The project's own handlers have their first sweep before a library's get much time."""
        session = self._session
        if session.deadline - monotonic() < _LAST_CALL * (session.deadline - self._started):
            waiting = [unit for unit in reported(waiting) if not unit.calls] or waiting
        elif session.rng.random() > _LIBRARY_SHARE:
            waiting = [u for u in waiting if u.discount == 1 and u.tier in (0, 1)] or waiting
        return waiting

    def _is_stale(self, patience: int = 1) -> bool:
        units = sum(unit.active and unit.entered for unit in self._session.units.values())
        idle = self._session.bench.runner.requests - self._news_at
        return idle > patience * max(_LEAST_PATIENCE, _PATIENCE_PER_UNIT * units)

    def _work(self, unit: Unit, tier: int) -> None:
        self._turn(unit)
        tasks, started, cost_s = unit.agenda[tier], monotonic(), self._session.cost_s
        try:
            while tasks and unit.active and monotonic() - started < _SLICE_S:
                task = tasks.popleft()
                if _step(unit, task):
                    tasks.append(task)
        finally:
            unit.spent += self._session.cost_s - cost_s + _TURN_S

    def _take_news(self) -> None:
        session = self._session
        grown, session.grown = list(dict.fromkeys(session.grown)), []
        is_idle = not any(unit.tier is not None for unit in session.units.values() if unit.active)
        is_due = is_idle or monotonic() > self._reviewed_at + _REVIEW_S * len(session.units)
        if is_due and len(session.pool.samples) != self._known_wants:
            self._known_wants, self._reviewed_at = len(session.pool.samples), monotonic()
            grown = list(session.units.values())
        rotten, session.rotten = session.rotten, []
        is_mended = bool(rotten) and self._aftermath.undo_vandalism()
        for unit in rotten:
            unit.refusals = 0
            if not is_mended:
                self._solve(unit, anyway=True)
        for unit in sorted(grown, key=_solving_order):
            self._solve(unit)
        seeds, session.corpus.new_seeds = session.corpus.new_seeds, []
        for seed in sorted(seeds, key=lambda seed: (seed is not seed.unit.base, -seed.reach)):
            self._plan(seed)
        for unit in grown:
            if unit.base and unit.id not in self._finished:
                self._sweeper.plan(unit.base, 2 * unit.repeats_twin, again=False)
        if (news := session.corpus.discoveries + len(session.sightings.by_origin)) != self._news:
            self._news, self._news_at = news, session.bench.runner.requests

    def _solve(self, unit: Unit, *, anyway: bool = False) -> None:
        """Solve a unit that is new, or that now has resources which it lacked."""
        unit.skipped = unit.skipped or self._skip_reason(unit.id)
        earlier = self._solvings.setdefault(unit, [])
        if not unit.active or len(earlier) >= _MAX_SOLVINGS:
            return
        solver = Solver(self._session, unit, self._bindings)
        wants = solver.wants()
        if anyway or not earlier or (wants not in earlier and solver.could_improve(wants)):
            earlier.append(wants)
            if unit in self._solvers:
                self._solvers[unit].close()
            self._solvers[unit] = solver.solve()
            if not unit.calls and self._can_wait(unit, solver):
                unit.plan(2, self._solvers[unit])
            elif unit.discount > 1:
                # The project's own handlers get a head start. Among the rest, the order is kept.
                unit.spent = unit.spent or _HEAD_START_S + len(self._solvers) * 1e-6
                is_linked = not unit.base and unit.operation.path in self._session.learner.linked
                unit.plan(1 if unit.calls and not is_linked else 0, self._solvers[unit])
            else:
                self._begin(unit, self._solvers[unit])

    def _can_wait(self, unit: Unit, solver: Solver) -> bool:
        """Long shots, slow twins, and writes that may destroy what the others need."""
        operation = unit.operation
        page = self._session.units.get(f"GET {operation.path}")
        is_guess = operation.method_guessed and operation.writes  # no form was seen to post here
        is_long_shot = operation.method != "POST" or (page is not None and page.latency > _SLICE_S)
        is_slow = unit.twin is not None and unit.twin.latency > _FIRST_ATTEMPTS_S * 4
        return (is_guess and is_long_shot) or is_slow or solver.is_risky()

    def _begin(self, unit: Unit, solving: Task) -> None:
        self._turn(unit)
        started, cost_s = monotonic(), self._session.cost_s
        for _ in range(_FIRST_ATTEMPTS):
            going = _step(unit, solving)
            if not going or monotonic() - started > _FIRST_ATTEMPTS_S:
                break
        unit.spent += (self._session.cost_s - cost_s) / 4  # every unit has to pay this once
        if going:
            unit.plan(1 if unit.entered else 2, solving)
        self._session.binder.usual_s = self._usual_latency()

    def _usual_latency(self) -> float:
        latencies = [unit.latencies[-1] for unit in self._solvings if unit.latencies]
        return max(_QUICK_S, statistics.median(latencies or [0.0]))

    def _plan(self, seed: Seed) -> None:
        unit = seed.unit
        if unit.id in self._finished:
            return
        # What was never entered most likely needs a login, which no input will bring.
        delay = 2 if unit.repeats_twin or not unit.entered else 0 if unit.base else 1
        if seed.comparisons and (seed.first_anywhere or not seed.draft.is_hostile):
            self._plan_comparing(seed, delay)
        if seed in unit.seeds or seed.first_anywhere:
            self._sweeper.plan(seed, delay, again=True)
        self._sequencer.plan(seed, 0)

    def _plan_comparing(self, seed: Seed, delay: int) -> None:
        unit, comparer, is_plain = seed.unit, self._comparer, not seed.draft.is_hostile
        has_trial_key = any(not unit.operation.knows(c.address) for c in seed.draft.causes)
        is_promising = seed.first_anywhere or (has_trial_key and seed.is_new_path and seed.accepted)
        tier = delay // 2 * 2 + (0 if is_plain and is_promising else 1)
        if seed is unit.base:
            # What other seeds tried may have been wasted on a resource in the wrong state.
            unit.plan(delay, comparer.substitute(seed, again=bool(seed.setup)))
        else:  # depth first, since one guard often stands right behind another
            unit.plan(tier, comparer.substitute(seed), at_once=is_promising)
        if is_plain:
            unit.plan(tier + 1, comparer.infer_arithmetic(seed, lengths=False))
            unit.plan(tier + 2, comparer.infer_arithmetic(seed, lengths=True))
        if is_plain and seed.first_anywhere:
            unit.plan(tier + 2, comparer.substitute(seed, again=True))

    def _sample(self) -> bool:
        """One round of Thompson sampling. False if there is no arm to pull."""
        session = self._session
        units = [unit for unit in session.units.values() if not unit.destructive]
        session.rng.shuffle(units)
        units = list(islice(filter(self._strategies.available, units), _UNITS_PER_DRAW))
        arms = [(unit.id, name) for unit in units for name in self._strategies.available(unit)]
        if not arms:
            return False
        arm = self._bandit.choose(arms, lambda arm: self._costs.get(arm, 0.0) + _SLICE_S)
        unit = session.units[arm[0]]
        self._turn(unit)
        defects, coverage = len(session.sightings.by_origin), session.corpus.discoveries
        started, requests = monotonic(), session.bench.runner.requests
        for _ in range(8):
            with _given_up_on_error(unit):
                self._strategies.play(unit, arm[1])
            if monotonic() - started > _SLICE_S or not unit.active:
                break
        self._costs[arm] = monotonic() - started
        self._news_at -= session.bench.runner.requests == requests  # or it might never grow stale
        if len(session.sightings.by_origin) > defects:
            self._bandit.reward(arm, DEFECT_REWARD)
        else:
            self._bandit.reward(arm, COVERAGE_REWARD * (session.corpus.discoveries > coverage))
        return True


def _step(unit: Unit, task: Task) -> bool:
    """False once the task is over."""
    with _given_up_on_error(unit):
        return next(task, False) is None
    return False
