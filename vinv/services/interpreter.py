"""What a project's interpreter needs to be able to read."""

import os
import subprocess
from pathlib import Path

import msgspec

from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.sandbox.jail import loader_settings

_QUESTION = """
import glob, json, os, site, sys
from urllib.parse import unquote
editable = []
for folder in sys.path:
    for note in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        with open(note, "rb") as file:
            origin = json.load(file)
        if origin.get("dir_info", {}).get("editable"):
            editable.append(unquote(origin["url"].partition("://")[2]))
print()
print(json.dumps({
    "executable": sys.executable,
    "folders": [sys.prefix, sys.base_prefix, *filter(os.path.isabs, sys.path), *editable],
    "user_base": site.getuserbase() if site.getusersitepackages() in sys.path else None,
}))
"""


class Interpreter(Record):
    executable: str  # the real one, where the plan named a version manager's shim
    folders: tuple[str, ...]
    user_base: str | None


def inspect_interpreter(python: str, cwd: Path) -> Interpreter:
    kept = ("PATH", "HOME", "PYENV_ROOT", "PYENV_VERSION", "PYTHONUSERBASE")
    env = {name: os.environ[name] for name in kept if name in os.environ}
    # The working folder picks a shim's version, but the repo's modules must not be imported.
    code = "import sys; sys.path[:] = filter(None, sys.path)" + _QUESTION
    try:
        answer = subprocess.run(
            [python, "-B", "-c", code],
            cwd=cwd,
            env={**env, **loader_settings()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
        return msgspec.json.decode(answer.stdout.rstrip().rpartition(b"\n")[2], type=Interpreter)
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").splitlines()
        cause = said[-1] if said else getattr(error, "strerror", None) or "it gave no answer"
        raise VinvError(
            f"The project's interpreter, {python}, does not run: {cause}.",
            "Rebuild the environment, or set `python` in vinv.toml.",
        ) from error
