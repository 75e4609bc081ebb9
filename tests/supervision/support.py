from contextlib import asynccontextmanager

import anyio
import msgspec

from vinv.supervision.actor import Asker, Dialect, in_task
from vinv.supervision.errors import Refused
from vinv.supervision.policy import Restart
from vinv.supervision.router import Cell, Router
from vinv.supervision.supervisor import ChildSpec


class Do(msgspec.Struct, frozen=True, tag=True):
    what: str


class Finished(Exception):
    pass


class Stage:
    """Task actors that do as they are told, and a record of their starts and stops."""

    def __init__(self):
        self.router = Router()
        self.events = []
        self.handled = []
        self.release = anyio.Event()
        self.asker = Asker(self.router.deliver, Dialect())

    def child(self, name, restart=Restart.PERMANENT, **options):
        async def actor(context):
            await anyio.sleep(0.001)
            self.events.append(f"+{name}")
            try:
                await context.serve(Do, self._handle)
            except Finished:
                return
            finally:
                with anyio.CancelScope(shield=True):
                    await anyio.sleep(0.001)
                self.events.append(f"-{name}")

        return ChildSpec(name, in_task(actor, self.router, Dialect()), restart, **options)

    async def _handle(self, message):
        self.handled.append(message.what)
        match message.what:
            case "crash":
                raise RuntimeError("as told")
            case "finish":
                raise Finished
            case "refuse":
                raise Refused("no", "try later")
            case "wait":
                await self.release.wait()
        return message.what

    async def ask(self, name, what, within_s=30):
        return await self.asker.ask(name, Do(what), str, within_s)

    def status(self, name):
        return self.router.cells[name].status()


@asynccontextmanager
async def running(supervisor):
    root = Cell("root")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(supervisor.run, root)
        await root.wait_while("starting")
        yield
        tasks.cancel_scope.cancel()


async def until(condition, within_s=30):
    with anyio.fail_after(within_s):
        while not condition():
            await anyio.sleep(0.005)
