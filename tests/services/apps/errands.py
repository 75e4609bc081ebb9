"""A server that calls the function of this file that a request names, and returns its result."""

import contextlib
import ctypes
import json
import os
import socket
import sqlite3
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

memory = []


def remember(value):
    memory.append(value)
    return memory


def read(path):
    return Path(path).read_text()


def write(path, text="changed"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def remove(path):
    os.unlink(path)


def may_write(path):
    return os.access(path, os.W_OK)


def listing(path="."):
    return sorted(os.listdir(path))


def environment():
    return dict(os.environ)


def imported(module, attribute):
    return getattr(__import__(module), attribute)


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def connect(address, text=""):
    is_path = isinstance(address, str)
    with socket.socket(socket.AF_UNIX if is_path else socket.AF_INET) as connection:
        connection.connect(address if is_path else tuple(address))
        connection.sendall(text.encode())
        return connection.recv(100).decode() if text else None


def native_write(path):
    libc = ctypes.CDLL(None)
    return libc.write(libc.open(os.fsencode(path), os.O_WRONLY | os.O_APPEND), b"x", 1)


def native_connect(address):
    if isinstance(address, str):
        family, place = socket.AF_UNIX, os.fsencode(address) + b"\0"
    else:
        family = socket.AF_INET
        place = struct.pack("!H4s8x", address[1], socket.inet_aton(address[0]))
    head = bytes([0, family]) if sys.platform == "darwin" else struct.pack("=H", family)
    with socket.socket(family) as connection:
        return ctypes.CDLL(None).connect(connection.fileno(), head + place, len(head + place))


def daemonize():
    subprocess.run(["sh", "-c", "sleep 600 &"], start_new_session=True, check=True)


def allocate(size):
    return len(bytearray(size))


def spin():
    threading.Timer(0.05, lambda: any(zero for zero in iter(int, 1))).start()


def leak(name):
    raise RuntimeError(f"cannot use {os.environ[name]}")


def postgres(statement, driver="psycopg", dsn=None):
    connection = __import__(driver).connect(dsn or os.environ["DATABASE_URL"])
    with contextlib.closing(connection):
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def redis(*command, url=None):
    import redis

    client = redis.from_url(url or os.environ["REDIS_URL"], decode_responses=True)
    return client.execute_command(*command)


def s3(operation, arguments):
    import boto3

    client = boto3.client("s3", endpoint_url=os.environ.get("S3_ENDPOINT"))
    answer = getattr(client, operation)(**arguments)
    return [item["Key"] for item in answer.get("Contents", ())]


def mail(host, port):
    import smtplib
    import ssl

    with smtplib.SMTP(host, port) as server:
        server.starttls(context=ssl.create_default_context())
        server.login("shop", "any password")
        return server.sendmail("shop@example.com", ["a@example.com"], "Subject: Hello\n\nHello")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        args, kwargs = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            status, result = 200, globals()[self.path[1:]](*args, **kwargs)
        except Exception as error:
            status, result = 500, f"{type(error).__name__}: {error}"
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
