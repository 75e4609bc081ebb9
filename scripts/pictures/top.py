"""top.py SHOP FOLDER draws `vinv top` beside a real run. It needs tmux and DejaVu Sans Mono."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.console import Console
from rich.text import Text

from tests.cli.project import VINV
from tests.tui.terminal import Terminal, terminal
from vinv.tui.app import PALETTE

SIZE = (144, 40)
CELL, MARGIN, FONT_SIZE = (9, 18), 10, 15
COLOURS = 128
# A script stands in for the agent, so that the picture needs no account. The gates are real.
AGENT = """
from pathlib import Path
file = Path("shop/orders.py")
file.write_text(file.read_text().replace('shipping = "waived"', 'shipping = "free"'))
"""


def draw(screen: str, columns: int) -> Image.Image:
    """From a screen with its escape codes."""
    console, lines = Console(), Text.from_ansi(screen).split()
    fonts = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold")]
    size = (columns * CELL[0] + 2 * MARGIN, len(lines) * CELL[1] + 2 * MARGIN)
    picture = Image.new("RGB", size, PALETTE.background_color)
    canvas = ImageDraw.Draw(picture)
    for row, line in enumerate(lines):
        for column, character in enumerate(line.plain):
            style = line.get_style_at_offset(console, column)
            ink, paper = PALETTE.foreground_color, PALETTE.background_color
            ink = style.color.get_truecolor(PALETTE) if style.color else ink
            paper = style.bgcolor.get_truecolor(PALETTE, False) if style.bgcolor else paper
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            x, y = MARGIN + column * CELL[0], MARGIN + row * CELL[1]
            canvas.rectangle((x, y, x + CELL[0], y + CELL[1]), paper)
            canvas.text((x, y), character, ink, fonts[bool(style.bold)])
    return picture


def select(top: Terminal, text: str) -> None:
    rows = re.findall(r"^│ ([0-9a-f]{6}) (.*)", top.screen(), re.MULTILINE)
    above = next(number for number, (_, row) in enumerate(rows) if text in row)
    top.press("Home", *["Down"] * above)
    top.wait_for(f"{rows[above][0]} · ")


def committed_copy(shop: Path, copy: Path) -> Path:
    """The picture's fix must not change the shop that the other pictures show."""
    shutil.copytree(shop, copy, ignore=shutil.ignore_patterns(".git", ".venv"))
    if (environment := shop / ".venv").exists():
        (copy / ".venv").symlink_to(environment.resolve())
    git = ["git", "-c", "user.name=vinv", "-c", "user.email=vinv@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Open the shop"]):
        subprocess.run([*git, *step], cwd=copy, check=True)
    return copy


def main(shop: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy = committed_copy(shop, Path(scratch, "shop"))
        viewer = [*VINV, "top", "--agent-command", shlex.join([sys.executable, "-c", AGENT])]
        with (
            terminal([*VINV, "run", "--seed", "1"], copy),
            terminal(viewer, copy, SIZE) as top,
        ):
            top.wait_for("exercising")
            top.press("3")
            select(top, "KeyError")
            top.press("f")
            top.wait_for("gets the evidence")
            top.press("y")
            top.wait_for("verified  ")
            select(top, "shop/orders.py:51")
            top.wait_for(lambda screen: "fixing" not in screen and "changed." not in screen)
            subprocess.run(["touch", copy / "shop/orders.py"], check=True)
            top.wait_for(lambda screen: re.search(r",\d{3} requests.*so far", screen, re.S))
            picture = draw(top.screen(styled=True), SIZE[0])
        fewer = picture.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, 3, dither=Image.Dither.NONE)
        fewer.save(folder / "top.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
