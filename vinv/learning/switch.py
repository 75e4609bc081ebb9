"""Whether vinv learns in a repo."""

import os

from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

VARIABLE = "VINV_LEARN"
_ON, _OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")


def why_off(workspace: Workspace) -> str:
    """Empty while it is on. A wish that cannot be read turns it off, and fails no query or fix."""
    if said := os.environ.get(VARIABLE, "").strip().lower():
        if said in _ON:
            return ""
        return f"{VARIABLE} is {'off' if said in _OFF else 'neither `on` nor `off`'}."
    try:
        return "" if load_settings(workspace).learn else "The settings say `learn = false`."
    except VinvError as error:
        return f"The settings cannot be read: {error.problem}"
