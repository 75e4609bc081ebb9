"""Makes a call while a boundary fails, or with a stream that is split or broken."""

import os
from collections.abc import Iterator
from typing import Any

from . import calling

calling.probe("config").root = calling.ROOT.rstrip("/")
Injector = calling.probe("steering.injecting").Injector


def inject(
    setup: str, expression: str, goal: dict[str, Any] | None, fault: str, at_top: bool
) -> dict[str, Any]:
    """`at_top` runs it in the repo's top folder, where nothing can be written."""
    namespace: calling.Namespace = {}
    injector = Injector(goal, fault, lambda: bool(namespace))  # the setup runs undisturbed
    injector.start()
    if at_top:
        os.chdir(calling.ROOT)
    try:
        namespace.update(calling.prepare(setup))
    except BaseException:
        return {"outcome": {"state": "unprepared"}}
    trail = injector.trail
    return {**_run(expression, namespace), "points": trail.points, "reached": trail.reached}


def each(calls: list[dict[str, str]]) -> list[dict[str, Any]]:
    return list(_each(calls))


def _each(calls: list[dict[str, str]]) -> Iterator[dict[str, Any]]:
    for call in calls:
        try:
            namespace = calling.prepare(call["setup"])
        except BaseException:
            yield {"outcome": {"state": "unprepared"}}
        else:
            yield _run(call["expression"], namespace)


def _run(expression: str, namespace: calling.Namespace) -> dict[str, Any]:
    try:
        value = calling.finish(eval(expression, namespace))
    except BaseException as error:
        filename = calling.innermost(error).tb_frame.f_code.co_filename
        return {
            "outcome": {"state": "raised", "raised": calling.describe(error)},
            "in_own_code": calling.own_file(filename) is not None,
        }
    outcome = {"state": "returned", "value": calling.show(value)}
    if type(value) is not list or not all(isinstance(item, str | bytes) for item in value):
        return {"outcome": outcome}
    texts = [item if isinstance(item, str) else item.decode("latin-1") for item in value]
    return {"outcome": outcome, "joined": calling.show("".join(texts)), "items": len(texts)}
