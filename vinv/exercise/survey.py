"""The first look at a service, shared by a pass, its plan and a replay."""

from dataclasses import replace
from pathlib import Path

from vinv.exercise.bank.written import WrittenCase, load_cases
from vinv.exercise.catalog import Catalog, load_catalog
from vinv.exercise.judge.bench import Bench
from vinv.exercise.judge.verdicts import Judge
from vinv.exercise.runner import Runner
from vinv.messages.exploration import PassOrder
from vinv.messages.service import ServiceAccess
from vinv.messages.settings import IgnoreSettings


def survey(runner: Runner, access: ServiceAccess, ignore: IgnoreSettings) -> tuple[Catalog, Bench]:
    def fetch(path: str) -> bytes | None:
        if ignore.covers_route(f"GET {path}"):
            return None
        reply = runner.get(path)
        return reply.body if reply.status == 200 else None

    catalog = load_catalog(access, runner.describe(), fetch)
    return catalog, Bench(runner, access, Judge(access, catalog, runner.redact))


def scenarios_of(access: ServiceAccess, order: PassOrder) -> tuple[WrittenCase, ...]:
    own = load_cases(Path(access.source_root), access.name) if access.source_root else ()
    return (*own, *(WrittenCase(f"into {each.unit}", each.case, ()) for each in order.scenarios))


def without_ignored(catalog: Catalog, ignore: IgnoreSettings) -> Catalog:
    kept = {unit: op for unit, op in catalog.operations.items() if not ignore.covers_route(unit)}
    return replace(catalog, operations=kept)
