"""50 and 500 routes, with a bug in every tenth, and a budget in proportion."""

from pathlib import Path

from benchmarks.size.cost import cost_of, new_repo, outgrowths

SECONDS_A_ROUTE = 0.3
_HEAD = """\
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

app = FastAPI()
"""
_RESOURCE = """

class Thing{n}(BaseModel):
    name: str
    parts: int = 1


things{n} = {{}}


@app.post("/things{n}", status_code=201)
async def add{n}(thing: Thing{n}):
    things{n}[len(things{n}) + 1] = thing
    return {{"id": len(things{n})}}


@app.get("/things{n}/{{thing_id}}")
async def read{n}(thing_id: int):
    if thing_id not in things{n}:
        raise HTTPException(404)
    return {{"share": 100 // (things{n}[thing_id].parts{guard})}}
"""


def measure(folder: Path) -> list[str]:
    costs, missed = [], []
    for routes in (50, 500):
        guards = ["" if n % 5 == 0 else " or 1" for n in range(routes // 2)]
        source = _HEAD + "".join(_RESOURCE.format(n=n, guard=g) for n, g in enumerate(guards))
        root = new_repo(folder / str(routes), {"main.py": source})
        budget = f"--budget={routes * SECONDS_A_ROUTE}"
        costs.append(cost := cost_of(root, "run", "--once", budget, "--seed=1"))
        succeeded = sum(unit["succeeded"] for unit in cost.document["units"])
        raised = [finding["exception"] for finding in cost.document["findings"]]
        found, planted = raised.count("ZeroDivisionError"), guards.count("")
        print(f"{succeeded} of {routes} routes succeeded, and {found} of {planted} bugs were found")
        missed += [f"all of {routes} routes"] * (succeeded < routes or found != planted)
    return missed + outgrowths("run --once", *costs)
