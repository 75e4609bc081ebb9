"""The code graph in Chromium, at three sizes. Exits 1 if 5,000 functions feel unlike 500."""

import argparse
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.report.browser import Browser
from tests.report.samples import large_dossier
from vinv.report.page import html, page_data

SIZES = {500: (5, 10), 5_000: (10, 50), 50_000: (50, 100)}  # packages, and modules in each
ROUNDS = 7
MOST_TIMES_SLOWER = 5
# Each figure ends when the browser has laid the page out.
MEASURE = """
const done = arguments[0], layOut = () => document.body.offsetHeight;
const opened = performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd;
const input = document.querySelector(".search input");
let began = performance.now();
input.value = "f4";
input.dispatchEvent(new Event("input", { bubbles: true }));
layOut();
const searched = performance.now() - began;
began = performance.now();
const selected = () => (layOut(), performance.now() - began);
addEventListener("hashchange", () => done([opened, searched, selected()]));
document.querySelector(".item").click();
"""


def measure(browser: Browser, page: Path) -> list[float]:
    rounds = []
    for _ in range(ROUNDS):
        browser.open(f"{page.as_uri()}#graph")
        rounds.append(browser.driver.execute_async_script(MEASURE))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    times = {}
    print("functions      kB  open ms  search ms  select ms")
    with tempfile.TemporaryDirectory() as scratch, closing(Browser()) as browser:
        for size, shape in SIZES.items():
            page = Path(scratch, f"{size}.html")
            page.write_text(html(page_data(large_dossier(*shape))), encoding="utf-8")
            opened, searched, selected = times[size] = measure(browser, page)
            kilobytes = page.stat().st_size // 1000
            print(f"{size:9,} {kilobytes:7,} {opened:8.0f} {searched:10.0f} {selected:10.0f}")
    ratio = sum(times[5_000]) / sum(times[500])
    print(f"Ten times the functions take {ratio:.1f} times as long (at most {MOST_TIMES_SLOWER}).")
    return ratio > MOST_TIMES_SLOWER


if __name__ == "__main__":
    sys.exit(main())
