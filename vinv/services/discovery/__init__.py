"""Work out how to start a repo's services, by reading it. Nothing of the user's is run."""

import os
from collections.abc import Callable
from pathlib import Path

from vinv.messages.plan import PrepareStep, ServicePlan
from vinv.messages.settings import Settings
from vinv.services.discovery import syntax
from vinv.services.discovery.apps import AppIndex
from vinv.services.discovery.repo import Repo
from vinv.workspace.layout import Workspace


def discover(
    workspace: Workspace, settings: Settings, progress: Callable[[str], None] = lambda _: None
) -> tuple[ServicePlan, ...]:
    repo = Repo(workspace.root)
    found = [
        workspace.root / ".venv",
        workspace.root / "venv",
        Path(os.environ.get("VIRTUAL_ENV", "")),
    ]
    python = next((str(f / "bin/python") for f in found if (f / "bin/python").exists()), None)
    name = workspace.root.name
    for file in repo.sources:
        if file.name == "manage.py" and "django" in repo.text(file):
            manage = ("{python}", "manage.py")
            return (
                ServicePlan(
                    name,
                    (*manage, "runserver", "--noreload", "127.0.0.1:{port}"),
                    framework="django",
                    directory=str(file.parent),
                    python=python,
                    prepare=(PrepareStep((*manage, "migrate", "--noinput")),),
                ),
            )
    for app in AppIndex(repo).servable():
        root = syntax.import_root(repo, app.file)
        target = f"{syntax.module_name(app.file, root)}:{app.name}"
        command: tuple[str, ...] = ("uvicorn", target, *["--factory"] * app.factory)
        if app.framework == "flask":
            command = ("flask", "--app", target, "run", "--no-reload", "--no-debugger")
        return (
            ServicePlan(
                name,
                ("{python}", "-m", *command, "--port", "{port}"),
                framework=app.framework,
                directory=str(root),
                python=python,
                import_paths=(str(root),),
            ),
        )
    return ()
