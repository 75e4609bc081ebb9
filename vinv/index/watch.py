"""Waiting, at no cost, for a save that the index should follow."""

import os

from vinv.index.languages import language_of
from vinv.index.survey import Survey
from vinv.workspace.watch import until_changed


async def until_outdated(survey: Survey) -> None:
    folders = set(survey.folders)

    def matters(path: str) -> bool:
        is_folder = f"{path}/" in folders or os.path.isdir(path)
        return is_folder or path.endswith("/.gitignore") or language_of(path) is not None

    await until_changed(folders, matters, lambda: not survey.is_current())
