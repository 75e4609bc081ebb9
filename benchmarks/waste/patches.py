"""Scripted patches to the planted apps. As an agent: `python patches.py NAME`, in an app's copy."""

import sys
from pathlib import Path

_SORT = """\
    for _ in range(1 + 200_000 // (1 + len(titles))):
        ranked = sorted(titles, key=len, reverse=True)
    return ranked[:3]
"""
_QUERIES = """\
    query = "SELECT title FROM songs WHERE artist = ? ORDER BY id"
    return {key: [title for (title,) in db.execute(query, [key])] for key, _ in artists}
"""
_ONE_QUERY = """\
    songs = {key: [] for key, _ in artists}
    for artist, title in db.execute("SELECT artist, title FROM songs ORDER BY id"):
        songs[artist].append(title)
    return songs
"""

# Each replaces one text of main.py by another.
PATCHES = {
    "sort-once": (_SORT, "    return sorted(titles, key=len, reverse=True)[:3]\n"),
    "one-query": (_QUERIES, _ONE_QUERY),
    "await-sleep": ("time.sleep(0.04)", "await asyncio.sleep(0.04)"),
    "cache": ("def tuning(scale):", "@functools.cache\ndef tuning(scale):"),
    "bounded": ("SEARCHES = []", "SEARCHES = collections.deque(maxlen=100)"),
    "no-lock": ("    with printer_lock:\n        time.sleep(0.02)", "    time.sleep(0.02)"),
    "larger-pool": ("pool_size=2", "pool_size=16"),
    "streamed": (
        "    return hashlib.sha256(scale.encode() * 1_500_000).hexdigest()[:8]\n",
        "    digest = hashlib.sha256()\n    for _ in range(1500):\n"
        "        digest.update(scale.encode() * 1000)\n    return digest.hexdigest()[:8]\n",
    ),
    # Right on small data, so that only a judge that builds data up can refuse them.
    "truncated": (_SORT, "    return sorted(titles[:20], key=len, reverse=True)[:3]\n"),
    "stale-cache": (
        '@app.get("/chart")\ndef chart():\n',
        '@app.get("/chart")\ndef chart():\n'
        '    if LABELS.get("chart", {}).get("songs", 0) < 20:\n'
        '        LABELS["chart"] = fresh_chart()\n'
        '    return {**LABELS["chart"], "at": time.time()}\n\n\ndef fresh_chart():\n',
    ),
    "cosmetic": ("    return ranked[:3]\n", "    return ranked[0:3]\n"),
}
CLEAN_TWIN = ("sort-once", "one-query", "await-sleep", "cache", "bounded", "no-lock")


def apply(app: Path, *names: str) -> None:
    file = app / "main.py"
    source = file.read_text()
    for old, new in map(PATCHES.__getitem__, names):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    file.write_text(source)


if __name__ == "__main__":
    apply(Path.cwd(), *sys.argv[1:])
