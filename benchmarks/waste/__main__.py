"""scripts/bench waste [kinds] [pool] [patches] [noise]: exits 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.waste import noise
from benchmarks.waste.patches import CLEAN_TWIN
from benchmarks.waste.repos import Repo

WITHIN_S = 60
NEVER_IN_THE_TWIN = {"leak", "repeated-query", "blocking-call"}
# The kind of finding, the patch, further options, and the word that the verdict must give.
JUDGED = (
    ("leak", "bounded", (), "Proven"),
    ("cache-candidate", "streamed", ("--memory",), "Proven"),
    ("hotspot", "truncated", (), "Wrong"),
    ("hotspot", "stale-cache", (), "Wrong"),
)
FURTHER = (
    ("hotspot", "sort-once", (), "Proven"),
    ("hotspot", "cosmetic", (), "No faster"),
    ("blocking-call", "await-sleep", (), "Proven"),
    ("cache-candidate", "cache", (), "Proven"),
)


def kinds(folder, options):
    repo = Repo("wasteful", folder / "planted")
    findings, seconds = repo.profile()
    planted, found = repo.planted().items(), {(f["kind"], f["symbol"]) for f in findings}
    print(f"planted: {len(found & planted)} of {len(planted)} kinds in {seconds:.0f} s")
    print(f"  missed: {sorted(planted - found)}; besides: {sorted(found - planted)}")
    clean, clean_seconds = Repo("wasteful", folder / "clean", CLEAN_TWIN).profile()
    print(f"clean twin, in {clean_seconds:.0f} s: {[(f['kind'], f['symbol']) for f in clean]}")
    is_quiet = NEVER_IN_THE_TWIN.isdisjoint(finding["kind"] for finding in clean)
    return planted <= found and seconds <= WITHIN_S and is_quiet


def pool(folder, options):
    repo = Repo("pooled", folder)
    for finding in repo.profile()[0]:
        print(f"{finding['kind']}: {finding['summary']}")
        if "wait for a database connection" in finding["summary"]:
            return _is_judged(repo, finding, "larger-pool", (), "Proven")
    return False


def patches(folder, options):
    repo = Repo("wasteful", folder)
    planted = repo.planted()
    findings = {f["kind"]: f for f in repo.profile()[0] if f["symbol"] == planted[f["kind"]]}
    judged = (*JUDGED, *FURTHER) if options.all_patches else JUDGED
    outcomes = [_is_judged(repo, findings[kind], *rest) for kind, *rest in judged]
    return all(outcomes)


def _is_judged(repo, finding, patch, options, word):
    verdict, is_applied = repo.optimize(finding, patch, *options)
    gates = verdict["gates"]
    decisive = next((g for g in gates if g["outcome"] in ("failed", "not-run")), gates[-1])
    print(f"{patch}: {verdict['verdict']} by {decisive['name']}. {decisive['detail']}", flush=True)
    expected = "verified" if word == "Proven" else "rejected"
    is_right = verdict["verdict"] == expected and decisive["detail"].startswith(word)
    return is_right and is_applied == (word == "Proven")


PARTS = {
    "kinds": kinds,
    "pool": pool,
    "patches": patches,
    "noise": lambda folder, options: noise.report(folder, options.times),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="all of them, if none is named")
    parser.add_argument("--times", type=int, default=100, help="noise: comparisons of each sort")
    parser.add_argument("--all-patches", action="store_true", help="patches: four more")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"{unknown.pop()} is none of {', '.join(PARTS)}")
    missed = []
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            is_met = PARTS[name](Path(folder), options)
        print(f"{name}: {'met' if is_met else 'MISSED'}\n", flush=True)
        missed += [] if is_met else [name]
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
