from collections.abc import Sequence

from vinv.campaign.oracles.commands import Commands
from vinv.campaign.oracles.concurrency import Concurrency
from vinv.campaign.oracles.differential import Differential
from vinv.campaign.oracles.environment import Environment
from vinv.campaign.oracles.fault import Fault
from vinv.campaign.oracles.function import Function
from vinv.campaign.oracles.http import Http
from vinv.campaign.oracles.seam import Oracle
from vinv.messages.errors import VinvError
from vinv.workspace.settings import suggest

ORACLES: tuple[type[Oracle], ...] = (
    Http,
    Function,
    Differential,
    Fault,
    Concurrency,
    Environment,
    Commands,
)


def chosen_oracles(names: Sequence[str]) -> list[type[Oracle]]:
    """All of them, if none is named."""
    known, wanted = [kind.name for kind in ORACLES], [name.strip().lower() for name in names]
    for name in wanted:
        if name not in known:
            raise VinvError(f"There is no oracle `{name}`.", suggest(name, known))
    return [kind for kind in ORACLES if kind.name in wanted or not wanted]
