"""The entry point of every worker process: `python -m vinv.actors.worker NAME REPO`."""

import sys
from functools import partial
from pathlib import Path

from vinv.actors import names
from vinv.supervision.actor import Actor
from vinv.supervision.watchdog import Patience, watchdog
from vinv.supervision.worker import work
from vinv.workspace.layout import Workspace
from vinv.workspace.logs import log_to_file


def _load(name: str, workspace: Workspace) -> Actor:
    """Each worker imports its own engine alone."""
    if name == names.TRACER:
        from vinv.actors.tracer import tracer

        return partial(tracer, workspace)
    if name == names.EXERCISER:
        from vinv.actors.exerciser import exerciser

        return partial(exerciser, workspace)
    if name == names.INDEXER:
        from vinv.actors.indexer import indexer

        return partial(indexer, workspace)
    if name == names.EMBEDDER:
        from vinv.actors.embedder import embedder

        return partial(embedder, workspace)
    if name == names.VERIFIER:
        from vinv.actors.verifier import verifier

        return partial(verifier, workspace)
    return partial(watchdog, Patience())


def main(name: str, repo: str) -> None:
    workspace = Workspace(Path(repo))
    log_to_file(workspace, name)
    work(_load(name, workspace), names.DIALECT)


if __name__ == "__main__":
    main(*sys.argv[1:])
