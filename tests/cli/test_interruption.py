import asyncio
import socket

import anyio
from anyio.abc import UNIXSocketStream

from vinv.cli.common import until_interrupted


def test_stopping_just_as_a_message_arrives_prints_no_traceback(caplog):
    async def stop_as_it_arrives():
        ours, theirs = socket.socketpair()
        with theirs:
            stream = await UNIXSocketStream.from_socket(ours)
            async with stream, anyio.create_task_group() as tasks:
                tasks.start_soon(stream.receive)
                await anyio.wait_all_tasks_blocked()
                theirs.send(b"pulse")
                await asyncio.sleep(0)  # The loop has now queued the reader's wake-up.
                tasks.cancel_scope.cancel()

    until_interrupted(stop_as_it_arrives)
    assert caplog.text == ""


def test_any_other_failed_callback_is_still_reported(caplog):
    async def fail_in_a_callback():
        asyncio.get_running_loop().call_soon(divmod, 1, 0)
        await anyio.wait_all_tasks_blocked()

    until_interrupted(fail_in_a_callback)
    assert "ZeroDivisionError" in caplog.text
