"""vinv at the usual size and at ten times it, for an hour, and past its limits."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

PARTS = ("routes", "symbols", "spans", "node_modules", "answers", "limits", "hour")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench size", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}")
    missed = []
    for part in parts:
        print(f"\n{part}", flush=True)
        with tempfile.TemporaryDirectory(prefix="size-") as folder:
            missed += importlib.import_module(f"benchmarks.size.{part}").measure(Path(folder))
    print(f"\nMissed: {', '.join(missed)}." if missed else "\nEvery target is met.")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
