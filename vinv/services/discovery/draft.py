"""One service while its plan is being drawn up."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vinv.messages.plan import Decision
from vinv.services.discovery.compose import Container
from vinv.services.discovery.declared import Declared
from vinv.services.discovery.entry import Entry
from vinv.services.discovery.interpreters import Interpreter
from vinv.services.discovery.programs import Offer, flask_offers, offers
from vinv.services.discovery.repo import Repo
from vinv.services.discovery.starts import Start
from vinv.services.discovery.values import Survey


@dataclass
class Draft:
    repo: Repo
    start: Start
    entry: Entry
    interpreter: Interpreter | None
    containers: list[Container]  # those that could hold this service
    declared: list[Declared]  # the commands of its project
    env: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # where each variable came from
    entries: list[Path] = field(default_factory=list)
    imported: list[Path] = field(default_factory=list)  # by the entries
    survey: Survey = field(default_factory=Survey)
    decisions: list[Decision] = field(default_factory=list)

    @property
    def directory(self) -> Path:
        return self.start.directory

    @property
    def project(self) -> Path:
        return self.repo.project_of(self.directory)

    @cached_property
    def offered(self) -> list[Offer]:
        """The subcommands that might set it up. Ask only once the survey is done."""
        if not self.entry.is_python or self.entry.kind != "http":
            return []
        is_flask = self.entry.framework == "flask" and self.entry.reference
        found = flask_offers(self.repo, self.survey.files) if is_flask else []
        own = offers(self.repo, self.project) if self.entry.framework != "django" else []
        # A script's path holds only in the project's own folder.
        here = self.directory == self.project
        return found + [offer for offer in own if here or not offer.program[-1].endswith(".py")]

    def has(self, *packages: str) -> bool:
        return self.interpreter is not None and self.interpreter.has(*packages)

    def mentions(self, *words: str) -> bool:
        """Whether the service's own code holds any of these."""
        return any(word in self.repo.text(file) for file in self.survey.files for word in words)

    def set(self, name: str, value: str, origin: str) -> None:
        self.env[name], self.origins[name] = value, origin

    def decide(self, topic: str, choice: str, evidence: str) -> None:
        decision = Decision(topic, choice, evidence)
        if decision not in self.decisions:
            self.decisions.append(decision)
