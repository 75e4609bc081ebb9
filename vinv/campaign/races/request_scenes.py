"""Which requests are worth racing, and how to see what they left behind."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from vinv.campaign.oracles.targets import shortest_cases
from vinv.campaign.races.search import fewer
from vinv.exercise.confirm.shrinking import sources, without
from vinv.exercise.inputs.draft import inputs_of, is_branch, name_of, nodes, parts_of, put
from vinv.exercise.login import words
from vinv.exercise.wire.request import PARAMETER, SAFE_METHODS
from vinv.messages.bank import Bank
from vinv.messages.base import Record
from vinv.messages.case import ANONYMOUS, Case, Inputs, Step
from vinv.messages.settings import IgnoreSettings

_MOST_READS = 5
_MOST_PARTNERS = 4
_OPPOSITES = (
    *(("from", "to"), ("source", "target"), ("source", "dest"), ("src", "dst")),
    *(("sender", "rec"), ("payer", "payee"), ("left", "right"), ("first", "second")),
)


class RequestScene(Record):
    """Later steps may refer to the answers of `setup` alone."""

    setup: Case
    pair: tuple[Step, Step]
    reads: tuple[Step, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.setup.steps, *self.pair, *self.reads)

    @property
    def units(self) -> tuple[str, str]:
        return self.pair[0].unit, self.pair[1].unit

    @property
    def only_reads(self) -> bool:
        return all(step.method in SAFE_METHODS for step in self.pair)

    def smaller(self) -> Iterator["RequestScene"]:
        yield from (replace(self, reads=few) for few in fewer(self.reads))
        count = len(self.setup.steps)
        for unwanted in dict.fromkeys([range(count), *(range(n, n + 1) for n in range(count))]):
            steps = without(Case(self.steps), unwanted).steps
            if dropped := len(self.steps) - len(steps):
                first, second, *reads = steps[count - dropped :]
                yield RequestScene(Case(steps[: count - dropped]), (first, second), tuple(reads))


def plan_scenes(bank: Bank, ignore: IgnoreSettings) -> list[RequestScene]:
    """Each write against itself comes first, then other pairs, then reads."""
    cases = shortest_cases(bank, ignore)
    steps = [case.steps[-1] for case in cases]
    alike, unlike = [], []
    for case in cases:
        setup, step = Case(case.steps[:-1]), case.steps[-1]
        reads = (*_reads(step, steps), step)
        alike.append(RequestScene(setup, (step, step), reads))
        for other in _partners(step, steps, bank):
            unlike.append(RequestScene(setup, (step, other), reads))
    seen: set[frozenset[Step]] = set()
    scenes = []
    for scene in sorted(alike + unlike, key=_dullness):
        if frozenset(scene.pair) not in seen:
            seen.add(frozenset(scene.pair))
            scenes.append(scene)
    return scenes


def _dullness(scene: RequestScene) -> tuple[bool, bool]:
    """Logging in is slow by design, and seldom where the races are."""
    return scene.only_reads, any(words.LOGIN.search(step.path) for step in scene.pair)


def _reads(step: Step, others: Sequence[Step]) -> list[Step]:
    reads = (_beside(step, other) for other in others if other.method == "GET")
    found = [read for read in reads if read and read.unit != step.unit]
    return sorted(found, key=lambda read: -_kinship(step, read))[:_MOST_READS]


def _partners(step: Step, others: Sequence[Step], bank: Bank) -> Iterator[Step]:
    """Racing a deletion against anything else is left out: most apps accept that it may fail."""
    if step.method == "DELETE":
        return
    yield from itertools.islice(_reversed(step), 1)
    banked = (each for case in bank.cases for each in case.case.steps)
    variants = (v for v in banked if v.unit == step.unit and v != step and not sources(v))
    yield from itertools.islice(variants, 1)
    writes = (_beside(step, o) for o in others if o.method not in (*SAFE_METHODS, "DELETE"))
    related = [other for other in writes if other and other.unit != step.unit]
    if step.method not in SAFE_METHODS:
        yield from sorted(related, key=lambda other: -_kinship(step, other))[:_MOST_PARTNERS]


def _reversed(step: Step) -> Iterator[Step]:
    """The same request with two of its parties exchanged, as in a transfer the other way."""
    parts = parts_of(step.inputs)
    leaves = [(at, value) for at, value in nodes(parts) if len(at) > 1 and not is_branch(value)]
    for (here, one), (there, other) in itertools.permutations(leaves, 2):
        names = name_of(here).lower(), name_of(there).lower()
        opposite = any(a in names[0] and b in names[1] for a, b in _OPPOSITES)
        if one != other and (opposite or (isinstance(one, dict) and isinstance(other, dict))):
            exchanged = put(put(parts, here, other), there, one)
            yield replace(step, inputs=inputs_of(exchanged, step.inputs.encoding))


def _beside(step: Step, other: Step) -> Step | None:
    """`other`, aimed at the resource that `step` names. None if it needs a setup of its own."""
    given = other.inputs
    shared = {name: step.inputs.path[name] for name in given.path if name in step.inputs.path}
    shared = shared if _kinship(step, other) else {}
    own = {name: value for name, value in given.path.items() if name not in shared}
    rest = (given.query, given.headers, given.body, given.encoding)
    if sources(replace(other, inputs=Inputs(own, *rest))):
        return None
    return replace(other, inputs=Inputs(own | shared, *rest), identity=_identity(step, other))


def _identity(step: Step, other: Step) -> str:
    return other.identity if step.identity == ANONYMOUS else step.identity


def _kinship(one: Step, other: Step) -> int:
    """How many leading segments their paths share."""
    paths = (PARAMETER.sub("{}", step.path).strip("/").split("/") for step in (one, other))
    return len(list(itertools.takewhile(lambda p: p[0] == p[1], zip(*paths, strict=False))))
