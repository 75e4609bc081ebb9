"""The actors' addresses, and the dialect and deadlines they share."""

from vinv.messages.codec import decode_hook, encode_hook
from vinv.messages.errors import VinvError
from vinv.supervision.actor import Dialect
from vinv.supervision.watchdog import INSPECTOR

LEDGER = "ledger"
WATCHDOG = "watchdog"
TRACER = "tracer"
LAUNCHER = "launcher"
EXERCISER = "exerciser"
INDEXER = "indexer"
EMBEDDER = "embedder"
VERIFIER = "verifier"
ACTORS = (INSPECTOR, LEDGER, WATCHDOG, TRACER, LAUNCHER, EXERCISER, INDEXER, EMBEDDER, VERIFIER)

# What a host is there for decides which workers it starts unasked.
WATCHING_COMMAND = "run"
INDEX_COMMAND = "index"
VERIFY_COMMAND = "verify"

DIALECT = Dialect(VinvError, encode_hook, decode_hook)
SERVICE_START_S = 1800.0  # a backstop: a world has tighter limits for each of its steps
DRAIN_S = 60.0  # a command that is still being traced may never let the spool run dry


def service_actor(service: str) -> str:
    return f"{service}-service" if service in ACTORS else service
