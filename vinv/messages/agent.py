from vinv.messages.base import Record


class AgentChoice(Record):
    """`--agent`, `--agent-command` and `--model`. With neither of the first two, any installed."""

    name: str | None = None
    command: str | None = None
    model: str | None = None
