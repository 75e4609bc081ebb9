import contextlib

import pytest

from tests.tracer.web.support import SERVERS, Server


@pytest.fixture(scope="package")
def serve():
    """Start each server once, when a test first asks for it."""
    running = {}
    with contextlib.ExitStack() as stack:

        def server_named(name):
            if name not in running:
                running[name] = stack.enter_context(Server(SERVERS[name]))
            return running[name]

        yield server_named
