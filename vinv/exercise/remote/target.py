import ipaddress
import socket
from collections.abc import Callable
from urllib.parse import quote, unquote, urlsplit

from vinv.exercise.remote.guard import WriteGuard
from vinv.messages.errors import VinvError
from vinv.messages.plan import Credential
from vinv.messages.remote import Write
from vinv.messages.service import AppExit, ServiceAccess

_EXAMPLE = "Give one such as http://127.0.0.1:8000."


class RemoteTarget:
    """A `Target` with no reset and no feedback. A runner given one obeys its guard.

    `record` must have stored each `Write` by the time it returns: it is called before sending.
    """

    def __init__(
        self,
        base_url: str,
        *,
        allow_remote: bool = False,
        allow_writes: bool = False,
        record: Callable[[Write], None] = lambda write: None,
        name: str = "remote",
        credentials: tuple[Credential, ...] = (),
        openapi: str | None = None,
        source_root: str | None = None,
    ) -> None:
        host, port, tls, base_path, in_url = _parse(base_url)
        if not allow_remote and not _is_loopback(host):
            raise VinvError(
                f"{host} is not this machine's loopback address.",
                "If the service is yours to test, pass --allow-remote.",
            )
        self.access = ServiceAccess(
            name,
            port,
            host,
            tls,
            base_path,
            source_root=source_root,
            credentials=(*in_url, *credentials),
            openapi=openapi,
        )
        self.guard = WriteGuard(allow_writes, record)

    @property
    def leftovers(self) -> tuple[Write, ...]:
        """Once the runner has closed: what was planted, or may have been, and is still there."""
        return tuple(write for write in self.guard.writes if write.outstanding)

    def check(self) -> None:
        """Raise unless something is listening."""
        host, port = self.access.host, self.access.port
        try:
            socket.create_connection((host, port), timeout=10).close()
        except OSError as error:
            raise VinvError(
                f"Nothing answers at {host} port {port}: {error.strerror or error}.",
                "Start the service, or leave out --base-url to have vinv start it.",
            ) from None

    def reset(self) -> None:
        self.check()

    def revive(self) -> AppExit | None:
        self.check()
        return None


def _parse(url: str) -> tuple[str, int, bool, str, tuple[Credential, ...]]:
    # The messages leave the URL out: it may hold a password.
    try:
        parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        base_path = quote(parts.path.rstrip("/"), safe="/%")
    except ValueError:
        raise VinvError("The host or port of --base-url cannot be read.", _EXAMPLE) from None
    if parts.scheme not in ("http", "https") or not host or " " in host:
        raise VinvError("--base-url is not an http or https address.", _EXAMPLE)
    if parts.query or parts.fragment:
        raise VinvError("--base-url cannot have a query or a fragment.", _EXAMPLE)
    tls = parts.scheme == "https"
    account = Credential(
        unquote(parts.username or ""), unquote(parts.password or ""), source="--base-url"
    )
    in_url = (account,) if parts.password else ()
    return host, port or (443 if tls else 80), tls, base_path, in_url


def _is_loopback(host: str) -> bool:
    """By its spelling alone: what a name resolves to can change between the check and its use."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
