import asyncio
import hashlib
import sqlite3
import time

db = sqlite3.connect(":memory:")


def owner(key):
    return db.execute("SELECT ? + 1", [key]).fetchone()


def owners(keys):
    return [owner(key) for key in keys]


def one_row(key):
    return db.execute("SELECT ? + 2", [key]).fetchone()


def rate(region):
    return hashlib.sha256(region.encode() * 10_000_000).hexdigest()


def digest(number):
    return hashlib.sha256(bytes([number]) * 20_000_000).hexdigest()


def quote():
    return rate("eu")


def read_meter():
    time.sleep(0.03)


def read_gauge():
    time.sleep(0.03)


async def poll():
    read_meter()
    await asyncio.to_thread(read_gauge)
    await asyncio.sleep(0.03)


owners(range(30))
for number in range(12):
    one_row(number)
for number in range(3):
    quote()
    digest(number)
    asyncio.run(poll())
