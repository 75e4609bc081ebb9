"""One pass: every stage in turn, on a fresh copy of the depot."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks.chaos import stores
from benchmarks.chaos.stages import STAGES, Index, new_depot
from benchmarks.chaos.storm import Storm, Tally
from vinv.workspace.layout import Workspace


def calm_index(folder: Path) -> object:
    project = new_depot(folder)
    code, report = project.json("index")
    if code:
        raise SystemExit(f"The undisturbed index failed: {report}")
    return stores.whole_index(Workspace(project.root))


def stormy_pass(
    folder: Path,
    seed: int,
    quotas: Iterable[tuple[str, int]],
    calm: object,
    tally: Tally,
    say: Callable[[str, str], None],
) -> None:
    """`quotas` are stages' names, each with the most faults for it. Raises `Broken`."""
    project = new_depot(folder)
    for name, faults in quotas:
        stage = STAGES[name](project)
        if isinstance(stage, Index):
            stage.calm = calm
        Storm(stage, f"{seed} {name}", faults, tally, partial(say, name)).weather()
