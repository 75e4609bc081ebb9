"""Small repos, embedded in this process with the real model."""

import json
import sqlite3
import subprocess
from contextlib import closing

from tests.cli.project import VINV
from tests.index.indexed import indexed
from vinv.index.vectors.fill import fill
from vinv.index.vectors.models import find_model
from vinv.ledger.vectors import read_vectors

SHOP = {
    "auth.py": "def log_in(user, secret):\n    return bcrypt.checkpw(secret, user.hashed)\n",
    "images.py": "def thumbnail(picture):\n    return picture.resize((64, 64))\n",
    "money.py": "def vat(price):\n    return price * 0.2\n",
    "post.py": "def notify(address, body):\n    smtplib.SMTP().sendmail(SENDER, address, body)\n",
}
# No word of it is in the code that answers it.
QUESTION, ANSWER = "where do we verify the password?", "auth.log_in"


def embedded(root, files):
    workspace = indexed(root, files)
    embed(workspace)
    return workspace


def embed(workspace):
    """Returns how many vectors had to be made."""
    seen = []
    fill(workspace, find_model(workspace), seen.append)
    return seen[-1].done - seen[0].done


def row_ids(workspace):
    if not workspace.vectors_db.exists():
        return {}
    with read_vectors(workspace) as vectors:
        if not vectors.hashes():
            return {}
    with closing(sqlite3.connect(workspace.vectors_db)) as db:
        return dict(db.execute("SELECT content_hash, id FROM contents"))


def stored_vectors(workspace):
    with read_vectors(workspace) as vectors:
        query = (
            "SELECT content_hash, embedding FROM vectors LEFT JOIN contents ON id = vectors.rowid"
        )
        return dict(vectors._db.execute(query))


def vinv(root, *arguments):
    done = subprocess.run([*VINV, *arguments, "--json", "-C", root], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)
