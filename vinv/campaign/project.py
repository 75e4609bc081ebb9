"""What to import, and with which interpreter. Nothing of the user's is run."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from vinv.messages.plan import ServicePlan
from vinv.messages.probe import CODE
from vinv.messages.settings import Settings
from vinv.services.discovery.building import Builder
from vinv.services.discovery.interpreters import Interpreter, find_interpreter, named_interpreter
from vinv.services.discovery.repo import TOP, Repo, remoteness
from vinv.workspace.layout import Workspace

MOST_MODULES = 2000
_TOOLING = frozenset(
    {"setup", "noxfile", "fabfile", "tasks", "manage", "versioneer", "conf", "wsgi", "asgi"}
)
_NOT_FOR_CALLERS = frozenset({"migrations", "alembic", "_vendor", "vendored", "extern", "__main__"})


@dataclass(frozen=True)
class Project:
    modules: dict[str, str]  # each one's file, by its dotted name
    tests: tuple[str, ...]
    documents: tuple[str, ...]  # prose that may hold examples
    import_paths: tuple[str, ...]


def read_project(repo: Repo, skip: Sequence[str] = ()) -> Project:
    found = {file: _import_root(repo, file) for file in repo.sources if not remoteness(file)}
    found = {file: root for file, root in found.items() if _is_importable(file.relative_to(root))}
    # Beside a package, loose files are scripts, and importing a script runs it.
    if any(file.parent != root for file, root in found.items()):
        found = {f: root for f, root in found.items() if f.parent != root or root.name == "src"}
    nearest = sorted(found, key=lambda file: (len(file.parts), file.stem != "__init__"))
    modules = {_module_name(f.relative_to(found[f])): str(f) for f in nearest[:MOST_MODULES]}
    return Project(
        modules={n: f for n, f in modules.items() if not any(fnmatchcase(n, p) for p in skip)},
        tests=tuple(str(file) for file in repo.sources if remoteness(file) == 2),
        documents=tuple(str(file) for file in repo.files if file.suffix in (".md", ".rst")),
        import_paths=tuple(dict.fromkeys([*map(str, found.values()), "."])),
    )


def plan_for(
    workspace: Workspace, project: Project, settings: Settings, progress: Callable[[str], None]
) -> ServicePlan:
    """A world with no app in it. Builds an environment under `.vinv/` if there is none."""
    interpreter = _interpreter(workspace, project, settings, progress)
    return ServicePlan(
        name=CODE,
        command=("{python}", "-S", "-c", ""),
        kind="cli",
        python=str(interpreter.python),
        import_paths=project.import_paths,
        env={"PYTHONHASHSEED": "0", "TZ": "UTC"},
    )


def _interpreter(
    workspace: Workspace, project: Project, settings: Settings, progress: Callable[[str], None]
) -> Interpreter:
    repo = Repo(workspace.root)
    for named in _named_pythons(settings):
        return named_interpreter(repo, named)
    files = [Path(file) for file in project.modules.values()]
    folder = repo.project_of(Path(os.path.commonpath([f.parent for f in files])) if files else TOP)
    found = find_interpreter(repo, folder, "")
    return found or Builder(workspace, repo, progress, True).environment(folder, asgi=False)


def _named_pythons(settings: Settings) -> Iterator[str]:
    every = (settings.campaign.python, *(each.python for each in settings.services.values()))
    return filter(None, every)


def _import_root(repo: Repo, file: Path) -> Path:
    project = repo.project_of(file.parent)
    for name in ("src", "lib"):
        if file.is_relative_to(project / name) and not repo.has(project / name / "__init__.py"):
            return project / name
    packages = [folder for folder in file.parents if repo.has(folder / "__init__.py")]
    return packages[-1].parent if packages else project


def _is_importable(relative: Path) -> bool:
    parts = relative.with_suffix("").parts
    tooling = len(parts) == 1 and parts[0] in (*_TOOLING, "__init__")
    return not tooling and all(p.isidentifier() and p not in _NOT_FOR_CALLERS for p in parts)


def _module_name(relative: Path) -> str:
    return ".".join(relative.with_suffix("").parts).removesuffix(".__init__")
