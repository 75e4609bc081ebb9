from typing import Protocol

from vinv.messages.service import AppExit, ServiceAccess


class Target(Protocol):
    """A service to exercise. Every call blocks, and raises `VinvError` if it cannot serve."""

    @property
    def access(self) -> ServiceAccess: ...

    def reset(self) -> None:
        """Return to the data as first prepared, in a new app process."""

    def revive(self) -> AppExit | None:
        """If the app has died since the last call or reset, say how, once it serves again."""
