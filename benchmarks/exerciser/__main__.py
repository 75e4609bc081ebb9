import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import exerciser
from benchmarks.exerciser import ours, peer, table
from benchmarks.exerciser.isolation import leave_the_network
from benchmarks.exerciser.results import Trial
from benchmarks.subjects import SUBJECTS, prepare

PARTS = {"vinv": ours.explore, "peer": peer.explore, "replay": ours.replay, "regress": ours.regress}
AFTER_VINV = ("replay", "regress")


def parse_arguments() -> argparse.Namespace:
    names = [subject.name for subject in SUBJECTS]
    parser = argparse.ArgumentParser(prog="scripts/bench exerciser", description=exerciser.__doc__)
    add = parser.add_argument
    add("--apps", nargs="+", choices=names, default=names, metavar="APP", help=", ".join(names))
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    add("--seconds", type=int, default=60, help="for each tool, app and seed (default: 60)")
    add("--parts", nargs="*", choices=PARTS, default=list(PARTS), help="none: only the table")
    add("--jobs", type=int, default=1, help="apps at a time; more than 1 disturbs the rates")
    add("--again", action="store_true", help="repeat the chosen parts although they are saved")
    add("--work", type=Path, default=Path(tempfile.gettempdir()) / "vinv-bench-exerciser")
    return parser.parse_args()


def run_parts(trial: Trial, parts: list[str], *, again: bool) -> None:
    trial.folder.mkdir(parents=True, exist_ok=True)
    for part in (part for part in PARTS if part in parts):
        if trial.result_file(part).exists() and not again:
            continue
        if part == "peer" and trial.subject.name not in peer.SETUPS:
            continue
        if part in AFTER_VINV and not trial.result_file("vinv").exists():
            continue
        if part == "vinv":
            for outdated in ("vinv", *AFTER_VINV):
                trial.result_file(outdated).unlink(missing_ok=True)
        print(f"{trial.subject.name}, seed {trial.seed}: {part}", file=sys.stderr)
        trial.save(part, PARTS[part](trial))


def main() -> None:
    arguments = parse_arguments()
    work = arguments.work.resolve()
    subjects = [subject for subject in SUBJECTS if subject.name in arguments.apps]
    trials_by_app = [
        [Trial(subject, seed, arguments.seconds, work) for seed in arguments.seeds]
        for subject in subjects
    ]

    def run_app(trials: list[Trial]) -> None:
        for trial in trials:
            run_parts(trial, arguments.parts, again=arguments.again)

    if arguments.parts:
        for subject in subjects:
            prepare(subject, work / "apps")
        leave_the_network()
        with ThreadPoolExecutor(arguments.jobs) as pool:
            list(pool.map(run_app, trials_by_app))
    print(table.render(trials_by_app))


if __name__ == "__main__":
    main()
