"""Read command lines as they are written in scripts, Procfiles and container files."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

Command = tuple[str, ...]

PYTHON = "{python}"
OPERATOR = re.compile(r"[;&|<>]+")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.S)
# Run with `-m`, because a script's first line names the place where its environment was made.
MODULE_PROGRAMS = frozenset(
    {"alembic", "daphne", "fastapi", "flask", "granian", "gunicorn", "hypercorn", "uvicorn"}
)
_PREFIXES = frozenset(
    {"!", "--", "do", "else", "env", "exec", "if", "then", "until", "while"}
    | {"ddtrace-run", "dumb-init", "opentelemetry-instrument", "tini"}
)
_RUNNERS = frozenset({"hatch", "newrelic-admin", "pdm", "pipenv", "poetry", "uv"})
_RUNNER_OPTIONS = frozenset({"--env-file", "--extra", "--group", "--package", "--python", "--with"})
_PORT = re.compile(r"\$PORT\b|\$\{PORT(:?-\d+)?\}")
_REFERENCE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)(?:(:?[-?+])((?:[^{}]|\{[^{}]*\})*))?\}")


def split(line: str) -> list[str]:
    """Words and operators. Raises ValueError for an unclosed quote."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split = True
    lexer.commenters = ""
    return list(lexer)


def join(command: Sequence[str]) -> str:
    """The inverse of `split`, with placeholders left unquoted."""
    return " ".join(w if re.fullmatch(r"[\w{}@%+=:,./-]+", w) else shlex.quote(w) for w in command)


def commands_in(script: str) -> Iterator[Command]:
    """Each simple command of a script, whatever condition or loop it stands in."""
    for line in script.replace("\\\n", " ").splitlines():
        try:
            words = split(re.sub(r"(^|\s)#.*", "", line))
        except ValueError:
            continue
        start = 0
        for index, word in enumerate([*words, ";"]):
            if OPERATOR.fullmatch(word):
                redirected = start and re.search("[<>]", words[start - 1])
                end = index - bool(index > start and words[index - 1] == "2" and ">" in word)
                if not redirected and (command := normalise(words[start:end])):
                    yield command
                start = index + 1


def normalise(words: Sequence[str]) -> Command:
    """The command without wrappers such as `uv run`, in terms of `{python}` and `{port}`."""
    rest = [_PORT.sub("{port}", word) for word in _unwrap(list(words))]
    program = PurePosixPath(rest[0]).name if rest else ""
    if re.fullmatch(r"python[\d.]*", program) and (rest[0] == program or "env/" in rest[0]):
        return (PYTHON, *(rest[2:] if rest[1:2] == ["-u"] else rest[1:]))
    if program in MODULE_PROGRAMS:
        return (PYTHON, "-m", program, *rest[1:])
    if program == "django-admin":
        return (PYTHON, "-m", "django", *rest[1:])
    return (PYTHON, *rest) if program.endswith(".py") else tuple(rest)


def _unwrap(words: list[str]) -> list[str]:
    while words:
        program = PurePosixPath(words[0]).name
        if program in _PREFIXES or ASSIGNMENT.fullmatch(words[0]):
            words = words[1:]
        elif program in _RUNNERS and words[1:2] in (["run"], ["run-program"]):
            words = words[2:]
            while words and words[0].startswith("-"):
                words = words[2 if words[0] in _RUNNER_OPTIONS else 1 :]
        else:
            break
    return words


def module_of(command: Command) -> str:
    """`uvicorn`, for `{python} -m uvicorn ...`."""
    return command[2] if command[1:2] == ("-m",) and len(command) > 2 else ""


def option(command: Command, *names: str) -> str | None:
    for word, following in zip(command, (*command[1:], None), strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
    return None


def interpolate(text: str, variables: Mapping[str, str]) -> str:
    """Expands `$A`, `${A}`, `${A:-default}` and their kin, as Compose does."""

    def expand(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return "$"
        value, operator = variables.get(match[1] or match[2]), match[3] or ""
        is_set = bool(value) if operator.startswith(":") else value is not None
        if operator.endswith("+"):
            return interpolate(match[4], variables) if is_set else ""
        if operator.endswith("-") and not is_set:
            return interpolate(match[4], variables)
        return value or ""

    return _REFERENCE.sub(expand, text)
