from collections.abc import Iterator
from contextlib import closing, contextmanager

from vinv.sandbox.scratch import Scratch
from vinv.services.world import World
from vinv.verify.sides import Side


@contextmanager
def traced(side: Side, service: str) -> Iterator[World]:
    """A fresh world. Its trace is thrown away, since it would show the hidden cases."""
    scratch = Scratch(outside=side.workspace.root)
    with closing(scratch), side.world(service, scratch.folder("spool")) as world:
        world.start()
        yield world
