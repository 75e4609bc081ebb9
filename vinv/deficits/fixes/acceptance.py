"""An episode's acceptance cases as hidden tests that need nothing of vinv's."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from importlib import resources

from msgspec.structs import replace

from vinv.episodes.acceptance.checks import Acceptance, Check, Role
from vinv.exercise.export import pytest_file
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.plan import ServicePlan
from vinv.services.discovery.planning import LAUNCHERS
from vinv.services.secrets import find_secrets

FOLDER = "tests/acceptance"
COMMAND = f"python -m unittest discover --verbose -s {FOLDER}"
MOST: dict[Role, int] = {"reproduction": 1, "variant": 2, "neighbour": 3}  # each starts the service
_NO_STEP = -1  # as a trigger: no step of a valid request may be refused

_HEAD = '''\
"""Each test runs the file of its name against a service that has just started."""

import os
import runpy
import unittest

import harness

ACCOUNTS = {accounts!a}


def last_answer(name):
    answers = []
    with harness.serving() as url:
        os.environ.update(ACCOUNTS, BASE_URL=url)
        case = runpy.run_path(str(harness.HERE / f"{{name}}.py"))
        send = case["Browser"].send

        def recording(*arguments, **options):
            answers.append(send(*arguments, **options))
            return answers[-1]

        case["Browser"].send = recording
        next(test for key, test in case.items() if key.startswith("test_"))()
    return answers[-1]


class Acceptance(unittest.TestCase):'''


def hidden_tests(finding: Finding, acceptance: Acceptance, plan: ServicePlan) -> dict[str, bytes]:
    """By their paths in the repo. Raises if the fault cannot be seen from outside the app."""
    files, lines = {}, [_HEAD.format(accounts=dict(_accounts(finding, plan)))]
    for role, most in MOST.items():
        for number, check in enumerate(acceptance.of(role)[:most], start=1):
            name = f"{role}_{number}"
            files[f"{name}.py"] = _exported(finding, check)
            lines += [f"    def test_{name}(self):", f"        answer = last_answer({name!r})"]
            lines += [*(f"        {line}" for line in _assertions(check, acceptance)), ""]
    files["test_acceptance.py"] = "\n".join(lines)
    files["service.json"] = _service(plan)
    files["harness.py"] = resources.files(__package__).joinpath("harness.py").read_text("utf-8")
    if "{here}" in files["service.json"]:
        files |= {f"launchers/{f.name}": f.read_text("utf-8") for f in LAUNCHERS.glob("[!_]*.py")}
    swaps = {each: secrets.token_hex(16) for each in _from_the_shell(plan)}
    for secret, stand_in in swaps.items():
        for form in {secret, json.dumps(secret)[1:-1], ascii(secret)[1:-1]}:
            files = {name: text.replace(form, stand_in) for name, text in files.items()}
    return {f"{FOLDER}/{name}": text.encode() for name, text in files.items()}


def _exported(finding: Finding, check: Check) -> str:
    if check.role == "neighbour":
        finding = replace(finding, kind="crash", breach=None, trigger=_NO_STEP)
    try:
        return pytest_file([replace(finding, case=check.case)])
    except VinvError as error:
        raise VinvError(error.problem.splitlines()[-1]) from error


def _assertions(check: Check, acceptance: Acceptance) -> Iterator[str]:
    """Beyond the exported test's own: refusing everything, or answering nothing, is no fix."""
    before = check.baselines[-1]
    if check.role == "neighbour":
        yield f"self.assertEqual(answer.status, {before.status}, answer)"
        for place in sorted(before.types) if before.types.get("") == ("object",) else ():
            if re.fullmatch(r"/\w+", place):
                yield f"self.assertIn({place[1:]!a}, answer.pick())"
    elif not any(neighbour.blank for neighbour in acceptance.of("neighbour")):
        yield "if answer.status in (200, 201):"
        yield """    self.assertNotIn(answer.text.strip(), ("", "{}", "null"))"""


def _accounts(finding: Finding, plan: ServicePlan) -> Iterator[tuple[str, str]]:
    """The service's own accounts, under the variables that an exported test reads."""
    for recipe in finding.login.recipes:
        if recipe.credential is not None and recipe.credential < len(plan.credentials):
            account = plan.credentials[recipe.credential]
            names = {"username": account.username, "email": account.email or account.username}
            values = names | account.headers
            values |= dict.fromkeys(("password", "key"), account.password)
            for name, value in values.items():
                yield re.sub(r"\W", "_", f"{recipe.identity} {name}").upper(), value


def _service(plan: ServicePlan) -> str:
    service = {
        "version": 1,
        "command": plan.command,
        "prepare": [(step.command, step.required) for step in plan.prepare],
        "directory": plan.directory,
        "port": plan.port,
        "import_paths": plan.import_paths,
        "env": plan.env,
        "files": plan.files,
    }
    return json.dumps(service, indent=1).replace(
        json.dumps(str(LAUNCHERS))[1:-1], "{here}/launchers"
    )


def _from_the_shell(plan: ServicePlan) -> list[str]:
    """The plan was drawn up with no `.env`, but settings may still refer to a real secret."""
    shell = "\0".join(os.environ.values())
    return [secret for secret in find_secrets(plan, ()) if secret in shell]
