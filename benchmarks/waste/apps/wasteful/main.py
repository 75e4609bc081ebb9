"""A music catalogue with one planted waste of each kind. Its clean twin is made by patches.py."""

import asyncio
import collections
import functools
import hashlib
import random
import sqlite3
import threading
import time
import uuid
from contextlib import closing

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

app = FastAPI()
SEARCHES = []
RECENT = collections.deque(maxlen=5000)
LABELS = {}
printer_lock = threading.Lock()


def connect():
    return closing(sqlite3.connect("music.db", isolation_level=None))


with connect() as setup:
    setup.execute("CREATE TABLE IF NOT EXISTS artists (id INTEGER PRIMARY KEY, name TEXT UNIQUE)")
    setup.execute("CREATE TABLE IF NOT EXISTS songs (id INTEGER PRIMARY KEY, artist, title TEXT)")


class Artist(BaseModel):
    name: str


class Song(BaseModel):
    title: str


def clean(text):
    return text.encode(errors="replace").decode()[:80]


@app.post("/artists", status_code=201)
def add_artist(artist: Artist):
    with connect() as db:
        made = db.execute("INSERT OR IGNORE INTO artists (name) VALUES (?)", [clean(artist.name)])
        if not made.rowcount:
            raise HTTPException(409, "That name is taken.")
        return {"id": made.lastrowid, "request": str(uuid.uuid4())}


@app.post("/artists/{artist_id}/songs", status_code=201)
def add_song(artist_id: int, song: Song):
    with connect() as db:
        if not db.execute("SELECT 1 FROM artists WHERE id = ?", [str(artist_id)]).fetchone():
            raise HTTPException(404)
        row = [artist_id, clean(song.title)]
        return {"id": db.execute("INSERT INTO songs VALUES (NULL, ?, ?)", row).lastrowid}


def songs_by_artist(db, artists):  # wastes: repeated-query
    query = "SELECT title FROM songs WHERE artist = ? ORDER BY id"
    return {key: [title for (title,) in db.execute(query, [key])] for key, _ in artists}


@app.get("/artists")
def list_artists():
    with connect() as db:
        artists = db.execute("SELECT id, name FROM artists ORDER BY id").fetchall()
        songs = songs_by_artist(db, artists)
    return [{"id": key, "name": name, "songs": songs[key]} for key, name in artists]


def longest_titles(titles):  # wastes: hotspot
    for _ in range(1 + 200_000 // (1 + len(titles))):
        ranked = sorted(titles, key=len, reverse=True)
    return ranked[:3]


@app.get("/chart")
def chart():
    with connect() as db:
        titles = [title for (title,) in db.execute("SELECT title FROM songs ORDER BY id")]
    return {"longest": longest_titles(titles), "songs": len(titles), "at": time.time()}


@app.get("/status")
async def status():  # wastes: blocking-call
    time.sleep(0.04)
    await asyncio.sleep(0)
    return {"mixer": "up"}


def tuning(scale):  # wastes: cache-candidate
    return hashlib.sha256(scale.encode() * 1_500_000).hexdigest()[:8]


def tip_of_the_day(scale):
    return hashlib.sha256(scale.encode() * 600_000).hexdigest()[: random.randint(4, 4)]


def check_token(scale):
    return hashlib.sha256(scale.encode() * 600_000).hexdigest()[:4]


@app.get("/tuning")
def read_tuning():
    return [tuning("chromatic"), tip_of_the_day("chromatic"), check_token("chromatic")]


def remember(term):  # wastes: leak
    SEARCHES.append(term.encode(errors="replace").ljust(4000))


@app.get("/search")
def search(term: str):
    remember(term)
    return {"hits": len(term)}


@functools.lru_cache(maxsize=5000)
def cover(name):
    return name.encode(errors="replace").ljust(2000)


def label(name):
    if len(LABELS) > 5000:
        LABELS.clear()
    return LABELS.setdefault(name, name.ljust(2000))


@app.get("/covers")
def read_cover(name: str):
    RECENT.append(name.ljust(2000))
    return {"size": len(cover(name)) + len(label(name))}


@app.get("/receipt")
def receipt():  # wastes: throughput-ceiling
    with printer_lock:
        time.sleep(0.02)
    return {"printed": True}
