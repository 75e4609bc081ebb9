"""Write down what discovery decided, as `vinv.toml`."""

import json

import msgspec
import tomlkit

from vinv.messages.doctor import WrittenSettings
from vinv.messages.errors import VinvError
from vinv.messages.settings import SETTINGS_VERSION
from vinv.services.discovery import preview
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import SETTINGS_FILE, load_settings, settings_file

HEADING = "# Whatever is left out is discovered. `vinv doctor` shows the outcome.\n"


def write_settings(workspace: Workspace, *, force: bool = False) -> WrittenSettings:
    """Variables and accounts are left to discovery, so no secret is written."""
    existing = settings_file(workspace)
    if existing and not force:
        raise VinvError(
            f"{existing.name} already holds vinv's settings.",
            f"`vinv init --force` writes {SETTINGS_FILE} afresh, with those settings but not "
            "their comments.",
        )
    settings = load_settings(workspace)
    found = {each.plan.name: each.settings for each in preview(workspace, settings)}
    complete = msgspec.structs.replace(settings, services=settings.services | found)
    document = {"version": SETTINGS_VERSION, **json.loads(msgspec.json.encode(complete))}
    for service in document["services"].values():
        if len(steps := service.get("prepare", ())) > 1:
            service["prepare"] = tomlkit.item(steps).multiline(True)
    text = HEADING + tomlkit.dumps(document)
    file = workspace.root / SETTINGS_FILE
    try:
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise VinvError(f"Cannot write {file}: {error.strerror}.", "Make it writable.") from error
    return WrittenSettings(str(file), tuple(found), text)
