"""Judges a vinv.toml that an agent proposes for a service that would not start."""

import json
import re
from pathlib import Path

import msgspec

from vinv.episodes.failure import refusal
from vinv.episodes.judge import Hearing
from vinv.episodes.patch import between
from vinv.episodes.serving import traced
from vinv.exercise.runner import Runner
from vinv.messages.episode import Charge
from vinv.messages.errors import VinvError
from vinv.messages.settings import ServiceSettings, Settings
from vinv.messages.verdict import Gate, Verdict
from vinv.services.discovery import discover
from vinv.services.discovery.repo import Repo, remoteness
from vinv.verify.sides import Side
from vinv.workspace.files import project_files
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

FILE = "vinv.toml"
_TASK = f"""\
vinv could not start this repo's service. Read how it is meant to be started, and write {FILE} at
the top of the repo. Change no other file. For example:

[services.app]
command = "python -m myapp --port {{port}}"
prepare = ["python -m myapp migrate"]
env = {{ APP_MODE = "development" }}

Commands run without a shell, in a copy of the repo with no network. Write only under [services],
and leave out `skip` and `disposable`: those are for the user to decide. The file is accepted only
if the service then serves under vinv's tracer. A repo with no web service needs none."""
_IMPORTS_A_SERVER = re.compile(
    r"^\s*(from aiohttp import .*\bweb\b|(from|import) (aiohttp\.web|blacksheep|bottle|cherrypy"
    r"|connexion|django|falcon|fastapi|flask\w*|gunicorn|hypercorn|litestar|pyramid|quart|sanic"
    r"|starlette|uvicorn|waitress|werkzeug|wsgiref)\b)",
    re.MULTILINE,
)


def may_serve(root: Path) -> bool:
    """Or else it is a library, and an agent would be paid to look for a service in vain."""
    repo = Repo(root)
    return any(_IMPORTS_A_SERVER.search(repo.text(f)) for f in repo.sources if not remoteness(f))


def charge() -> Charge:
    schema = json.dumps(msgspec.json.schema(ServiceSettings))
    return Charge(_TASK, (("The keys of a service, as JSON Schema", schema),))


def verdict(hearing: Hearing, candidate: Path) -> Verdict:
    """The gates of `vinv verify` do not apply: there is no old behaviour to compare with."""
    gate = "settings"
    try:
        settings = _proposed(Path(hearing.docket.base), candidate)
        gate = "start"
        isolation = _serve(hearing, candidate, settings)
    except VinvError as error:
        return refusal(gate, str(error))
    gates = (
        Gate("settings", "passed", f"Only the services in {FILE} changed."),
        Gate("start", "passed", "It serves, and the tracer reads its routes."),
    )
    return Verdict("verified", isolation, gates, changed=(FILE,))


def _proposed(base: Path, candidate: Path) -> Settings:
    paths = {str(file.relative_to(top)) for top in (base, candidate) for file in project_files(top)}
    plain = (path for path in paths - {FILE} if not (base / path).is_symlink())
    if others := between(base, candidate, plain):
        raise VinvError(f"{others[0].path} was changed, and only {FILE} may be.")
    old, new = (load_settings(Workspace(top)) for top in (base, candidate))
    if msgspec.structs.replace(new, services=old.services) != old:
        raise VinvError("Settings outside [services] were changed.")
    for name in old.services.keys() | new.services.keys():
        before, after = (each.services.get(name, ServiceSettings()) for each in (old, new))
        if (before.skip, before.disposable) != (after.skip, after.disposable):
            raise VinvError(f"`skip` or `disposable` of {name} was changed.")
    return new


def _serve(hearing: Hearing, candidate: Path, settings: Settings) -> str:
    """The service that failed must serve, or under new names, every one. Returns the tier."""
    workspace, wanted = hearing.workspace, hearing.finding.service
    plans = {p.name: p for p in discover(workspace, settings, hearing.say, source=candidate)}
    side, tiers = Side(workspace, candidate, lambda: plans), []
    for name in [wanted] if wanted in plans else plans:
        hearing.pulse()
        with traced(side, name) as world:
            if plans[name].kind == "http":
                with Runner(world) as runner:
                    table = runner.describe()
                if table and table.routes:
                    tiers.append(world.access.isolation)
    if not tiers:
        raise VinvError("It started, but the tracer saw no web app with routes in it.")
    return tiers[0]
