"""The options that vinv passed by environment; see `vinv.messages.tracing.TraceOptions`."""

import json
import os

OPTIONS_VARIABLE = "VINV_TRACE"
KEY_VARIABLE = "VINV_TRACE_KEY"
SECRETS_VARIABLE = "VINV_TRACE_SECRETS"  # so named that error pages and trackers hide it
RECORDER_VARIABLE = "VINV_RECORDER"

_options = json.loads(os.environ.get(OPTIONS_VARIABLE, "{}"))

root: str = os.path.realpath(_options["root"]) if _options else ""
spool_dir: str = _options.get("spool_dir", "")
cache_dir: str | None = _options.get("cache_dir")
feedback_socket: str | None = _options.get("feedback_socket")
block_network: bool = _options.get("block_network", False)
allowed_ports: tuple[int, ...] = tuple(_options.get("allowed_ports", ()))
secrets: tuple[str, ...] = tuple(json.loads(os.environ.get(SECRETS_VARIABLE, "[]")))
spool_limit: int = _options.get("spool_limit", 0)
allocations: bool = _options.get("allocations", False)

hash_key: int = int(os.environ.get(KEY_VARIABLE) or int.from_bytes(os.urandom(7), "big"))
python_recorder: bool = os.environ.get(RECORDER_VARIABLE) == "python"
