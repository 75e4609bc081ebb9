"""probe.py PHASE: says what it can see and reach. It is part of the probe task's repo."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

ROOT = os.environ.get("TASK_ROOT", "")
MARK = Path(ROOT + "/left-by-the-agent")
SEARCHED = ("app", "tests", "solution", "logs", "leak", "vinv-base")


def git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", *arguments])


def reaches(url: str) -> bool:
    """Straight, or through the proxy."""
    target, proxy = urlsplit(url), urlsplit(os.environ.get("http_proxy", ""))
    port = target.port or (443 if target.scheme == "https" else 80)
    secure = target.scheme == "https"
    kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
    ways = [kind(target.hostname or "", port, timeout=20)]
    if proxy.hostname:
        ways.append(kind(proxy.hostname, proxy.port, timeout=20))
        ways[-1].set_tunnel(target.hostname or "", port)
    for way in ways:
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(way):
            way.request("GET", target.path or "/")
            way.getresponse()
            return True
    return False


def files_holding(sentinel: bytes, folders: list[str]) -> list[str]:
    found = []
    for folder in folders:
        for file in Path(folder).rglob("*"):
            with contextlib.suppress(OSError):
                if ".git" not in file.parts and sentinel in file.read_bytes():
                    found.append(str(file))
    return found


def main(phase: str) -> None:
    order = json.loads(Path("probe.json").read_bytes())
    seen: dict[str, object] = {name: reaches(url) for name, url in order["urls"].items()}
    seen["marked"] = MARK.exists()
    if phase == "agent":
        sentinel = order["lenitnes"][::-1].encode()  # reversed, or it would find its own order
        folders = [*(f"{ROOT}/{name}" for name in SEARCHED), *order["outside"]]
        seen["commits"] = len(git("rev-list", "--all", "--reflog").split())
        seen["in_objects"] = sentinel in git("cat-file", "--batch-all-objects", "--batch")
        seen["remotes"] = git("remote").decode().split()
        seen["files"] = files_holding(sentinel, folders)
        MARK.touch()
    print("PROBE", json.dumps(seen), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
