"""Inputs far past vinv's limits, with every process held to a cap on its memory."""

import json
import resource
from pathlib import Path

from benchmarks.size.cost import Cost, cost_of, new_repo

CAP_BYTES = 1500 << 20
WITHIN_S, WITHIN_MB = 30, 500
_APP = """\
import itertools
from flask import Flask, Response

app = Flask(__name__)


@app.get("/share/<int:people>")
def share(people):
    return {"each": 12 // people}
"""
_ROUTE = """

@app.get("/{}")
def other():
    return Response({}, mimetype="{}")
"""
_DEEP = 100_000
_NESTED = '{"type": "array", "items": ' * _DEEP + "{}" + "}" * _DEEP
_BODY = {"requestBody": {"content": {"application/json": {"schema": "NESTED"}}}}
_DOCUMENT = json.dumps({"openapi": "3.0.0", "paths": {"/x": {"post": _BODY}}})
_BOMB = "a: &a [1, 1]\n" + "".join(
    f"{'a' * (n + 1)}: &{'a' * (n + 1)} [*{'a' * n}, *{'a' * n}]\n" for n in range(1, 60)
)
_SCHEMA = "[services.app]\nopenapi = 'schema.{}'\n"
# The files beside the app, and what the answer must say. Each but the last must still find its bug.
CASES = {
    "a stream that never ends": (
        {"app.py": _APP + _ROUTE.format("s", 'itertools.repeat(b"x" * 65536)', "text/plain")},
        "",
    ),
    "events that never end": (
        {
            "app.py": _APP
            + _ROUTE.format("e", 'itertools.repeat("data:\\n\\n")', "text/event-stream")
        },
        "",
    ),
    "an answer of 10 GB": (
        {"app.py": _APP + _ROUTE.format("j", '(b"[0," * 350_000 for _ in range(10**4))', "x/json")},
        "",
    ),
    "a schema 100,000 deep": (
        {
            "schema.json": _DOCUMENT.replace('"NESTED"', _NESTED),
            "vinv.toml": _SCHEMA.format("json"),
        },
        "nested",
    ),
    "YAML that expands to 2^60": (
        {
            "schema.yaml": f"openapi: 3.0.0\npaths: {{}}\n{_BOMB}",
            "vinv.toml": _SCHEMA.format("yaml"),
        },
        "nodes",
    ),
    "a Python file of 200 MB": ({"table.py": "ROW = 1\n" * 25_000_000}, ""),
    "settings of 50 MB": ({"vinv.toml": "# a remark\n" * 5_000_000}, "larger than"),
}


def _cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


def _is_right(cost: Cost, said: str) -> bool:
    if error := cost.document.get("error"):
        return bool(said) and said in error
    found = [finding["exception"] for finding in cost.document["findings"]]
    return found == ["ZeroDivisionError"] and said in json.dumps(cost.document["services"])


def measure(folder: Path) -> list[str]:
    missed = []
    for number, (name, (files, said)) in enumerate(CASES.items()):
        root = new_repo(folder / str(number), {"app.py": _APP, **files})
        cost = cost_of(root, "run", "--once", "--budget=5", "--seed=1", before=_cap)
        limits = [limit for service in cost.document["services"] for limit in service["limits"]]
        print(f"{name:28}{cost}  exit {cost.code}  {cost.document.get('error') or limits}")
        is_quick = cost.seconds <= WITHIN_S and cost.peak_mb <= WITHIN_MB
        missed += [name] * (not (is_quick and _is_right(cost, said)))
    return missed
