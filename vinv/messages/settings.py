"""What users may write in `vinv.toml` or `[tool.vinv]`."""

from vinv.messages.base import Record


class Section(Record, forbid_unknown_fields=True, rename="kebab"):
    pass


class LoginSettings(Section):
    """An account that exists once the service is prepared. `${NAME}` reads its environment."""

    username: str = ""
    password: str = ""
    headers: dict[str, str] = {}
    admin: bool = False


class ServiceSettings(Section):
    """Overrides for one service. What is left out is discovered."""

    command: str | None = None
    directory: str | None = None
    python: str | None = None
    port: int | None = None
    prepare: tuple[str, ...] | None = None
    env: dict[str, str] = {}
    logins: tuple[LoginSettings, ...] = ()
    openapi: str | None = None
    skip: bool = False


class IgnoreSettings(Section):
    findings: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()  # "GET /items/{id}", with shell wildcards


class Settings(Section):
    version: int = 1
    budget: float = 60.0
    services: dict[str, ServiceSettings] = {}
    ignore: IgnoreSettings = IgnoreSettings()
