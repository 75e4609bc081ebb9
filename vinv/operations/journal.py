from vinv.actors.names import LEDGER
from vinv.messages.base import Record
from vinv.messages.codec import to_json
from vinv.messages.jobs import Append
from vinv.operations.client import any_host
from vinv.workspace.layout import Workspace


async def append(
    workspace: Workspace, journal: str, document: Record, command: str = "mcp"
) -> None:
    async with any_host(workspace, command) as host:
        await host.tell(LEDGER, Append(journal, to_json(document)))
