"""Build an environment under `.vinv/` for a project that has none."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from vinv.messages.errors import VinvError
from vinv.services.discovery.interpreters import OLDEST_PYTHON, Interpreter
from vinv.services.discovery.repo import Repo, upward
from vinv.services.discovery.requirements import (
    Requirements,
    parse_requirement,
    read_requirements,
    standard_specifier,
)
from vinv.workspace.layout import Workspace

RECIPE_VERSION = 1
INSTALL_TIMEOUT_S = 1200
_STAMP = "vinv-inputs"
_OWN_ENVIRONMENT = "Create the project's environment as .venv, or set `python` in vinv.toml."


@dataclass(frozen=True)
class Builder:
    workspace: Workspace
    repo: Repo
    progress: Callable[[str], None]
    enabled: bool  # when not, it only says what it would build

    def environment(self, project: Path, *, asgi: bool) -> Interpreter:
        """Reused for as long as what the project asks for stays the same."""
        wanted = read_requirements(self.repo, project)
        lock = self._uv_lock(project)
        python = self._python_request(project)
        inputs = (RECIPE_VERSION, python, wanted, asgi, lock and _digest(self.repo.root / lock))
        stamp = hashlib.sha256(repr(inputs).encode()).hexdigest()
        prefix = self.workspace.cache / "envs" / "-".join(("env", *project.parts))
        if self.repo.root != self.repo.home and not _is_current(prefix, stamp):
            # Two versions that run side by side must not rebuild each other's.
            prefix = prefix.with_name(f"{prefix.name}-{stamp[:8]}")
        source = lock or wanted.source or "nothing but Python"
        built = Interpreter(prefix / "bin/python", f"built by vinv from {source}")
        if _is_current(prefix, stamp) and built.python.exists():
            return built
        if not self.enabled:
            promised = frozenset({*wanted.names, *["uvicorn"] * asgi})
            return Interpreter(built.python, f"`vinv run` will build it from {source}", promised)
        with self._making(prefix, stamp) as needed:
            if needed:
                self.progress(f"No environment found. Building one in .vinv/ from {source}")
                self._uv(project, ["venv", "--no-project", "--python", python, str(prefix)])
                self._install(project, built, self._exported(project) if lock else wanted, asgi)
                self._register(project, Interpreter(built.python, ""))
        return built

    def spare(self, interpreter: Interpreter, *packages: str) -> Path:
        """A folder that holds what an environment lacks, such as a server."""
        version = ".".join(map(str, interpreter.version or OLDEST_PYTHON))
        folder = self.workspace.cache / "envs" / "-".join((*packages, version))
        stamp = str(RECIPE_VERSION)
        if self.enabled and not _is_current(folder, stamp):
            with self._making(folder, stamp) as needed:
                if needed:
                    self.progress(f"The environment has no {packages[0]}. Putting it in .vinv/")
                    target = ["--python", sys.executable, "--python-version", version]
                    self._uv(
                        Path(), ["pip", "install", *target, "--target", str(folder), *packages]
                    )
        return folder

    @contextmanager
    def _making(self, folder: Path, stamp: str) -> Iterator[bool]:
        """The stamp is written last, so a build that was killed is started afresh."""
        self.workspace.create_state()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            orphaned = (folder / "pyvenv.cfg").exists() and not (folder / "bin/python").exists()
            needed = orphaned or not _is_current(folder, stamp)
            if needed:
                shutil.rmtree(folder, ignore_errors=True)
            yield needed
            (folder / _STAMP).write_text(stamp)

    def _uv_lock(self, project: Path) -> Path | None:
        """The project's own, or that of the workspace which it is a member of."""
        for folder in upward(project):
            shared = self.repo.toml(folder / "pyproject.toml", "tool", "uv", "workspace")
            member = shared and self.repo.has_file(project / "pyproject.toml")
            if self.repo.has_file(folder / "uv.lock") and (folder == project or member):
                return folder / "uv.lock"
        return None

    def _python_request(self, project: Path) -> str:
        file = project / "pyproject.toml"
        poetry = self.repo.toml(file, "tool", "poetry", "dependencies").get("python", "")
        required = self.repo.toml(file, "project").get("requires-python") or poetry
        pinned = "\n".join(self.repo.text(above / ".python-version") for above in upward(project))
        if minor := re.search(r"^3\.[1-9]\d\b", pinned, re.M):
            return minor[0]
        oldest = ">=" + ".".join(map(str, OLDEST_PYTHON))
        return ",".join(filter(None, [oldest, standard_specifier(str(required))]))

    def _exported(self, project: Path) -> Requirements:
        export = ["export", "--frozen", "--no-hashes", "--no-annotate", "--no-header"]
        lines = self._uv(project, [*export, "--no-emit-workspace"]).splitlines()
        return Requirements(lines=[line for line in lines if not line.startswith(("-e", ".", "/"))])

    def _install(self, project: Path, built: Interpreter, wanted: Requirements, asgi: bool) -> None:
        pins = built.prefix / "pins.txt"
        pins.write_text("\n".join(_prebuilt(pin) for pin in wanted.pins if "://" not in pin))
        install = ["pip", "install", "--compile-bytecode", "--python", str(built.python)]
        install += ["--constraints", str(pins), "--requirements", "-"]
        essential = [*map(_prebuilt, wanted.lines), *["uvicorn"] * asgi]
        if wanted.development:
            try:
                self._uv(project, install, [*essential, *map(_prebuilt, wanted.development)])
            except VinvError:
                self.progress("The development dependencies did not install. Leaving them out")
            else:
                return
        self._uv(project, install, essential)

    def _register(self, project: Path, built: Interpreter) -> None:
        """Lets `importlib.metadata` find the project, which installing would mean running."""
        declared = self.repo.toml(project / "pyproject.toml", "project")
        name, version = declared.get("name"), declared.get("version", "0")
        if re.fullmatch(r"[\w.-]+ [\w.+!]+", f"{name} {version}") and name:
            record = built.sites[0] / f"{re.sub(r'[.-]', '_', name)}-{version}.dist-info"
            record.mkdir(exist_ok=True)
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            (record / "METADATA").write_text(metadata)

    def _uv(self, project: Path, arguments: list[str], lines: Sequence[str] = ()) -> str:
        """Requirements go by stdin, because an index's URL may hold a password."""
        try:
            done = subprocess.run(
                [find_uv_bin(), "--color", "never", "--no-progress", *arguments],
                input="\n".join(lines),
                cwd=self.repo.root / project,
                env={name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"},
                capture_output=True,
                text=True,
                timeout=INSTALL_TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            problem = f"Installing the dependencies took more than {INSTALL_TIMEOUT_S} s."
            raise VinvError(problem, _OWN_ENVIRONMENT) from error
        if done.returncode:
            said = re.sub(r"://[^/\s]*@", "://***@", "\n".join(done.stderr.splitlines()[-12:]))
            raise VinvError(
                f"uv could not install what the project needs:\n{said}", _OWN_ENVIRONMENT
            )
        return done.stdout


def _prebuilt(line: str) -> str:
    """Postgres drivers as wheels, so that no compiler or headers are needed."""
    parsed = parse_requirement(line)
    if parsed and parsed.name.lower() in ("psycopg2", "psycopg-c"):
        parsed.name = parsed.name.removesuffix("-c") + "-binary"
    elif parsed and parsed.name.lower() == "psycopg" and "c" in parsed.extras:
        parsed.extras = parsed.extras - {"c"} | {"binary"}
    else:
        return line
    return str(parsed)


def _is_current(folder: Path, stamp: str) -> bool:
    return (folder / _STAMP).is_file() and (folder / _STAMP).read_text() == stamp


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
