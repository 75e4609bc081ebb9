"""Makes any Python that a command starts load the probe."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from vinv.messages.tracing import TraceOptions
from vinv.tracer.probe._vinv_probe import binary, config

PROBE_DIR = Path(__file__).resolve().parent / "probe"

# Shared by everything that this process launches, so that equal strings hash alike across
# restarts. It is never written down, which is what keeps the hashes from being guessed.
_HASH_KEY = secrets.randbits(63)


def recorder_in_use() -> Literal["c", "python"]:
    """The C recorder is there if it was built for this release, and is not switched off."""
    wanted = os.environ.get(config.RECORDER_VARIABLE) != "python"
    return "c" if wanted and binary.load() else "python"


def traced_environment(env: Mapping[str, str], options: TraceOptions) -> dict[str, str]:
    """`env` with the probe added. It holds secrets: pass it to a process, never to a file."""
    paths = [str(PROBE_DIR), *filter(None, [env.get("PYTHONPATH")])]
    return {
        config.RECORDER_VARIABLE: recorder_in_use(),
        **env,
        "PYTHONPATH": os.pathsep.join(paths),
        config.OPTIONS_VARIABLE: msgspec.json.encode(replace(options, secrets=())).decode(),
        config.SECRETS_VARIABLE: msgspec.json.encode(options.secrets).decode(),
        config.KEY_VARIABLE: str(_HASH_KEY),
    }
