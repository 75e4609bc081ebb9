import pytest

from tests.tracer.web.support import SERVERS, Server, source_of
from vinv.messages.feedback import Feedback, Stack


def stack_in(server, number, function):
    def is_there(stack):
        return bool(stack.frames) and stack.frames[-1].symbol.endswith(function)

    return server.wait_for(Stack, number, is_there)


@pytest.mark.parametrize("name", ["fastapi", "flask", "flask-gevent", "django", "django-asgi"])
def test_a_sleeping_thread_is_reported_until_its_request_ends(serve, name):
    server = serve(name)
    number = server.start("/wait/first")

    stack = server.wait_for(Stack, number, lambda stack: stack.sleeping)
    server.ask("/release/first")

    assert [frame.symbol.split(".")[-1] for frame in stack.frames[-2:]] == [
        "wait",
        "wait_for_release",
    ]
    assert server.wait_for(Feedback, number).fault is None


def test_tasks_that_sleep_wait_for_ever_and_block_the_loop():
    with Server(SERVERS["fastapi"]) as server:
        numbers = {path: server.start(f"/{path}") for path in ("nap", "deadlock", "spin")}
        nap, deadlock, spin = (stack_in(server, number, path) for path, number in numbers.items())

    assert (nap.sleeping, deadlock.sleeping, spin.sleeping) == (True, False, False)
    assert source_of(deadlock.frames[-1]) == "await asyncio.Event().wait()"
    assert source_of(spin.frames[-1]) in ("while True:", "pass")
