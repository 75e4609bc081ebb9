"""The docs and the command line describe one another."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from vinv.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
VINV = typer.main.get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(command=VINV, words=("vinv",)):
    if not command.hidden:
        yield " ".join(words), command
        for name, inner in getattr(command, "commands", {}).items():
            yield from commands(inner, (*words, name))


def flags_of(command):
    names = [name for option in command.params for name in (*option.opts, *option.secondary_opts)]
    return {name for name in names if name.startswith("-")}


def shown_commands(text):
    for _, block in FENCED.findall(text):
        yield from re.findall(r"^\$ (vinv .*)", block.replace("\\\n", " "), re.MULTILINE)
    for span in re.findall(r"`([^`]+)`", FENCED.sub("", text)):
        if span.startswith("vinv "):
            yield " ".join(span.split())


def mistake_in(line):
    command = VINV
    words = iter(shlex.split(line.replace(";", " ;"), comments=True)[1:])
    for word in words:
        if word in ("--", ";", "|", "&&", ">"):
            break
        if re.match(r"--?[A-Za-z]", word):
            if word.partition("=")[0] not in {"--help", *flags_of(command)}:
                return f"{line}: no flag {word}"
            if word == "-C":
                next(words)
        elif hasattr(command, "commands") and not word.isupper():
            if word not in command.commands:
                return f"{line}: no command {word}"
            command = command.commands[word]
    return None


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_a_wrong_command_or_flag_is_noticed():
    page = "Run `vinv run --twice`, then\n```console\n$ vinv deficits dig\n$ vinv run --once\n```"
    assert [mistake_in(line) for line in shown_commands(page)] == [
        "vinv deficits dig: no command dig",
        None,
        "vinv run --twice: no flag --twice",
    ]


@each_page
def test_the_commands_and_flags_that_a_page_shows_exist(page):
    assert list(filter(None, map(mistake_in, shown_commands(page.read_text())))) == []


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_every_command_and_flag_is_in_the_docs():
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    missing = [
        f"{name} {word}"
        for name, command in commands()
        for word in (name.split()[-1], *sorted(flags_of(command)))
        if word not in words and not re.fullmatch(r"-\w", word)
    ]
    assert missing == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"{page.relative_to(ROOT)})" not in readme] == []
