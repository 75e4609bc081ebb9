"""4,000 and 40,000 functions, each of which calls into another module."""

import random
from pathlib import Path

from benchmarks.size.cost import cost_of, new_repo, outgrowths

IN_A_MODULE = 20
_WORDS = ("order", "price", "user", "stock", "tax", "parcel", "invoice", "refund", "coupon")
_FUNCTION = '''

def {first}_{number}({second}, limit=10):
    """Work out the {first} of a {second}."""
    if limit < {number}:
        return other.{first}_{number}({second}, limit + 1)
    return len({second}) * limit
'''


def _modules(count: int) -> dict[str, str]:
    rng, files = random.Random(0), {}
    for module in range(count):
        other = rng.randrange(count)
        functions = (
            _FUNCTION.format(first=_WORDS[n % len(_WORDS)], second=rng.choice(_WORDS), number=n)
            for n in range(IN_A_MODULE)
        )
        imports = f"from app.part{other // 20} import module{other} as other\n"
        files[f"app/part{module // 20}/module{module}.py"] = imports + "".join(functions)
    return files


def measure(folder: Path) -> list[str]:
    roots = [new_repo(folder / str(n), _modules(n // IN_A_MODULE)) for n in (4_000, 40_000)]
    indexed = [cost_of(root, "index") for root in roots]
    searched = [cost_of(root, "search", "price of a parcel") for root in roots]
    missed = ["every symbol"] * (indexed[1].document["symbols"] < 40_000)
    missed += ["an answer"] * (not searched[1].document["results"])
    return missed + outgrowths("index", *indexed) + outgrowths("search", *searched)
