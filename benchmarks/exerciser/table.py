"""The saved runs as Markdown. A cell holds one figure for each seed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import geometric_mean, mean

from benchmarks.exerciser.results import Exploration, Regressions, Replays, Trial
from benchmarks.origins import KnownFault, Origin
from benchmarks.subjects import REAL_APPS

HEADINGS = (
    "App",
    "Known faults",
    "vinv reported",
    "Peer reached",
    "vinv origins",
    "Peer origins",
    "vinv requests/s",
    "Peer requests/s",
    "App's limit/s",
    "vinv seconds",
    "Peer seconds",
    "Decoys reported",
    "Findings replayed",
    "Quiet regress runs",
)
NETWORK_ERRORS = ("URLError", "ConnectionError", "gaierror")


def render(trials_by_app: Sequence[Sequence[Trial]]) -> str:
    rows = [HEADINGS, ("---",) * len(HEADINGS), *map(_row, trials_by_app)]
    trials = [trial for group in trials_by_app for trial in group]
    remarks = [*_totals(trials), *(remark for trial in trials for remark in _shortfalls(trial))]
    table = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*table, "", *(f"- {remark}" for remark in remarks)])


def _matched(faults: Iterable[KnownFault], origins: Iterable[Origin]) -> list[KnownFault]:
    origins = list(origins)
    return [fault for fault in faults if any(map(fault.matches, origins))]


def _found(trial: Trial, run: Exploration) -> list[KnownFault]:
    """Reported, and not first reached after the time was up, counting from the command's start."""
    end = run.started_at + trial.seconds
    in_time = _matched(trial.subject.faults, (o for o in run.witnessed if o.at <= end))
    late = [f for f in _matched(trial.subject.faults, run.witnessed) if f not in in_time]
    return [f for f in _matched(trial.subject.faults, run.reported.values()) if f not in late]


def _origins(run: Exploration) -> int:
    """Failing to reach the network is the benchmark's doing, not the app's."""
    return len({(o.exception, o.site) for o in run.witnessed if o.exception not in NETWORK_ERRORS})


def _rate(run: Exploration) -> float:
    return run.requests / run.seconds


def _limit(peer: Exploration) -> float:
    """The rate at which the peer's requests would fill the server's core, from a free client."""
    return peer.requests / peer.app_seconds if peer.app_seconds else 0.0


def _row(trials: Sequence[Trial]) -> tuple[str, ...]:
    subject = trials[0].subject

    def cell(part: str, figure: Callable[[Exploration], float]) -> str:
        runs = [run for trial in trials if (run := trial.load(part, Exploration))]
        return ", ".join(f"{figure(run):.0f}" for run in runs) or "-"

    def both(figure: Callable[[Exploration], float]) -> tuple[str, str]:
        return cell("vinv", figure), cell("peer", figure)

    replays = [run.exit_codes.values() for t in trials if (run := t.load("replay", Replays))]
    regressions = [run.exit_codes for t in trials if (run := t.load("regress", Regressions))]
    decoys = cell("vinv", lambda run: len(_matched(subject.decoys, run.reported.values())))
    return (
        subject.name,
        str(len(subject.faults)),
        cell("vinv", lambda run: len(_found(trials[0], run))),
        cell("peer", lambda run: len(_matched(subject.faults, run.witnessed))),
        *both(_origins),
        *both(_rate),
        cell("peer", _limit),
        *both(lambda run: run.seconds),
        decoys if subject.decoys else "-",
        _share(replays, wanted=1),
        _share(regressions, wanted=0),
    )


def _share(groups: Sequence[Iterable[int]], wanted: int) -> str:
    codes = [code for group in groups for code in group]
    return f"{codes.count(wanted)} of {len(codes)}" if groups else "-"


def _totals(trials: Sequence[Trial]) -> Iterator[str]:
    ours = [(trial, run) for trial in trials if (run := trial.load("vinv", Exploration))]
    for label, is_real in (("Known crashes in real apps", True), ("Planted bugs", False)):
        runs = [(trial, run) for trial, run in ours if (trial.subject in REAL_APPS) == is_real]
        for seed in sorted({trial.seed for trial, _ in runs}):
            seeded = [(trial, run) for trial, run in runs if trial.seed == seed]
            found = sum(len(_found(trial, run)) for trial, run in seeded)
            known = sum(len(trial.subject.faults) for trial, _ in seeded)
            yield f"{label}, seed {seed}: {found} of {known}."
    pairs = [(run, peer) for trial, run in ours if (peer := trial.load("peer", Exploration))]
    if pairs:
        yield (
            f"Origins in a run, over the {len(pairs)} runs that both made: "
            f"vinv {mean(_origins(run) for run, _ in pairs):.1f}, "
            f"peer {mean(_origins(peer) for _, peer in pairs):.1f}."
        )
    if ratios := [_rate(run) / _rate(peer) for run, peer in pairs if run.requests * peer.requests]:
        yield f"Requests a second, vinv to peer: {geometric_mean(ratios):.1f}x (geometric mean)."
    if limits := [_limit(peer) / _rate(peer) for _, peer in pairs if _limit(peer)]:
        yield f"The apps' own limit, to the peer's rate: {geometric_mean(limits):.1f}x."


def _shortfalls(trial: Trial) -> Iterator[str]:
    name = f"{trial.subject.name}, seed {trial.seed}"
    for part in ("vinv", "peer"):
        if (run := trial.load(part, Exploration)) and run.problem:
            yield f"{name}: {part}: {run.problem}."
    if run := trial.load("vinv", Exploration):
        missed = [f for f in trial.subject.faults if f not in _found(trial, run)]
        if missed:
            yield f"{name}: vinv missed {'; '.join(map(str, missed))}."
        if decoys := _matched(trial.subject.decoys, run.reported.values()):
            yield f"{name}: vinv reported the decoys {'; '.join(map(str, decoys))}."
    if replays := trial.load("replay", Replays):
        for finding, code in replays.exit_codes.items():
            if code != 1:
                yield f"{name}: replaying {finding} exited {code}."
    if (regressions := trial.load("regress", Regressions)) and any(regressions.exit_codes):
        diffs = sorted(set(regressions.diffs))
        yield f"{name}: regress exited {regressions.exit_codes}, with the diffs {diffs}."
