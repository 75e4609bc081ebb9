"""What a start command runs: which file of the project, which app, what kind of service."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from vinv.services.discovery import shell, syntax
from vinv.services.discovery.apps import App, AppIndex
from vinv.services.discovery.declared import locate
from vinv.services.discovery.envfiles import OWN_NAMES, find_env_files
from vinv.services.discovery.repo import Repo
from vinv.services.discovery.shell import PYTHON, Command

Kind = Literal["http", "port", "mcp", "cli"]

REFERENCE = re.compile(r"([A-Za-z_][\w.-]*):([A-Za-z_]\w*)(\(.*\))?")
_OTHER_LANGUAGES = re.compile(
    r"bundle|bun|cargo|deno|dotnet|go|java|node|np[mx]|php|pnpm|ruby|yarn"
)
_FLASK_APP = re.compile(r"""^\s*(?:export )?FLASK_APP\s*=\s*["']?([\w./:-]+(\(.*\))?)""", re.M)
_SETUP_SCRIPTS = re.compile(r"console_scripts\W+([^\][]*)")
DJANGO_ENTRY = re.compile(r"execute_from_command_line|get_[wa]sgi_application")
SETTINGS_MODULE = re.compile(r"""DJANGO_SETTINGS_MODULE["']\W+["']([\w.]+)["']""")
# What a script imports, and the call with which it starts to serve.
_SCRIPT_SERVERS: tuple[tuple[str, str, Kind, str], ...] = (
    ("aiohttp", r"run_app\(|TCPSite\(", "http", "aiohttp"),
    ("tornado", r"\.listen\(|\.bind\(|bind_sockets\(", "http", "tornado"),
    ("(fast)?mcp", r"""transport\s*=\s*["'](sse|(streamable-)?http)""", "port", "mcp"),
    ("(fast)?mcp", r"stdio_server\(|(FastMCP|MCPServer)\([\s\S]*\.run\(", "mcp", "mcp"),
    ("bottle", r"\brun\(", "http", "bottle"),
    ("uvicorn", r"\brun\(|Server\(", "http", "asgi"),
    ("waitress|wsgiref", r"\bserve\(|make_server\(", "http", "wsgi"),
    (r"http\.server", r"serve_forever\(", "http", ""),
    ("grpc|socketserver|asyncio", r"add_insecure_port\(|serve_forever\(", "port", ""),
)


@dataclass(frozen=True)
class Entry:
    kind: Kind = "http"
    framework: str = ""
    file: Path | None = None
    root: Path | None = None  # the folder from which `file` is imported
    app: App | None = None
    reference: str = ""  # `module:name`, with any arguments
    is_python: bool = True


def identify(repo: Repo, apps: AppIndex, command: Command, folder: Path) -> Entry:
    if _OTHER_LANGUAGES.fullmatch(Path(command[0]).name):
        return Entry("port", is_python=False)
    module = shell.module_of(command)
    framework = module if module in ("django", "flask") else ""
    for written in _mentions(repo, command, folder):
        if entry := _entry_for(repo, apps, written, folder, as_script=_runs_script(command)):
            return replace(entry, framework=entry.framework or framework)
    reference = next((word for word in command if REFERENCE.fullmatch(word)), "")
    return Entry(framework=framework, reference=reference)


def script_server(repo: Repo, file: Path) -> tuple[Kind, str] | None:
    """The kind and framework of the server that this module starts itself, if it does."""
    text = repo.text(file)
    for package, start, kind, framework in _SCRIPT_SERVERS:
        imports = re.search(rf"^\s*(from |import (.*, *)?)({package})\b", text, re.M)
        if imports and re.search(start, text):
            return kind, framework
    return None


def console_scripts(repo: Repo, project: Path) -> dict[str, str]:
    file = project / "pyproject.toml"
    scripts = repo.toml(file, "tool", "poetry", "scripts") | repo.toml(file, "project", "scripts")
    listed = repo.ini(project / "setup.cfg", "options.entry_points").get("console_scripts", "")
    if in_setup := _SETUP_SCRIPTS.search(repo.text(project / "setup.py")):
        listed += in_setup[1]
    scripts = dict(re.findall(r"([\w.-]+) *= *([\w.]+:[\w.]+)", listed)) | scripts
    return {name: target for name, target in scripts.items() if isinstance(target, str)}


def flask_app_setting(repo: Repo, folder: Path) -> str | None:
    files = reversed(find_env_files(repo, [folder], OWN_NAMES))
    found = (_FLASK_APP.search(repo.text(file)) for file in files)
    return next((setting[1] for setting in found if setting), None)


def _runs_script(command: Command) -> bool:
    served = shell.module_of(command) in {*shell.MODULE_PROGRAMS, "waitress"}
    return not served and not command[0].startswith(("vinv:", "waitress"))


def _mentions(repo: Repo, command: Command, folder: Path) -> Iterator[str]:
    """The words that may name the project's code, the likeliest first."""
    module = shell.module_of(command)
    if module == "flask":
        named = shell.option(command, "--app", "-A") or flask_app_setting(repo, folder)
        yield from [named] if named else ["wsgi", "app"]
        return
    if Path(command[0]).name in ("sh", "bash"):
        for inner in reversed(list(shell.commands_in(command[-1]))):
            yield from _mentions(repo, inner, folder) if len(inner) > 1 else ()
    yield from (word for word in command if REFERENCE.fullmatch(word))
    if command[0] != PYTHON:
        script = console_scripts(repo, repo.project_of(folder)).get(command[0])
        yield from [script] if script else ()
    elif not module or module == "fastapi":
        yield from (word for word in command if word.endswith(".py"))
    elif module == "gunicorn":
        # With no name after it, a module means its `application`.
        yield from (w for w in command[3:] if re.fullmatch(r"[\w.]*wsgi", w))
        operands = (w for before, w in pairwise(command[1:]) if not before.startswith("-"))
        yield from (w for w in operands if re.fullmatch(r"[A-Za-z_][\w.]*", w))
    elif module not in shell.MODULE_PROGRAMS:
        yield from (f"{module}.__main__", module)


def _entry_for(
    repo: Repo, apps: AppIndex, written: str, folder: Path, *, as_script: bool
) -> Entry | None:
    module, _, expression = written.partition(":")
    located = _locate_module(repo, module, folder)
    if located is None:
        return None
    file, root = located
    if DJANGO_ENTRY.search(repo.text(file)):
        return Entry("http", "django", file, root)
    name = expression.partition("(")[0]
    app = (apps.find(file, name) if name else None) or apps.within(file)
    if as_script:
        if server := _server_behind(repo, file):
            kind, framework = server
            return Entry(kind, app.framework if app else framework, file, root, app)
        if app is None:
            return Entry("http" if expression or file.stem == "__main__" else "cli", "", file, root)
    expression = "" if as_script else expression
    reference = f"{syntax.module_name(file, root)}:{expression or (app.name if app else '')}"
    return Entry("http", app.framework if app else "", file, root, app, reference.rstrip(":"))


def _server_behind(repo: Repo, file: Path) -> tuple[Kind, str] | None:
    """Also sees through a thin script, whose server is in a module that it imports."""
    modules = (syntax.split_origin(o)[0] for o in syntax.imported_names(repo.tree(file)).values())
    imported = (syntax.imported_file(repo, file, module) for module in modules if module)
    return next(filter(None, (script_server(repo, f) for f in (file, *imported) if f)), None)


def _locate_module(repo: Repo, module: str, folder: Path) -> tuple[Path, Path] | None:
    """The file, and the folder that it is imported from."""
    if module.endswith(".py"):
        file = locate(repo, folder, module)
        return (file, syntax.import_root(repo, file)) if file else None
    module = module.replace("/", ".")
    # A container's working folder may be any subfolder: `COPY ./api /code`.
    below = sorted({f.parent for f in repo.sources if f.parent.parent == folder})
    for near in (folder, *below):
        if file := repo.module_file(module, near):
            return file, file.parents[module.count(".") + (file.name == "__init__.py")]
    return None
