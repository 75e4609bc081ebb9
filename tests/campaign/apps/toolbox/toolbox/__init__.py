"""A command-line tool with a crash behind one choice, and a wrong exit code behind another."""

import argparse
import sys
from pathlib import Path

SEPARATORS = {"csv": ",", "tsv": "\t"}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--format", default="csv")
    parser.add_argument("--strict", action="store_true")
    parser.add_argument("--force", action="store_true")
    options = parser.parse_args()
    if options.force:
        raise RuntimeError("nobody asked for this")
    with Path("report.txt").open("x") as report:
        report.write(SEPARATORS[options.format].join(sys.stdin.read().split()))
    return 3 if options.strict else 0
