"""A service that may be wrecked: a copy of the repo, a jail, throwaway servers and the app."""

import contextlib
import os
import shlex
import textwrap
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from vinv.messages.errors import VinvError
from vinv.messages.plan import PrepareStep, ServicePlan
from vinv.messages.service import AppExit, ServiceAccess
from vinv.messages.tracing import TraceOptions
from vinv.sandbox.copy import Copy
from vinv.sandbox.jail import Inmate, Jail, Stream
from vinv.sandbox.ladder import choose_containment
from vinv.sandbox.scratch import Scratch
from vinv.services.app import App
from vinv.services.output import Output, describe_exit
from vinv.services.secrets import find_secrets, redact
from vinv.services.site import Site
from vinv.services.stage import Stage
from vinv.services.stores.backing import Backing
from vinv.workspace.layout import Workspace

PREPARE_SECONDS = 600.0
Progress = Callable[[str], None]


class World:
    """Every call blocks, and may come from any thread. Nothing of it outlives this process."""

    def __init__(
        self,
        workspace: Workspace,
        plan: ServicePlan,
        spool_dir: Path | None,
        source: Path | None = None,
        *,
        discreet: bool = False,
        quick_passwords: bool = False,
    ) -> None:
        """With no `spool_dir`, the app runs untraced.

        `source` holds another version of the repo, to run in its place. A `discreet` world shows
        no sign of vinv in the app's environment, on the tiers that can do without one.
        `quick_passwords` makes hashing them cheap, so it is not for a world that is timed or raced.
        """
        self._source, self.discreet, self._quick_passwords = source, discreet, quick_passwords
        self._workspace, self._plan = workspace, plan
        self._spool_dir = spool_dir and spool_dir.resolve()
        self._stack = contextlib.ExitStack()
        self._busy = threading.RLock()
        self._closed = False
        self._jail: Jail | None = None
        self._backing: Backing | None = None
        self._stage: Stage | None = None
        self._app: App | None = None
        self.limits: tuple[str, ...] = ()  # what its tier cannot stop, and what the start skipped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def access(self) -> ServiceAccess:
        return self._parts()[2].access

    @property
    def pid(self) -> int | None:
        return None if self._app is None or self._closed else self._app.pid

    def start(self, progress: Progress = lambda step: None) -> ServiceAccess:
        try:
            with self._working():
                self._build(progress)
        except BaseException:
            self.close()
            raise
        return self.access

    def reset(self) -> None:
        """Return to the data as first prepared, in a new app process."""
        with self._working():
            jail, backing, app = self._parts()
            if self._plan.kind != "cli":
                app.stop()
                backing.restore(jail)
                app.restart()

    def spawn(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        stdin: Stream | None = None,
        stdout: Stream | None = None,
        stderr: Stream | None = None,
    ) -> Inmate:
        """Another program beside the app, untraced, with `env` on top of the app's variables."""
        jail, stage = self._parts()[0], self._stage
        assert stage is not None
        with open(os.devnull, "wb") as nowhere:
            return jail.spawn(
                stage.filled_command(argv),
                cwd=stage.cwd,
                env={**stage.environment(trace=None), **env},
                stdin=stdin,
                stdout=stdout or nowhere,
                stderr=stderr,
            )

    def revive(self) -> AppExit | None:
        """If the app or a server has died since the last call or reset, say how, once it serves."""
        with self._working():
            _, backing, app = self._parts()
            if self._plan.kind == "cli":
                return None
            ending = app.ended()
            if server_ending := backing.ended():
                self.reset()
                return server_ending
            if ending is None:
                return None
            app.stop()
            try:
                app.restart()
            except VinvError:  # The data that it left may be what stops it.
                self.reset()
            return ending

    def output(self) -> str:
        with self._working():
            return self._parts()[2].output()

    def alive(self) -> bool:
        """An app that another thread is replacing counts as alive."""
        if not self._busy.acquire(blocking=False):
            return self._app is not None and not self._closed
        try:
            _, backing, app = self._parts()
            return not self._closed and app.alive() and backing.ended() is None
        except VinvError:
            return False
        finally:
            self._busy.release()

    def close(self) -> None:
        """Ends any call in progress. Returns once no process or file is left."""
        self._closed = True
        if self._jail is not None:
            self._jail.close()
        with self._busy:
            self._stack.close()

    def _check_open(self) -> None:
        if self._closed:
            raise VinvError(f"{self._plan.name} was stopped.")

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        with self._busy:
            self._check_open()
            try:
                yield
            except VinvError:
                self._check_open()
                raise
            except OSError as error:
                self._check_open()
                raise VinvError(
                    f"Cannot set up the disposable copy for {self._plan.name}: {error}.",
                    "Check that the temporary folder (TMPDIR) and .vinv/ have free space.",
                ) from error

    def _parts(self) -> tuple[Jail, Backing, App]:
        if self._jail is None or self._backing is None or self._app is None:
            raise VinvError(f"{self._plan.name} has not been started.")
        return self._jail, self._backing, self._app

    def _build(self, progress: Progress) -> None:
        plan, site = self._plan, self._make_site()
        progress("Copying the repo")
        copy = Copy(site.repo, site.mirror, self._check_open)
        copy.take_repo(self._source)
        secrets = find_secrets(plan, [f for f in copy.files if ".env" in (f.suffix, f.name[:4])])
        backing = self._backing = Backing(plan, site, secrets, self._stack)
        stage = self._stage = Stage(
            plan, site, copy, backing, self._spool_dir, quick_passwords=self._quick_passwords
        )
        jail = self._jail = Jail(site.containment.tier, stage.view(), site.scratch)
        self._stack.callback(jail.close)
        self._check_open()
        backing.start(jail, progress)
        prepared = self._prepare(site, stage, secrets, jail, progress)
        jail.sweep(besides=backing.processes)
        backing.save(jail)
        progress(f"Starting {plan.name}")
        access = self._describe(site, jail, backing.addresses.app, secrets, prepared)
        trace = self._trace_options(site, access, backing.addresses.ports)
        env = stage.environment(trace, discreet=site.discreet)
        app = App(plan, site, stage, jail, backing, env, access)
        self._stack.callback(app.close)
        app.start()
        self._app = app

    def _make_site(self) -> Site:
        if self._plan.refusal is not None:
            problem, _, next_step = self._plan.refusal.partition("\n")
            raise VinvError(problem, next_step)
        containment = choose_containment()
        if self._plan.python is None and not containment.tier.kernel:
            raise VinvError(
                f"Only Python can be contained on this machine, and {self._plan.name} is not.",
                "Install bubblewrap, and run again.",
            )
        self.limits = containment.limits
        self.discreet &= containment.tier.namespaces
        self._workspace.create_state()
        scratch = Scratch(outside=self._workspace.root.resolve())
        self._stack.callback(scratch.close)
        return Site(self._workspace, containment, scratch, self.discreet)

    def _prepare(
        self, site: Site, stage: Stage, secrets: tuple[str, ...], jail: Jail, progress: Progress
    ) -> bool:
        """Whether there were steps, and all of them succeeded."""
        env, prepared = stage.environment(trace=None), bool(self._plan.prepare)
        output = Output(site, secrets)
        self._stack.callback(output.close)
        for step, command in zip(self._plan.prepare, stage.prepare, strict=True):
            shown = _shown(step, secrets)
            progress(f"Running {shown}")
            output.clear()
            try:
                process = jail.spawn(command, cwd=stage.cwd, env=env, stdout=output.file)
                if (code := process.wait(PREPARE_SECONDS)) != 0:
                    what = "did not finish in time" if code is None else describe_exit(code)
                    next_step = "Correct `prepare` in vinv.toml; `vinv doctor` shows the steps."
                    raise output.failure(f"`{shown}` {what}", next_step)
            except VinvError as error:
                if step.required or not jail.running():
                    raise
                self.limits += (f"Went on after a failed step: {error.problem.splitlines()[0]}",)
                prepared = False
        return prepared

    def _describe(
        self, site: Site, jail: Jail, port: int, secrets: tuple[str, ...], prepared: bool
    ) -> ServiceAccess:
        return ServiceAccess(
            name=self._plan.name,
            port=port if self._plan.kind in ("http", "port") else 0,
            source_root=str(site.on_host(site.repo)),
            dial_socket=jail.dial_socket,
            feedback_socket=str(site.run / "feedback") if self._spool_dir else None,
            isolation=site.containment.tier.name,
            credentials=self._plan.credentials,
            openapi=self._plan.openapi,
            secrets=secrets,
            prepared=prepared,
        )

    def _trace_options(
        self, site: Site, access: ServiceAccess, ports: tuple[int, ...]
    ) -> TraceOptions | None:
        if self._spool_dir is None:
            return None
        return TraceOptions(
            root=str(site.copy),
            spool_dir=str(self._spool_dir),
            # Not under .vinv/: bytecode holds whatever secrets the source does.
            cache_dir=str(site.scratch.folder("run/rewritten")),
            feedback_socket=access.feedback_socket,
            block_network=True,
            allowed_ports=ports,
            secrets=access.secrets,
        )


def _shown(step: PrepareStep, secrets: tuple[str, ...]) -> str:
    words = [redact(word, secrets).replace("{python}", "python") for word in step.command]
    line = shlex.join(Path(w).name if w.startswith("/") else w for w in words)
    return textwrap.shorten(redact(step.shown, secrets) or line, 100, placeholder=" ...")
