from vinv.messages.base import Record


class TraceOptions(Record):
    """What a traced process is told. All paths are absolute."""

    root: str  # modules under it are the user's own, apart from environments
    spool_dir: str
    cache_dir: str | None = None  # rewritten bytecode
    feedback_socket: str | None = None
    block_network: bool = False  # refuse connections, except to `allowed_ports` on loopback
    allowed_ports: tuple[int, ...] = ()
    secrets: tuple[str, ...] = ()  # exact values to redact wherever they appear
