"""Each HTTP client reacts to an injected fault as it would to a real one."""

import json
import subprocess
import sys

from vinv.tracer.launch import PROBE_DIR

CLIENTS = """
import asyncio, json, os, ssl, urllib.request
import aiohttp, httpx2 as httpx, requests
from _vinv_probe import config
config.root = os.path.realpath(".")
from _vinv_probe.steering.injecting import Injector

URL, TLS = "https://upstream.invalid/", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
def by_urllib(): return urllib.request.urlopen(URL, timeout=1, context=TLS).read()
def by_requests(): return requests.get(URL, timeout=1).content
def by_httpx(): return httpx.get(URL, verify=TLS).content
async def fetch():
    async with aiohttp.ClientSession() as session: await session.get(URL)

seen = {}
for name, call, line, faults in [
    ("urllib", by_urllib, 9, "refused timeout empty truncated"),
    ("requests", by_requests, 10, "refused timeout empty truncated"),
    ("httpx", by_httpx, 11, "refused timeout empty truncated"),
    ("aiohttp", lambda: asyncio.run(fetch()), 13, "refused timeout"),
]:
    for fault in faults.split():
        goal = {"file": "clients.py", "line": line, "kind": "http", "visit": 1}
        injector = Injector(goal, fault, lambda: True)
        injector.start()
        try:
            result = repr(call())
        except Exception as error:
            result = type(error).__name__
        injector.stop()
        assert injector.trail.reached
        seen.setdefault(name, []).append(result)
print(json.dumps(seen))
"""
NO_NETWORK = """import sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("a client reached for the network")
sys.addaudithook(refuse)
import clients
"""


def test_each_client_raises_its_own_exceptions(tmp_path):
    (tmp_path / "clients.py").write_text(CLIENTS)
    printed = subprocess.check_output(
        [sys.executable, "-c", NO_NETWORK], cwd=tmp_path, env={"PYTHONPATH": str(PROBE_DIR)}
    )
    assert json.loads(printed) == {
        "urllib": ["URLError", "TimeoutError", "b''", "IncompleteRead"],
        "requests": ["ConnectionError", "ReadTimeout", "b''", "ChunkedEncodingError"],
        "httpx": ["ConnectError", "ReadTimeout", "b''", "RemoteProtocolError"],
        "aiohttp": ["ClientOSError", "TimeoutError"],
    }
