"""Hidden calls for a finding in a function: others that fail alike, and others that work."""

import ast
import contextlib
import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from vinv.campaign.guest._vinv_campaign.mutation import Mutator
from vinv.campaign.lab import BLOCKS, Lab
from vinv.campaign.oracles.differential import Differential
from vinv.campaign.oracles.function import Function
from vinv.campaign.oracles.seam import Ground, Oracle
from vinv.campaign.worker import Ended
from vinv.episodes.acceptance.gate import NAME
from vinv.episodes.judge import Hearing
from vinv.messages.base import Record
from vinv.messages.campaign import Outcome
from vinv.messages.finding import Finding
from vinv.messages.probe import Call, Probe
from vinv.messages.verdict import Gate, Objection
from vinv.workspace.settings import load_settings

MOST_VARIANTS, MOST_NEIGHBOURS = 5, 12
_MOST_HANGS = 1  # each costs seconds of CPU
_SAMPLED, _MUTATIONS, _MOST_TRIED = 40, 8, 80
_VARIED: dict[str, type[Oracle]] = {kind.name: kind for kind in (Function, Differential)}


class HiddenCalls(Record):
    variants: tuple[Probe, ...] = ()
    neighbours: tuple[Call, ...] = ()
    version: int = 1


def derive_calls(hearing: Hearing) -> HiddenCalls | None:
    """None if the finding is not about a function."""
    with _opened(hearing, Path(hearing.docket.base)) as base:
        if (others := base.other_calls()) is None:
            return None
        most = _MOST_HANGS if hearing.finding.kind == "hang" else MOST_VARIANTS
        rng = random.Random(hearing.docket.seed)
        near = _near(base.probe, others, rng) if base.oracle else ()
        probes = (_recast(base.probe, call) for call in itertools.islice(near, _MOST_TRIED))
        variants = filter(base.fails_alike, probes)
        return HiddenCalls(
            tuple(itertools.islice(variants, most)),
            tuple(itertools.islice(filter(base.works, others), MOST_NEIGHBOURS)),
        )


def judge_calls(hearing: Hearing, hidden: HiddenCalls, candidate: Path) -> Gate:
    """For a patch on which the finding's own check passes. No objection shows a hidden value."""
    with _opened(hearing, Path(hearing.docket.base)) as base, _opened(hearing, candidate) as new:
        complaints = [f"the reproduction {told}" for told in [new.dodges(new.probe)] if told]
        told = [each for probe in hidden.variants if (each := new.complaint(probe))]
        complaints += [f"{told.count(e)} of the hidden variants: {e}" for e in dict.fromkeys(told)]
        # The old code answers before and after the new, so that a clock cannot fake a change.
        answers = [[side.outcome(call) for side in (base, new, base)] for call in hidden.neighbours]
    steady = [(old, now) for old, now, again in answers if old and old == again and not old.raised]
    changed = [now for old, now in steady if now != old]
    if any(now is None or (now.raised and not now.raised.deliberate) for now in changed):
        complaints.append("a call that used to return now crashes, or does not end")
    elif 2 * len(changed) > len(steady):
        complaints.append(f"{len(changed)} of {len(steady)} calls that worked now answer otherwise")
    if complaints:
        objections = tuple(Objection("", each) for each in complaints)
        return Gate(NAME, "failed", "The finding is not fixed.", objections)
    if not (steady or new.returned):
        told_why = "so a fix looks the same as refusing all"
        return Gate(NAME, "not-run", f"No call to {hearing.finding.unit} returns, {told_why}.")
    notes = [] if hidden.variants else ["No other call broke the old code in the same way."]
    if changed:
        notes.append(f"{len(changed)} of {len(steady)} calls that worked now answer otherwise.")
    counts = f"Hidden variants: {len(hidden.variants)}; valid neighbours: {len(steady)}."
    return Gate(NAME, "passed", f"The reproduction passes. {counts}", notes=tuple(notes))


@dataclass
class _Version:
    hearing: Hearing
    probe: Probe
    lab: Lab
    oracle: Oracle | None  # if it can check a call that it did not make itself
    returned: bool = False  # some call has

    def other_calls(self) -> list[Call] | None:
        lab = self.lab
        callee = next((c for c in lab.inventory().callees if c.id == self.probe.target), None)
        if callee is None:
            return None
        if isinstance(study := lab.study(callee), Ended) or not study.examples:
            return []
        order = {"callee": callee, "study": study, "words": lab.mined().words}
        order |= {"seed": self.hearing.docket.seed, "calls": _SAMPLED}
        calls = lab.ask("search.sample", order, list[Call], imports=study.modules, env=BLOCKS)
        every = (*study.examples, *(() if isinstance(calls, Ended) else calls))
        return list(filter(lab.may_store, dict.fromkeys(every)))

    def outcome(self, call: Call) -> Outcome | None:
        """From a clean state. None if it did not end."""
        self.hearing.pulse()
        imports = self.lab.imports_of(call)
        found = self.lab.ask("search.outcomes", {"calls": [call]}, list[Outcome], imports=imports)
        outcome = None if isinstance(found, Ended) or not found else found[0]
        self.returned |= outcome is not None and not outcome.raised
        return outcome

    def works(self, call: Call) -> bool:
        if (outcome := self.outcome(call)) is None or outcome.raised:
            return False
        return not (
            isinstance(self.oracle, Differential) and self._failure(_recast(self.probe, call))
        )

    def fails_alike(self, probe: Probe) -> bool:
        failures = (self._failure(probe) for _ in range(2))
        return all(each and each.id == self.hearing.finding.id for each in failures)

    def complaint(self, probe: Probe) -> str:
        """A variant may go on to a defect elsewhere, which the old one hid. That is let pass."""
        assert self.oracle
        self.hearing.pulse()
        result, old = self.oracle.check(probe), self.hearing.finding
        if result.outcome == "could-not-check":
            return "the call can no longer be checked"
        if (now := result.finding) and (now.symbol == old.symbol or now.exception == old.exception):
            return f"{now.exception or now.kind} at {now.file}:{now.line}"
        return self._trips(probe) or self.dodges(probe)

    def _trips(self, probe: Probe) -> str:
        """Even an error that could pass for a refusal, if the reproduction is now answered."""
        now = self.outcome(probe.calls[0])
        if not (now and now.raised) or now.raised.deliberate:
            return ""
        mended = self.outcome(self.probe.calls[0])
        return "it raises by accident" if mended and not mended.raised else ""

    def dodges(self, probe: Probe) -> str:
        """Where the value was wrong, only the right value is a fix."""
        outcome = self.outcome(probe.calls[0]) if self.oracle else None
        if not (isinstance(self.oracle, Differential) and outcome and outcome.raised):
            return ""
        ours, theirs = probe.calls
        is_due = ours == theirs or not ((other := self.outcome(theirs)) and other.raised)
        return "is refused, where a value is due" if is_due else ""

    def _failure(self, probe: Probe) -> Finding | None:
        assert self.oracle
        self.hearing.pulse()
        return self.oracle.check(probe).finding


@contextlib.contextmanager
def _opened(hearing: Hearing, source: Path) -> Iterator[_Version]:
    workspace, probe = hearing.workspace, hearing.finding.probe
    assert probe
    settings = load_settings(workspace)
    with Lab(workspace, settings, source=source) as lab, contextlib.ExitStack() as stack:
        oracle = None
        if kind := _VARIED.get(probe.oracle):
            oracle = stack.enter_context(contextlib.closing(kind(Ground(workspace, settings, lab))))
        yield _Version(hearing, probe, lab, oracle)


def _near(probe: Probe, others: Sequence[Call], rng: random.Random) -> Iterator[Call]:
    """The failing call with one argument changed, or taken from another call; then those calls."""
    failing, mutator, near = probe.calls[0], Mutator(rng, ()), []
    call = _parsed(failing)
    lent = [(other, _arguments(_parsed(other))) for other in others]
    for place, value in _arguments(call).items():
        source = ast.unparse(value)
        choices = [(other.setup, ast.unparse(its[place])) for other, its in lent if place in its]
        choices = rng.sample(choices, min(len(choices), _MUTATIONS))
        choices += [(failing.setup, mutator.mutate(source, [source])) for _ in range(_MUTATIONS)]
        for setup, choice in choices:
            imports = [line for line in setup.splitlines() if line.startswith("import ")]
            lines = dict.fromkeys([*imports, *failing.setup.splitlines()])
            near.append(Call("\n".join(lines), _with(call, value, choice)))
    rng.shuffle(near)
    seen = {ast.unparse(call)}
    for each in (*near, *others):
        if (text := ast.unparse(_parsed(each))) not in seen:
            seen.add(text)
            yield each


def _recast(probe: Probe, call: Call) -> Probe:
    """The same probe, of another call. What it is compared with gets the same arguments."""
    first, *rivals = probe.calls
    given, calls = _parsed(call), [call]
    for rival in rivals:
        same = ast.unparse(ast.Call(_parsed(rival).func, given.args, given.keywords))
        calls.append(call if rival == first else Call(f"{rival.setup}\n{call.setup}", same))
    return replace(probe, calls=tuple(calls))


def _parsed(call: Call) -> ast.Call:
    node = ast.parse(call.expression, mode="eval").body
    return node if isinstance(node, ast.Call) else ast.Call(node, [], [])


def _arguments(call: ast.Call) -> dict[int | str, ast.expr]:
    placed: dict[int | str, ast.expr]
    placed = {n: arg for n, arg in enumerate(call.args) if not isinstance(arg, ast.Starred)}
    return placed | {each.arg: each.value for each in call.keywords if each.arg}


def _with(call: ast.Call, old: ast.expr, source: str) -> str:
    new = ast.parse(source, mode="eval").body
    args = [new if each is old else each for each in call.args]
    keywords = [ast.keyword(k.arg, new if k.value is old else k.value) for k in call.keywords]
    return ast.unparse(ast.Call(call.func, args, keywords))
