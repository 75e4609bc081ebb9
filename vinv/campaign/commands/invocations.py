"""Spells out a declared command: with its defaults, then with one listed choice at a time."""

from collections.abc import Iterator, Sequence

from vinv.messages.base import Record
from vinv.messages.settings import CommandSettings, Settings
from vinv.services.discovery.configured import parse_command

Value = str | int | float | bool


class Choice(Record):
    parameter: str = ""  # none stands for the defaults
    value: Value = ""


def declared(settings: Settings) -> dict[str, CommandSettings]:
    tools = {
        name: CommandSettings(service.command, env=service.env)
        for name, service in settings.services.items()
        if service.kind == "cli" and service.command and not (service.skip or service.directory)
    }
    return tools | settings.commands


def choices(name: str, command: CommandSettings) -> Iterator[Choice]:
    """Those that spell the same command line count once."""
    listed = (Choice(key, value) for key, values in command.choices.items() for value in values)
    seen = set()
    for choice in (Choice(), *listed):
        if (words := spell(name, command, choice)) not in seen:
            seen.add(words)
            yield choice


def spell(name: str, command: CommandSettings, choice: Choice) -> tuple[str, ...]:
    """A placeholder's default is its first choice, and an option's is what the command says."""
    words = list(parse_command(command.command, f"commands.{name}.command"))
    for parameter, values in command.choices.items():
        if not parameter.startswith("-"):
            value = choice.value if parameter == choice.parameter else values[0]
            words = [word.replace(f"{{{parameter}}}", _text(value)) for word in words]
    if choice.parameter.startswith("-"):
        words = _with_option(words, choice.parameter, choice.value)
    return tuple(words)


def _with_option(words: Sequence[str], option: str, value: Value) -> list[str]:
    # Python's own `-m` and `-c` are not the tool's options, and neither is what follows `--`.
    start = 3 if words[1:2] in (["-m"], ["-c"]) else 1
    end = words.index("--") if "--" in words else len(words)
    given = [option] * value if isinstance(value, bool) else [option, _text(value)]
    for at in range(start, end):
        if words[at].startswith(f"{option}="):
            return [*words[:at], *(["=".join(given)] if given else []), *words[at + 1 :]]
        if words[at] == option:
            width = 1 if isinstance(value, bool) else 2
            return [*words[:at], *given, *words[at + width :]]
    return [*words[:end], *given, *words[end:]]


def _text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
