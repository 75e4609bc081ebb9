"""Finds the model that the settings name, and fetches it when asked to."""

import fcntl
import functools
import hashlib
import importlib.util
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from vinv.index.vectors.texts import RECIPE
from vinv.messages.errors import VinvError
from vinv.messages.settings import DEFAULT_MODEL, SearchSettings
from vinv.messages.vectors import Downloaded
from vinv.workspace.layout import Workspace, user_state
from vinv.workspace.settings import load_settings

DEFAULT_REVISION = "9b5b096411652ec1189c68fcfb90d0a82c5b45af"  # the one that was measured
MODELS_FORMAT = 1  # raise it when conversion changes
MODEL_VARIABLE = "VINV_MODEL"
NO_MODEL = "none"
_EXTRA = ("llama_cpp", "sqlite_vec", "gguf", "safetensors", "huggingface_hub")
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>\w[\w.+/-]*\.gguf))?")


@dataclass(frozen=True)
class Model:
    file: Path
    fingerprint: str  # vectors are comparable only under one fingerprint
    query_prefix: str
    document_prefix: str


def search_settings(workspace: Workspace) -> SearchSettings:
    settings = load_settings(workspace).search
    return replace(settings, model=os.environ.get(MODEL_VARIABLE) or settings.model)


@functools.cache
def has_extra() -> bool:
    return all(map(importlib.util.find_spec, _EXTRA))


def why_disabled(settings: SearchSettings) -> VinvError | None:
    if settings.model.lower() == NO_MODEL:
        return VinvError(
            f'`search.model` or {MODEL_VARIABLE} is "none".',
            "Remove that setting and run `vinv index` to search by meaning too.",
        )
    if not has_extra():
        return VinvError(
            "vinv's `embed` extra is not installed.",
            "To search by meaning too, run `scripts/setup --embed` in vinv's checkout (or install"
            " it as `PATH[embed]`), then `vinv index`.",
        )
    return None


def find_model(workspace: Workspace) -> Model:
    """Never uses the network. Raises `VinvError`, which says how to get what is missing."""
    settings = search_settings(workspace)
    if reason := why_disabled(settings):
        raise reason
    file = _model_file(workspace.root, settings.model)
    if not os.path.isfile(file):
        raise VinvError(
            f"The model {settings.model} has not been fetched.",
            "Run `vinv index` to fetch it and search by meaning too.",
        )
    status = file.stat()
    fingerprint = _digest(status.st_size, status.st_mtime_ns, settings.document_prefix, RECIPE)
    return Model(file, fingerprint, settings.query_prefix, settings.document_prefix)


def fetch_model(workspace: Workspace, downloaded: Downloaded) -> None:
    """Download or convert the model if need be. A kill leaves no half-made model behind."""
    root, settings = workspace.root, search_settings(workspace)
    target = _model_file(root, settings.model)
    if os.path.isfile(target):
        return
    from vinv.index.vectors.convert import convert
    from vinv.index.vectors.hub import download, download_for_conversion

    scratch = target.with_suffix(".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if target.is_file():  # another vinv was quicker
                return
            scratch.mkdir(exist_ok=True)
            made = scratch / "converted.gguf"
            if os.path.isdir(folder := _local(root, settings.model)):
                convert(folder, made)
            elif (name := _hub_name(settings.model))["file"]:
                made = download(name["repo"], name["file"], None, scratch, downloaded)
            else:
                revision = DEFAULT_REVISION if settings.model == DEFAULT_MODEL else None
                download_for_conversion(name["repo"], revision, scratch, downloaded)
                convert(scratch, made)
            made.replace(target)
            shutil.rmtree(scratch)
    except OSError as error:
        raise VinvError(
            f"Cannot prepare the model {settings.model}: {error}.",
            f"Check that file, and that {target.parent} is writable and has room.",
        ) from error


def _model_file(root: Path, name: str) -> Path:
    local = _local(root, name)
    if os.path.isfile(local):  # unlike Path's, false for a name that no file could have
        return local
    if os.path.isdir(local):
        saved = [path.stat().st_mtime_ns for path in local.glob("*.safetensors")]
        key = _digest(local, saved)
    else:
        key = _digest(_hub_name(name)[0], name == DEFAULT_MODEL and DEFAULT_REVISION)
    return user_state() / "models" / f"v{MODELS_FORMAT}" / f"{Path(name).stem}-{key}.gguf"


def _local(root: Path, name: str) -> Path:
    return Path.home() / name[2:] if name.startswith("~/") else root / name


def _hub_name(name: str) -> re.Match[str]:
    match = _HUB_NAME.fullmatch(name)
    if not match or match["repo"].lower().endswith(".gguf"):
        raise VinvError(
            f"There is no model at {name}.",
            "Set `search.model` to a GGUF file, or to OWNER/REPO/FILE.gguf on Hugging Face.",
        )
    return match


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
