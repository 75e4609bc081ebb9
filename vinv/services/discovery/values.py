"""What reading a project's settings code can tell, short of running it."""

from dataclasses import dataclass, field
from pathlib import Path


class Unknown:
    """A value that only running the code would give."""


UNKNOWN = Unknown()


@dataclass(frozen=True)
class Unset:
    """The `None` that comes of asking for a variable that is not set."""

    name: str

    def __bool__(self) -> bool:
        return False


@dataclass(eq=False)
class Namespace:
    """A module, or a class and its instances alike."""

    names: dict[str, object] = field(default_factory=dict)
    settings_prefix: str | None = None  # for a pydantic settings class
    fields: dict[str, "Field"] = field(default_factory=dict)  # for any class with annotations


@dataclass(frozen=True)
class Field:
    hint: str
    default: object
    required: bool
    alias: str | None
    where: str


@dataclass
class Read:
    """A variable that the code asks its environment for."""

    name: str
    where: str
    hint: str = ""  # the type it is given or converted to, as written
    default: object = None
    required: bool = False  # the code raises without it
    tested: bool = False  # the code checks whether it is set
    elsewhere: bool = False  # only settings for production or tests ask for it

    @property
    def lacks_default(self) -> bool:
        return self.default is None or self.default == ""


@dataclass(frozen=True)
class Mention:
    value: str
    where: str


@dataclass
class Survey:
    files: list[Path] = field(default_factory=list)  # the entry and all that it imports
    reads: dict[str, Read] = field(default_factory=dict)
    constants: dict[str, Mention] = field(default_factory=dict)  # upper-case names, last value
    urls: list[Mention] = field(default_factory=list)  # of servers and databases, in effect
    settings: Namespace = field(default_factory=Namespace)  # Django's


def is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)
