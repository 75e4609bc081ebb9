"""An environment for `harbor run` that needs no container. It is imported by Harbor's own Python.

It is bubblewrap around this machine's /usr, with no network. Of the Dockerfile it does only the
checkout, so it serves tasks that need the standard library alone.
"""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

PYTHON = Path(sys.executable).resolve()
SYSTEM = ("/usr", "/bin", "/lib", "/lib64", str(PYTHON.parents[1]))
FOLDERS = ("app", "tmp", "python", "logs/agent", "logs/artifacts", "logs/verifier")


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_hostnames=True,
            network_allowlist_wildcard_hostnames=True,
            dynamic_network_policy=True,
        )

    async def _apply_network_policy(self, network_policy):
        """Whatever is allowed, there is no network."""

    def _validate_definition(self):
        assert (self.environment_dir / "checkout.sh").is_file()

    async def start(self, force_build):
        self._root = Path(tempfile.mkdtemp(prefix="harbor-root-"))
        for folder in FOLDERS:
            self._at(folder).mkdir(parents=True)
        for name in ("python", "python3"):
            self._at(f"python/{name}").symlink_to(PYTHON)
        await self.upload_dir(self.environment_dir, "/vinv-base")
        built = await self.exec("sh /vinv-base/checkout.sh && rm -r /vinv-base")
        assert built.return_code == 0, built.stderr

    async def stop(self, delete):
        shutil.rmtree(self._root, ignore_errors=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        given = {"PATH": "/python:/usr/bin:/bin", "HOME": "/tmp", "PYTHONPATH": "/app"}
        process = await asyncio.create_subprocess_exec(
            *(shutil.which("bwrap"), "--unshare-all", "--die-with-parent"),
            *("--bind", self._root, "/", "--dev", "/dev", "--chdir", cwd or "/app"),
            *(word for folder in SYSTEM for word in ("--ro-bind-try", folder, folder)),
            *("bash", "-c", command),
            env=given | (self._merge_env(env) or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = (text.decode() for text in await process.communicate())
        return ExecResult(stdout=stdout, stderr=stderr, return_code=process.returncode)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._at(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._at(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._at(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._at(source_dir), target_dir, dirs_exist_ok=True)

    def _at(self, path):
        return self._root / str(path).lstrip("/")
