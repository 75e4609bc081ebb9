"""What `vinv doctor` and `vinv init` answer. Free of secrets."""

from vinv.messages.base import Record
from vinv.messages.plan import Decision


class Obstacle(Record):
    problem: str
    next_step: str = ""
    service: str | None = None


class ServiceDiagnosis(Record):
    name: str
    kind: str
    framework: str
    directory: str
    decisions: tuple[Decision, ...]


class Diagnosis(Record):
    schema: int = 1
    settings_file: str | None = None
    isolation: str | None = None
    isolation_limits: tuple[str, ...] = ()
    tiers_passed_over: tuple[str, ...] = ()
    recorder: str = ""
    services: tuple[ServiceDiagnosis, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()  # each would stop `vinv run` from starting something


class WrittenSettings(Record):
    file: str
    services: tuple[str, ...]
    text: str
