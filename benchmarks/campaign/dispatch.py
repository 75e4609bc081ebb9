"""The bandit beside round-robin: one seed for each of 20 libraries, and the same CPU for both."""

from argparse import Namespace

from benchmarks.campaign.libraries import COMPARED, campaign
from vinv.stats.bootstrap import bootstrap


def dispatch(options: Namespace) -> bool:
    pairs, called = [], []
    for seed, release in enumerate(COMPARED, options.seed):
        terms = release, options.work, options.short_seconds, seed
        runs = [campaign(*terms, policy) for policy in ("bandit", "round-robin")]
        pairs.append([len(run.findings) for run in runs])
        called.append([sum(f.succeeded for f in run.report.functions) for run in runs])
        said = (f"{len(run.findings)} in {run.report.seconds:.1f} s" for run in runs)
        print(f"{release}, seed {seed}: {' against '.join(said)}")
    gains = [ours - theirs for ours, theirs in pairs]
    ours, theirs = map(sum, zip(*pairs, strict=True))
    gain = bootstrap([gains])
    print(f"dispatch: the bandit found {ours}, and round-robin {theirs}")
    print(f"  ahead in {sum(g > 0 for g in gains)} runs, behind in {sum(g < 0 for g in gains)}")
    print(f"  gain for each run: {gain.estimate:.2f}, 95% from {gain.low:.2f} to {gain.high:.2f}")
    print("  functions called: {} against {}".format(*map(sum, zip(*called, strict=True))))
    return ours > theirs
