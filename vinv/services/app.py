"""The app's own process: started, seen to serve, and started again."""

import contextlib
import socket
import sys
from collections.abc import Mapping

import msgspec
import psutil

from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.messages.service import AppExit, ServiceAccess
from vinv.sandbox.jail import Inmate, Jail
from vinv.sandbox.listeners import Address, is_answered_by
from vinv.services.dial import Dialer
from vinv.services.forkserver import ForkServer
from vinv.services.handshake import greet_mcp, speaks_http
from vinv.services.output import Output, describe_exit
from vinv.services.readiness import START_SECONDS, Watch
from vinv.services.site import Site
from vinv.services.stage import Stage
from vinv.services.stores.backing import Backing

MEMORY_HEADROOM = 2 << 30  # what each process may allocate beyond what it started with
DYING_SECONDS = 0.03  # A process drops its connections a moment before its end is reported.
RETURN_SECONDS = 3.0  # How long a server's own supervisor gets to replace a worker.


class App:
    def __init__(
        self,
        plan: ServicePlan,
        site: Site,
        stage: Stage,
        jail: Jail,
        backing: Backing,
        env: Mapping[str, str],
        access: ServiceAccess,
    ) -> None:
        self._plan, self._site, self._stage, self._jail = plan, site, stage, jail
        self._backing, self._env = backing, env
        self._output = Output(site, access.secrets)
        self._forks = ForkServer(site, stage, jail, env, self._output.file)
        self._dialer = Dialer(access)
        self._stdio: socket.socket | None = None
        self._process: Inmate | None = None
        self.access = access
        self.pid: int | None = None

    def start(self) -> None:
        if self._plan.kind == "cli":
            self._run_to_completion()
        elif self._plan.kind == "mcp":
            self._start_mcp()
        else:
            self._start_server()
        self._settle()

    def restart(self) -> None:
        """Call `stop` first."""
        if self._plan.kind == "mcp":
            self._start_mcp()
        elif not self._fork():
            self.stop()
            self._watch(self._spawn(self._env)).wait_for("open its port", self._dialer.accepts)
        self._settle()

    def stop(self) -> None:
        self._jail.sweep(besides=self._bystanders())
        self._output.clear()

    def alive(self) -> bool:
        self._output.trim()
        return self._process is not None and self._process.poll() is None

    def output(self) -> str:
        return self._output.text()

    def ended(self) -> AppExit | None:
        """How it ended, if it no longer serves."""
        assert self._process is not None
        self._output.trim()
        code = self._process.wait(DYING_SECONDS)
        if code is None and self._plan.kind != "mcp":
            for _ in range(int(RETURN_SECONDS / 0.05)):
                if self._listens() or (code := self._process.wait(0.05)) is not None:
                    break
            else:
                unknown = "The server stopped listening. Its launcher lives on, and gave no code."
                return AppExit(1, f"{self._output.last_lines()}\n{unknown}")
        return None if code is None else AppExit(code, self._output.last_lines())

    def close(self) -> None:
        for held in (self._forks, self._dialer, self._output, self._stdio):
            if held is not None:
                held.close()

    def _listens(self) -> bool:
        """A server that is too busy to accept has not ended."""
        try:
            self._dialer.connect(timeout=0.2).close()
        except OSError as error:
            return isinstance(error, TimeoutError)
        return True

    def _spawn(self, env: Mapping[str, str], stdio: socket.socket | None = None) -> Inmate:
        self._process = self._jail.spawn(
            self._stage.command,
            cwd=self._stage.cwd,
            env=env,
            stdin=stdio,
            stdout=stdio or self._output.file,
            stderr=self._output.file,
        )
        return self._process

    def _fork(self) -> bool:
        if (process := self._forks.fork()) is None:
            return False
        self._process = process
        try:
            self._watch(process).wait_for("open its port", self._dialer.accepts)
        except VinvError:
            self._forks.close()
            return False
        return True

    def _bystanders(self) -> list[Inmate]:
        return [*self._backing.processes, *filter(None, [self._forks.process])]

    def _processes(self) -> list[psutil.Process]:
        return self._jail.processes(besides=self._bystanders())

    def _watch(self, process: Inmate) -> Watch:
        return Watch(self._plan.name, process, self._processes, self._output)

    def _start_server(self) -> None:
        forks = self._forks
        self._process = forks.spawn_first() if forks.usable else self._spawn(self._env)
        watch = self._watch(self._process)
        while (found := self._find_address(watch)) is None:
            forks.accept_offer(lambda: self._backing.save(self._jail))
            watch.pause()
        self._dialer.close()
        self.access = msgspec.structs.replace(self.access, host=found.host, port=found.port)
        self._dialer = Dialer(self.access)
        forks.preload()

    def _find_address(self, watch: Watch) -> Address | None:
        def may_be_shared(port: int) -> bool:
            """A port that the app chose may be that of the user's own server too."""
            picked = self._plan.port is None and port == self.access.port
            return not (picked or self._site.isolated)

        def serves(address: Address) -> bool:
            if self._plan.kind == "port":
                return True
            if may_be_shared(address.port) and not is_answered_by(address, self._processes()):
                return False
            there = msgspec.structs.replace(self.access, host=address.host, port=address.port)
            with contextlib.closing(Dialer(there)) as dialer:
                host = f"localhost:{address.port}"
                return speaks_http(dialer, host, lambda: watch.check("answer HTTP"))

        told = any("{port}" in text for text in (*self._plan.command, *self._plan.env.values()))
        expected = self.access.port if told or self._plan.port else None
        knock = not may_be_shared(self.access.port)  # It is quicker than looking.
        return watch.find_listener(expected, lambda: knock and self._dialer.accepts(), serves)

    def _start_mcp(self) -> None:
        if self._stdio is not None:
            self._stdio.close()
        self._stdio, theirs = socket.socketpair()
        with theirs:
            process = self._spawn(self._env, theirs)
        watch = self._watch(process)
        try:
            problem = greet_mcp(self._stdio, lambda: watch.check("answer the MCP handshake"))
        except ConnectionError:
            problem = "did not read the MCP handshake"
        if problem is not None:
            code = process.wait(1)
            ending = "" if code is None else f" and {describe_exit(code)}"
            raise self._output.failure(f"{self._plan.name} {problem}{ending}")

    def _run_to_completion(self) -> None:
        if (code := self._spawn(self._env).wait(START_SECONDS)) != 0:
            what = (
                f"did not finish in {START_SECONDS:.0f} s" if code is None else describe_exit(code)
            )
            raise self._output.failure(f"{self._plan.name} {what}")

    def _settle(self) -> None:
        """Cap memory once it is up, so that a huge input fails in the app and not the machine."""
        main = self._process.on_host() if self._process else None
        self.pid = None if main is None else main.pid
        if sys.platform == "linux" and self._plan.python is not None:
            for process in self._processes():
                with contextlib.suppress(psutil.Error, OSError, ValueError):
                    most = process.memory_info().data + MEMORY_HEADROOM
                    process.rlimit(psutil.RLIMIT_DATA, (most, most))
