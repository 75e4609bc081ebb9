"""All the throwaway servers of one world."""

import contextlib
from collections.abc import Callable, Sequence

from vinv.messages.plan import ServicePlan
from vinv.messages.service import AppExit
from vinv.sandbox.jail import Inmate, Jail
from vinv.sandbox.snapshot import Snapshot
from vinv.services.site import Site
from vinv.services.stores.addresses import Addresses
from vinv.services.stores.doorway import Doorway, relay_to
from vinv.services.stores.postgres import Postgres
from vinv.services.stores.redis import Redis
from vinv.services.stores.s3 import S3
from vinv.services.stores.server import Server, Setting
from vinv.services.stores.smtp import Smtp

SERVERS: dict[str, type[Server]] = {"postgres": Postgres, "redis": Redis, "s3": S3, "smtp": Smtp}


class Backing:
    """The world's data: the servers' and the mirror's, saved and put back together."""

    def __init__(
        self, plan: ServicePlan, site: Site, secrets: Sequence[str], stack: contextlib.ExitStack
    ) -> None:
        self._site, self._stack = site, stack
        self._snapshot = Snapshot(site.mirror, site.scratch.path / "snapshot")
        self.addresses = Addresses(plan, isolated=site.isolated)
        self.servers: list[Server] = []
        for kind, port in self.addresses.servers.items():
            stores = [store for store in plan.stores if store.kind == kind]
            self.servers.append(SERVERS[kind](Setting(site, port, stores, secrets), stack))

    @property
    def processes(self) -> list[Inmate]:
        return [server.process for server in self.servers if server.process is not None]

    def ended(self) -> AppExit | None:
        for server in self.servers:
            if server.process is not None and (code := server.process.poll()) is not None:
                return AppExit(code, server.output.last_lines(), server.title)
        return None

    def start(self, jail: Jail, progress: Callable[[str], None]) -> None:
        for server in self.servers:
            progress(f"Starting a throwaway {server.title}")
            server.start(jail)
        for given_up in self.addresses.disposable:
            if self._site.isolated or given_up.to != given_up.port:
                self._stack.callback(Doorway(jail, given_up.to, relay_to(given_up)).close)

    def save(self, jail: Jail) -> None:
        for server in self.servers:
            server.pause()
        self._snapshot.take()
        for server in self.servers:
            server.resume(jail)

    def restore(self, jail: Jail) -> None:
        for server in self.servers:
            server.halt()
        self._snapshot.restore()
        for server in self.servers:
            server.resume(jail)
