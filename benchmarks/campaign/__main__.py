"""scripts/bench campaign [recall] [dispatch] [precision] [peer]: exits 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.campaign.dispatch import dispatch
from benchmarks.campaign.precision import precision
from benchmarks.campaign.recall import peer, recall

PARTS = {part.__name__: part for part in (recall, dispatch, precision, peer)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--seconds", type=int, default=60, help="of CPU, for a known bug's release")
    parser.add_argument("--short-seconds", type=int, default=8, help="for any other library")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, help="save each run here as it ends, and resume")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        options.work = (options.work or Path(scratch)).resolve()
        options.work.mkdir(parents=True, exist_ok=True)
        met = [PARTS[name](options) for name in options.parts or PARTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
