"""Where a process can start: what the repo's settings name, scripts, commands and tasks."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vinv.index.codebase import Codebase, text_of
from vinv.messages.index import CodeSymbol
from vinv.workspace.files import project_files

MAX_BYTES = 1_000_000

_SETTINGS = re.compile(
    r"(?i).*\.(toml|cfg|ini|conf|ya?ml|json|sh|service|tf)|setup\.py"
    r"|(proc|docker|container|make|just)file.*|crontab"
)
_TEMPLATE = re.compile(r"(?i).*\.(html?|jinja2?|j2|mako|pt|tmpl|tpl|txt|xml|graphql)")
_REFERENCE = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:[./:][A-Za-z_]\w*)+")
_MAIN_GUARD = re.compile(r"""(?m)^if\W+(__name__\W+__main__|__main__\W+__name__)\b""")
_RUN_BY_A_TOOL = re.compile(
    r"(^|/)(__main__|[aw]sgi|fabfile|locustfile|gunicorn[^/]*|[^/]*\.conf)\.py$"
    r"|(^|/)management/commands/[^_/][^/]*\.py$"
)
_OTHER_PROCESS = re.compile(r"(\w+_)?task|actor|job|(scheduled|cron)\w*|command|group|flow")


class Entry(NamedTuple):
    symbol: CodeSymbol
    why: str
    guard: int = 0  # the line of the `if __name__ == "__main__"` that only a process runs
    hooks: bool = False  # a tool calls this module's functions by name


def find_entries(code: Codebase) -> list[Entry]:
    return list(dict.fromkeys([*_declared(code), *_scripts(code), *_tasks(code)]))


def texts_in(root: Path, names: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    for path in project_files(root):
        if names.fullmatch(path.name) and path.stat().st_size <= MAX_BYTES:
            yield path.relative_to(root).as_posix(), text_of(path)


def templates(root: Path) -> Iterator[tuple[str, str]]:
    return texts_in(root, _TEMPLATE)


def _declared(code: Codebase) -> Iterator[Entry]:
    for file, text in texts_in(code.root, _SETTINGS):
        for written in dict.fromkeys(_REFERENCE.findall(text)):
            dotted = re.sub(r"[/:]", ".", written.removesuffix(".py"))
            named = code.ending_in(dotted)
            if not named and ":" in written:  # a variable, as in `shop.main:app`
                named = code.ending_in(dotted.rpartition(".")[0])
            yield from (Entry(symbol, f"named in {file}") for symbol in named)


def _scripts(code: Codebase) -> Iterator[Entry]:
    for file, (module, *_) in code.python.items():
        text = text_of(code.root / file)
        if _RUN_BY_A_TOOL.search(file):
            yield Entry(module, "run by a tool", hooks=not file.endswith("__main__.py"))
        elif guard := _MAIN_GUARD.search(text):
            yield Entry(module, "a script", text.count("\n", 0, guard.start()) + 1)
        elif text.startswith("#!"):
            yield Entry(module, "a script")


def _tasks(code: Codebase) -> Iterator[Entry]:
    for symbol in code.definitions():
        for decorator in symbol.decorators:
            if _OTHER_PROCESS.fullmatch(decorator.rpartition(".")[2]):
                yield Entry(symbol, f"@{decorator}")
