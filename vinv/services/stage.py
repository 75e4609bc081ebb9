"""Turns a plan into what its commands run with: the copy, the jail's view and the environment."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.messages.tracing import TraceOptions
from vinv.sandbox.copy import Copy
from vinv.sandbox.guest_settings import GuestSettings, with_guest
from vinv.sandbox.jail import loader_settings
from vinv.sandbox.view import View, user_name
from vinv.services.interpreter import inspect_interpreter
from vinv.services.relocate import Relocation
from vinv.services.site import Site
from vinv.services.stores.backing import Backing
from vinv.services.stores.server import installation
from vinv.tracer.launch import traced_environment


class Stage:
    """Making one finishes the copy: after that, nothing outside the jail follows a path in it."""

    def __init__(
        self,
        plan: ServicePlan,
        site: Site,
        copy: Copy,
        backing: Backing,
        spool_dir: Path | None,
        *,
        quick_passwords: bool,
    ) -> None:
        self._quick_passwords = quick_passwords
        self._plan, self._site, self._copy, self._backing = plan, site, copy, backing
        if not site.on_host(site.repo / plan.directory).is_dir():
            raise VinvError(
                f"The folder of {plan.name}, {plan.directory}, does not exist.",
                "Correct `directory` in vinv.toml.",
            )
        self.cwd = site.copy / plan.directory
        self._python = None
        if plan.python is not None:
            folder = site.repo / plan.directory  # Another version's may not exist in the repo.
            self._python = inspect_interpreter(
                plan.python, folder if folder.is_dir() else site.repo
            )
        self._bytecode = site.workspace.cache.resolve() / "bytecode"
        self.shared = (site.run, self._bytecode, *([spool_dir] if spool_dir else []))
        for folder in (*self.shared, site.on_host(site.home), site.on_host(site.tmpdir)):
            folder.mkdir(parents=True, exist_ok=True)
        self._relocation = Relocation(site, copy)
        self._variables = self._app_variables()
        self.command = self.filled_command(plan.command)
        self.prepare = [self.filled_command(step.command) for step in plan.prepare]
        for name, text in plan.files.items():
            self._write(name, self._fill(text))
        self._relocation.settings_files()
        if not site.isolated:
            copy.link_lent()

    def view(self) -> View:
        servers, addresses = self._backing.servers, self._backing.addresses
        needed = [path for path in self._needed() if not self._is_copied(path)]
        return View(
            mirror=self._site.mirror,
            copies=(self._site.repo,),
            readable=(*self._copy.lent, *needed, *(p for s in servers for p in s.readable)),
            writable=(*self.shared, *(p for s in servers for p in s.writable)),
            hosts=addresses.hosts,
            ports=addresses.ports,
        )

    def environment(self, trace: TraceOptions | None, *, discreet: bool = False) -> dict[str, str]:
        site, addresses = self._site, self._backing.addresses
        shimmed = () if site.containment.tier.kernel else (site.mirror, *self.shared)
        guest = GuestSettings(
            original=str(site.repo),
            copy=str(site.copy),
            bytecode=str(self._bytecode),
            moves=addresses.moves,
            disposable=addresses.disposable,
            postgres=addresses.servers.get("postgres"),
            guard_drivers=not site.containment.stops_native_clients,
            writable=tuple(map(str, shimmed)),
            ports=addresses.ports,
            quick_passwords=self._quick_passwords,
            discreet=discreet,
        )
        env = self._variables if trace is None else traced_environment(self._variables, trace)
        return with_guest(env, guest)

    def _app_variables(self) -> dict[str, str]:
        """Nothing comes from the user's shell but where to find programs and libraries."""
        env = {
            "USER": user_name(),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "NO_COLOR": "1",
            "UVICORN_LOOP": "asyncio",  # uvloop connects from C, where no refusal can be named.
            **loader_settings(),
        }
        if self._python and self._python.user_base:
            env["PYTHONUSERBASE"] = self._python.user_base
        for server in self._backing.servers:
            env |= server.app_defaults
        for name, value in self._backing.addresses.repoint(self._plan.env).items():
            env[name] = self._fill(self._relocation.value(value))
        imports = [str(self._site.copy / path) for path in self._plan.import_paths]
        return {
            **env,
            "HOME": str(self._site.inside(self._site.home)),
            "TMPDIR": str(self._site.inside(self._site.tmpdir)),
            "PWD": str(self.cwd),
            "PATH": os.pathsep.join(self._program_folders(env.get("PATH", ""))),
            "PYTHONPATH": os.pathsep.join(filter(None, [*imports, env.get("PYTHONPATH")])),
        }

    def _program_folders(self, planned: str) -> list[str]:
        project = [os.path.dirname(self._python.executable)] if self._python else []
        own = os.path.dirname(sys.executable) if sys.prefix != sys.base_prefix else None
        shell = [folder for folder in os.get_exec_path() if folder != own and os.path.isabs(folder)]
        folders = [*project, *planned.split(os.pathsep), *shell, *os.defpath.split(os.pathsep)]
        return list(dict.fromkeys(filter(None, folders)))

    def filled_command(self, command: Sequence[str]) -> list[str]:
        # A path into the environment stays real, since only the repo's own files are copied.
        return [
            word if self._is_lent(word) else self._fill(self._relocation.value(word))
            for word in command
        ]

    def _is_lent(self, word: str) -> bool:
        folders = (*self._copy.lent, *map(Path, self._plan.readable), self._site.repo / ".vinv")
        return any(Path(word).is_relative_to(folder) for folder in folders)

    def _fill(self, text: str) -> str:
        text = text.replace("{port}", str(self._backing.addresses.app))
        text = text.replace("{python}", self._python.executable if self._python else "python3")
        return text.replace("{root}", str(self._site.copy))

    def _write(self, name: str, text: str) -> None:
        real = Path(os.path.normpath(self._site.repo / name))
        file = self._site.on_host(real)
        if not file.parent.resolve().is_relative_to(self._site.mirror):
            raise VinvError(f"{name} lies outside the copy of the repo.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(os.fsencode(text))
        if real not in self._copy.files:
            self._copy.files.append(real)

    def _needed(self) -> Iterator[Path]:
        yield from map(Path, self._plan.readable)
        yield from map(Path, filter(os.path.isabs, self._variables["PYTHONPATH"].split(os.pathsep)))
        for folders in loader_settings().values():
            yield from map(Path, filter(os.path.isabs, folders.split(os.pathsep)))
        if self._python is not None:
            yield from map(Path, (self._python.executable, *self._python.folders))
        for program, *arguments in (self.command, *self.prepare):
            yield from (Path(word) for word in arguments if _is_program(word))
            found = shutil.which(program, path=self._variables["PATH"])
            if found and os.path.isabs(found):
                yield from (Path(found), *installation(Path(found).resolve()))

    def _is_copied(self, path: Path) -> bool:
        """Whether showing the real thing would hide its copy."""
        real = path.resolve()
        in_repo = real.is_relative_to(self._site.repo)
        return in_repo and not self._is_lent(str(real)) and self._site.on_host(real).exists()


def _is_program(word: str) -> bool:
    return os.path.isabs(word) and os.path.isfile(word) and os.access(word, os.X_OK)
