"""The bandit beside round-robin: one seed for each library, and the same CPU for both."""

from argparse import Namespace
from collections.abc import Callable, Sequence

from benchmarks.campaign.labels import print_unlabelled, read_labels
from benchmarks.campaign.libraries import COMPARED, SAMPLED, campaign
from benchmarks.campaign.metering import POLICIES, Run
from vinv.stats.bootstrap import bootstrap


def dispatch(options: Namespace) -> bool:
    pairs = {}
    for seed, release in enumerate(SAMPLED, options.seed):
        terms = release, options.work, options.short_seconds, seed
        runs = pairs[release] = [campaign(*terms, policy) for policy in POLICIES]
        said = (f"{len(run.findings)} in {run.report.seconds:.1f} s" for run in runs)
        print(f"{release}, seed {seed}: {' against '.join(said)}")
    print_unlabelled((name, f) for name in pairs for run in pairs[name] for f in run.findings)
    every, labels = list(pairs.values()), read_labels()
    unseen = [runs for release, runs in pairs.items() if release not in COMPARED]
    print(f"dispatch: the bandit against round-robin, over {len(every)} seeds")
    gain = _compare("findings", every, lambda run: len(run.findings))
    _compare(f"in the {len(unseen)} it was not designed on", unseen, lambda run: len(run.findings))
    _compare("accepted", every, lambda run: sum(labels.get(f.id, False) for f in run.findings))
    _compare("functions called", every, lambda run: sum(f.succeeded for f in run.report.functions))
    return gain > 0


def _compare(title: str, pairs: Sequence[Sequence[Run]], count: Callable[[Run], int]) -> int:
    ours, theirs = ([count(pair[side]) for pair in pairs] for side in (0, 1))
    gains = [one - other for one, other in zip(ours, theirs, strict=True)]
    gain = bootstrap([gains])
    print(
        f"  {title}: {sum(ours)} against {sum(theirs)};"
        f" ahead in {sum(g > 0 for g in gains)} runs, behind in {sum(g < 0 for g in gains)};"
        f" {gain.estimate:+.2f} a run, 95% from {gain.low:+.2f} to {gain.high:+.2f}"
    )
    return sum(gains)
