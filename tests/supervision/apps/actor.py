"""A worker for the tests: the watchdog, or an actor that does as it is told."""

import os
import sys
import time
from functools import partial

import anyio
import msgspec

from vinv.supervision.actor import Dialect
from vinv.supervision.errors import Refused
from vinv.supervision.watchdog import Patience, watchdog
from vinv.supervision.worker import work


class Do(msgspec.Struct, tag=True):
    what: str


async def obedient(context):
    async def handle(message):
        match message.what:
            case "crash":
                raise RuntimeError("as told")
            case "refuse":
                raise Refused("no")
            case "stall":
                await anyio.sleep_forever()
            case "block":
                time.sleep(600)
            case "relay":
                return await context.ask("a", Do("from afar"), str)
        return str(os.getpid())

    await context.serve(Do, handle)


patience = Patience(silent_s=3, stalled_s=1.5, poll_s=0.2)
work(partial(watchdog, patience) if sys.argv[1] == "watchdog" else obedient, Dialect())
