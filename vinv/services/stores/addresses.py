"""Where each throwaway server listens, and how the app is led there."""

import ipaddress
import re
from collections.abc import Mapping

from vinv.messages.plan import ServicePlan
from vinv.sandbox.guest_settings import Move
from vinv.sandbox.listeners import free_port

LOOPBACK = "127.0.0.1"
FIRST_UNPRIVILEGED_PORT = 1024


class Addresses:
    """One server of each kind. In a network of its own it takes the address that is expected."""

    def __init__(self, plan: ServicePlan, *, isolated: bool) -> None:
        self._plan, self._isolated = plan, isolated
        self._taken = {plan.port}
        self.servers: dict[str, int] = {}
        for store in plan.stores:
            if store.kind not in self.servers:
                self.servers[store.kind] = self._claim(store.port)
        self.disposable = tuple(map(self._place_disposable, plan.disposable))
        self.app = plan.port or self._claim(0)

    def _claim(self, wanted: int) -> int:
        port = wanted if self._isolated else 0
        while port < FIRST_UNPRIVILEGED_PORT or port in self._taken:
            port = free_port()
        self._taken.add(port)
        return port

    def _place_disposable(self, address: str) -> Move:
        host, _, port = address.rpartition(":")
        direct = not self._isolated and host in ("localhost", LOOPBACK)
        return Move(host, int(port), int(port) if direct else self._claim(int(port)))

    @property
    def ports(self) -> tuple[int, ...]:
        """All that the app may connect to."""
        return (self.app, *self.servers.values(), *(move.to for move in self.disposable))

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(move.host for move in self._all() if _is_name(move.host)))

    @property
    def moves(self) -> tuple[Move, ...]:
        moved = [move for move in self._all() if self._is_moved(move)]
        # A setting that names only the host is repointed, and keeps its default port.
        by_default = [Move(LOOPBACK, m.port, m.to) for m in moved if m.port not in self.ports]
        return (*by_default, *moved)

    def repoint(self, env: Mapping[str, str]) -> dict[str, str]:
        """For clients that the guest cannot lead: other languages, and native code."""
        changed = dict(env)
        for store in self._plan.stores:
            move = Move(store.host, store.port, self.servers[store.kind])
            if self._is_moved(move):
                changed |= {n: _repointed(env[n], move) for n in store.variables if n in env}
        return changed

    def _all(self) -> list[Move]:
        stores = (Move(s.host, s.port, self.servers[s.kind]) for s in self._plan.stores)
        return [*stores, *self.disposable]

    def _is_moved(self, move: Move) -> bool:
        leads_to_loopback = move.host == LOOPBACK or (self._isolated and _is_name(move.host))
        return move.port != move.to or not leads_to_loopback


def _is_name(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return re.fullmatch(r"[\w.-]+", host, re.ASCII) is not None
    return False


def _repointed(value: str, move: Move) -> str:
    if value == str(move.port):
        return str(move.to)
    if value.lower() == move.host.lower():
        return LOOPBACK
    host = rf"\[?{re.escape(move.host)}\]?"
    in_url = rf"(?i)(^|://|@){host}(?::\d+)?(?=[/?#,]|$)"
    value = re.sub(in_url, rf"\g<1>{LOOPBACK}:{move.to}", value)
    if re.search(rf"\bhost={host}(?!\S)", value):  # libpq's keyword form, where the last one wins
        return f"{value} host={LOOPBACK} port={move.to}"
    return value
