import msgspec

from vinv.actors.names import ACTORS
from vinv.messages.control import ActorStatus, TreeStatus
from vinv.operations.client import inspect, visiting
from vinv.workspace.layout import Workspace
from vinv.workspace.lock import last_holder

STOPPED = TreeStatus(False, tuple(ActorStatus(name, None, "stopped") for name in ACTORS))


async def status(workspace: Workspace) -> TreeStatus:
    holder = last_holder(workspace)
    async with visiting(workspace) as host:
        if host is None or holder is None:
            return STOPPED
        actors = msgspec.convert(await inspect(host), tuple[ActorStatus, ...], from_attributes=True)
    return TreeStatus(True, actors, holder.pid, holder.command)
