"""Kill and freeze vinv's processes during whole passes. Exits 1 if anything is lost or left."""

import argparse
import itertools
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.chaos.passes import calm_index, stormy_pass
from benchmarks.chaos.stages import STAGES, Broken
from benchmarks.chaos.storm import Tally
from benchmarks.chaos.victims import Blow
from vinv.workspace.layout import user_state

RECOVERY_S = 1.0


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="at least; a pass has about 40")
    parser.add_argument("--seed", type=int, default=1, help="of the first pass")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    options = parser.parse_args()
    if "fix" in options.stages and not {"exercise", "watch"} & set(options.stages):
        parser.error("fix needs a finding: add the stage exercise")
    quotas = [(name, stage.faults) for name, stage in STAGES.items() if name in options.stages]

    work, tally, broken = Path(tempfile.mkdtemp(prefix="chaos-")), Tally(), 0
    _make_home(work / "home")
    calm = calm_index(work / "calm") if "index" in options.stages else None
    for seed in itertools.count(options.seed):
        before, folder = tally.blows.total(), work / str(seed)
        print(f"Pass with seed {seed}, after {before} faults", flush=True)
        try:
            stormy_pass(folder, seed, quotas, calm, tally, _say)
            shutil.rmtree(folder)
        except Broken as promise:
            broken += 1
            print(f"BROKEN: {promise}\nThe repo and its logs are kept in {folder}.", flush=True)
        if not before < tally.blows.total() < options.faults:
            break
    if not broken:
        shutil.rmtree(work)
    is_slow = _summarise(tally)
    print(f"{tally.blows.total()} faults; a promise was broken in {broken} passes.")
    sys.exit(bool(broken) or is_slow)


def _make_home(home: Path) -> None:
    """Episodes and verdicts stay out of the user's own `~/.vinv`; only the model is shared."""
    models = user_state() / "models"
    models.mkdir(parents=True, exist_ok=True)
    (home / ".vinv").mkdir(parents=True)
    (home / ".vinv/models").symlink_to(models)
    os.environ["HOME"] = str(home)


def _say(stage: str, text: str) -> None:
    print(f"  {stage:10}{text}", flush=True)


def _summarise(tally: Tally) -> bool:
    print(f"\n{'':12}{'killed':>7}{'frozen':>7}   working again: median, longest; CPU, median")
    is_slow = False
    for victim in sorted({blow.victim for blow in tally.blows}):
        row = f"{victim:12}{tally.blows[Blow(victim, False)]:7}{tally.blows[Blow(victim, True)]:7}"
        if times := [(wall, cpu) for name, wall, cpu in tally.recoveries if name == victim]:
            wall, cpu = map(statistics.median, zip(*times, strict=True))
            row += f"   {wall:.2f} s, {max(times)[0]:.2f} s; {cpu:.2f} s"
            is_slow |= wall > RECOVERY_S
        print(row)
    print(f"{tally.commands} commands, of which {tally.unfinished} lived but did not finish.")
    if is_slow:
        print(f"A median is over {RECOVERY_S:g} s, at a load average of {os.getloadavg()[1]:.1f}.")
    return is_slow


if __name__ == "__main__":
    main()
