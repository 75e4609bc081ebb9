"""A repo at one moment, for a view that follows it."""

from vinv.messages.base import Record
from vinv.messages.control import TreeStatus
from vinv.messages.episode import Course, Episode, PilotStatus
from vinv.messages.jobs import JobActivity
from vinv.messages.report import Coverage, Report


class Load(Record):
    cpu_percent: float | None  # of one core, since the last look; None at the first
    memory_bytes: int  # resident


class Snapshot(Record):
    tree: TreeStatus  # with the supervisors, whose names start with "/"
    report: Report = Report()
    episodes: tuple[Episode, ...] = ()
    course: Course = Course()
    pilot: PilotStatus | None = None
    jobs: tuple[JobActivity, ...] = ()
    loads: dict[int, Load] = {}  # by pid
    rates: dict[str, tuple[float, ...]] = {}  # requests a second by service, oldest first
    live_coverage: Coverage | None = None  # of the pass under way
    trouble: str = ""  # why part of this could not be read


class LogEntry(Record):
    text: str
    time: str = ""  # ISO 8601, in UTC; empty if unknown
    level: str = "info"
