"""report.py SHOP FOLDER draws the report's pictures."""

import io
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from PIL import Image
from selenium.webdriver import Keys

from tests.report.browser import Browser

COLOURS = 128
# A name, a theme, the key of a view, and what to search it for.
PICTURES = (
    ("report-finding", "light", "2", "TypeError"),
    ("report-journey", "light", "3", "POST /orders"),
    ("report-graph", "dark", "4", ""),
)


def main(shop: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Browser(1280, 760)) as browser:
        page = Path(scratch, "report.html")
        command = [sys.executable, "-m", "vinv", "-C", shop, "report", "--out", page]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for name, theme, view, query in PICTURES:
            browser.prefer(theme)
            browser.open(page.as_uri())
            browser.press(view)
            if query:
                browser.press("/")
                browser.press(query, Keys.ENTER)
                browser.open(browser.driver.current_url)
            assert str(shop) not in browser.text("#bar, #view")
            picture = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png())).convert("RGB")
            fewer = picture.quantize(
                COLOURS, Image.Quantize.MAXCOVERAGE, 3, dither=Image.Dither.NONE
            )
            fewer.save(folder / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
