"""Two models on the same tasks and the same agent, as a manifest for `diagnose`."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from vinv.deficits.agent import MODEL
from vinv.deficits.files import write_json
from vinv.deficits.running.trial import Runner
from vinv.deficits.tasks.config import Task
from vinv.deficits.tasks.writer import slug
from vinv.deficits.transcripts.formats import as_run
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import Entry, ModelPair, Replayed, Skipped
from vinv.messages.errors import VinvError


def replay(
    tasks: Sequence[Task],
    scaffold: AgentChoice,
    models: ModelPair,
    runner: Runner,
    out: Path,
    say: Callable[[str], None],
) -> Replayed:
    """A run that `out` already holds is not repeated."""
    if scaffold.command is not None and MODEL not in scaffold.command:
        raise VinvError(
            "--agent-command would run the same for both models.",
            f"Write {MODEL} where it takes the model's name.",
        )
    runner.check(scaffold)
    runs, unjudged = [], []
    for model in (models.frontier, models.candidate):
        player = replace(scaffold, model=model)
        files = {task.name: out / "transcripts" / _file_name(task, player) for task in tasks}
        due = [task for task in tasks if _won(files[task.name]) is None]
        # Harbor runs a batch side by side. Here, each result is saved as it comes.
        for batch in [due] if runner.name == "harbor" and due else [[task] for task in due]:
            say(f"{model}: {', '.join(task.name for task in batch)}")
            for trial in runner.play(batch, player):
                if trial.won is None or not trial.turns:
                    why = trial.detail if trial.won is None else "the agent left no transcript"
                    unjudged.append(Skipped(f"{trial.task} by {model}", why))
                else:
                    file = files[trial.task]
                    write_json(file, as_run(file.stem, trial.won, trial.turns))
        for name, file in files.items():
            if (won := _won(file)) is not None:
                runs.append(
                    Entry(f"transcripts/{file.name}", "win" if won else "loss", model, name)
                )
    write_json(out / "manifest.json", runs)
    missed = tuple(runner.not_reproduced)
    return Replayed(str(out / "manifest.json"), tuple(runs), tuple(unjudged), missed)


def _file_name(task: Task, player: AgentChoice) -> str:
    digest = hashlib.sha256(ascii((player, task.name)).encode())
    for file in sorted(filter(Path.is_file, task.folder.rglob("*"))):
        digest.update(file.read_bytes())
    return f"{slug(task.name)}-{digest.hexdigest()[:12]}.json"


def _won(file: Path) -> bool | None:
    with contextlib.suppress(OSError, ValueError, KeyError):
        return bool(json.loads(file.read_bytes())["status"] == "success")
    return None
