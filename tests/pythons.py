"""The interpreters that the probe supports."""

import functools
import subprocess

from uv import find_uv_bin

VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")


@functools.cache
def find_python(version):
    found = subprocess.run(
        [find_uv_bin(), "python", "find", "--system", "--no-project", version],
        capture_output=True,
        text=True,
        check=False,
    )
    assert found.returncode == 0, f"The tests need Python {version}: `uv python install {version}`"
    return found.stdout.strip()
