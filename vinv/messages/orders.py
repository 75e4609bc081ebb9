"""The jobs that the exerciser takes."""

from vinv.messages.base import Message, Record


class Remote(Record):
    """A service that the user started. Its URL is the job's unstored part."""

    allow_writes: bool = False
    allow_remote: bool = False


class CampaignOptions(Record):
    oracles: tuple[str, ...] = ()  # none for all
    against: str = ""
    allow_uncontained: bool = False
    workers: int | None = None


class Explore(Message):
    budget_s: float | None = None  # None for the settings' budget
    seed: int | None = None
    service: str | None = None
    remote: Remote | None = None
    source: str = ""  # a fingerprint, so that a pass resumes only on the files it began with
    campaign: CampaignOptions | None = None


class Plan(Message):
    seed: int | None = None
    service: str | None = None
    remote: Remote | None = None


class Replay(Message):
    finding: str


class Regress(Message):
    accept: bool = False
    service: str | None = None


class Profile(Message):
    budget_s: float | None = None
    seed: int | None = None
    service: str | None = None
    captures_only: bool = False


class Observe(Message):
    """Turn the errors in a finished capture into findings."""

    capture: str


class Audition(Message):
    """Try the scenarios in the job's unstored part, and keep those that work."""

    service: str


Order = Explore | Plan | Replay | Regress | Profile | Observe | Audition
