"""Explores one side of a service: every route until it succeeds, and hard where the change is."""

import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from time import monotonic

from vinv.exercise.bank.batch import sent_text
from vinv.exercise.bank.build import MAX_CASE_TEXT, MAX_STEP_S, MAX_STEPS
from vinv.exercise.bank.written import WrittenCase
from vinv.exercise.explore.corpus import Corpus
from vinv.exercise.explore.explorer import Explorer
from vinv.exercise.explore.journal import case_of
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.session import OutOfTime, Session
from vinv.exercise.explore.sightings import Sightings
from vinv.exercise.explore.unit import Unit, reported
from vinv.exercise.inputs.draft import COMPARED, RECORDED, Draft
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.exercise.scorecard import IGNORED
from vinv.exercise.survey import survey, without_ignored
from vinv.messages.base import Record
from vinv.messages.case import Case
from vinv.messages.service import AppExit, ServiceAccess
from vinv.messages.settings import IgnoreSettings
from vinv.services.world import World
from vinv.verify.aim import Aim, arms_of

MAX_SAMPLES = 40  # of one unit
# Requests without news that end the search, once only its later, or its last, stages are left.
_PATIENCE, _LAST_PATIENCE = 400, 100


class Sample(Record):
    """A request that reached something new, with those that it needs."""

    case: Case
    plain: bool  # nothing in it was chosen to provoke
    handled: bool = False  # the code compares for one of its values, and has a branch for it


class Learned(Record):
    """What exploring a base leaves for later."""

    samples: tuple[Sample, ...] = ()
    defects: tuple[tuple[str, str], ...] = ()  # a finding's id, and the unit that showed it
    unfinished: tuple[str, ...] = ()  # units that there was no time to call


class Fresh:
    """A world that nothing has been sent to, so that its first reset is free."""

    def __init__(self, world: World) -> None:
        self._world, self._untouched = world, True

    @property
    def access(self) -> ServiceAccess:
        return self._world.access

    def reset(self) -> None:
        if not self._untouched:
            self._world.reset()
        self._untouched = False

    def revive(self) -> AppExit | None:
        return self._world.revive()


class _Sampler(Corpus):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._redact = redact
        self.samples: dict[str, list[Sample]] = {}
        self._arms: dict[str, set[int]] = {}  # that each unit's ordinary requests have taken

    def consider(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent, *, keep: bool) -> None:
        super().consider(unit, draft, scene, sent, keep=keep)
        seed, reply = sent.seed, sent.reply
        if seed is None or sent.failed or reply.truncated or reply.seconds > MAX_STEP_S:
            return
        story = scene.story()
        case = case_of(story)
        text = sent_text([case])
        if len(story) > MAX_STEPS or len(text) > MAX_CASE_TEXT or self._redact(text) != text:
            return
        labels = {cause.label for entry in story for cause in entry.causes}
        is_benign = RECORDED not in labels and not any(entry.is_hostile for entry in story)
        compared = COMPARED in labels
        arms = set(reply.feedback.arms if reply.feedback else ())
        taken = self._arms.setdefault(unit.id, set())
        handled = is_benign and compared and sent.accepted and not arms <= taken
        if is_benign and sent.accepted:
            taken |= arms
        samples = self.samples.setdefault(unit.id, [])
        if len(samples) < MAX_SAMPLES or handled or seed is unit.base:
            samples.append(Sample(case, is_benign and not compared and sent.accepted, handled))


class _Focus:
    """The explorer sweeps no unit that is in this: those that have not come near the change."""

    def __init__(self, session: Session, aim: Aim, root: Path) -> None:
        self._session, self._near = session, arms_of(aim.near, root)
        self._edited = aim.edited
        self.everywhere = aim.everywhere

    def __contains__(self, unit: object) -> bool:
        return not (self.everywhere or self.is_near(self._session.units[str(unit)]))

    def __iter__(self) -> Iterator[str]:
        return (unit for unit in self._session.units if unit in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def is_near(self, unit: Unit) -> bool:
        return not self._near.keys().isdisjoint(unit.features)

    def has_missed(self) -> bool:
        """Whether some edited function, or with none everything near, has not been entered."""
        units = self._session.units.values()
        entered = {self._near[arm] for unit in units for arm in self._near.keys() & unit.features}
        return not entered or not entered >= self._edited & set(self._near.values())


class Prober:
    """Logs in to a world that has just started."""

    def __init__(self, runner: Runner, ignore: IgnoreSettings, seed: int) -> None:
        access = runner.courier.access
        self.runner, self._ignore, self._root = runner, ignore, Path(access.source_root or "")
        catalog, self.bench = survey(runner, access, ignore)
        self.routes = [unit for unit in catalog.operations if not ignore.covers_route(unit)]
        self.sightings = Sightings(self.bench, (), lambda sighting: None, has_control=True)
        self._session = Session(self.bench, catalog, self.sightings, random.Random(seed))
        self._sampler = self._session.corpus = _Sampler(runner.redact)
        self.login = log_in(runner, without_ignored(catalog, ignore))
        self.aimed: list[Unit] = []
        self.is_out_of_time = False
        self._news = self._news_at = 0

    def explore(
        self, aim: Aim, scenarios: Iterable[WrittenCase], budget_s: float, *, insist: bool = False
    ) -> Learned:
        """Ends by counts of requests, so that a busy machine is slower and no less thorough.

        With `insist`, it turns to every unit if those near the change did not get into it.
        """
        session, focus = self._session, _Focus(self._session, aim, self._root)
        session.deadline = monotonic() + budget_s
        explorer = Explorer(session, (), self._skip_reason, focus)
        explorer.explore(lambda unit: self._take_turn(focus), scenarios)
        self.aimed = [unit for unit in self._units() if focus.is_near(unit)]
        if insist and not focus.everywhere and focus.has_missed():
            session.corpus.new_seeds += (s for u in focus for s in session.units[u].seeds)
            focus.everywhere, self._news_at = True, self.runner.requests
            explorer.explore(lambda unit: self._take_turn(focus), ())
            self.aimed = [unit for unit in self._units() if focus.is_near(unit)]
        self.is_out_of_time = monotonic() > session.deadline
        return self._learned()

    def _skip_reason(self, unit: str) -> str:
        return IGNORED if self._ignore.covers_route(unit) else ""

    def _units(self) -> list[Unit]:
        return [unit for unit in reported(self._session.units.values()) if unit.skipped != IGNORED]

    def _take_turn(self, focus: _Focus) -> None:
        session = self._session
        news = session.corpus.discoveries + len(self.sightings.by_origin)
        if news != self._news:
            self._news, self._news_at = news, self.runner.requests
        quiet = self.runner.requests - self._news_at
        if quiet < _LAST_PATIENCE or session.corpus.new_seeds or session.grown:
            return
        units = [unit for unit in self._units() if unit.active]
        tiers = {0 if not unit.calls and unit.tier is not None else unit.tier for unit in units}
        is_sweeping = any(unit.tier == 2 and unit.id not in focus for unit in units)
        if tiers.isdisjoint((0, 1)) and (quiet >= _PATIENCE or not is_sweeping):
            raise OutOfTime

    def _learned(self) -> Learned:
        sightings = self.sightings.by_origin.values()
        uncalled = (unit.id for unit in self._units() if unit.active and not unit.calls)
        return Learned(
            tuple(sample for samples in self._sampler.samples.values() for sample in samples),
            tuple((each.finding.id, each.finding.unit) for each in sightings),
            tuple(uncalled) if self.is_out_of_time else (),
        )
