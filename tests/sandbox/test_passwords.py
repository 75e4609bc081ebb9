import json
import subprocess
import sys

from vinv.sandbox.guest_settings import GUEST_DIR

# Each library's way to make a hash, and to check one.
PROGRAM = """
import json, sys
if sys.argv[1] == "quick":
    from _vinv_guest import passwords
    passwords.install()
import argon2, bcrypt
from django.conf import settings
from django.contrib.auth import hashers
from passlib.hash import pbkdf2_sha256
from werkzeug.security import check_password_hash, generate_password_hash

settings.configure()

def argon2_accepts(hashed, word):
    try:
        return argon2.PasswordHasher().verify(hashed, word)
    except argon2.exceptions.VerifyMismatchError:
        return False

libraries = {
    "bcrypt": (
        lambda word: bcrypt.hashpw(word.encode(), bcrypt.gensalt(rounds=6)).decode(),
        lambda hashed, word: bcrypt.checkpw(word.encode(), hashed.encode()),
    ),
    "argon2": (argon2.PasswordHasher(2, memory_cost=512).hash, argon2_accepts),
    "werkzeug": (generate_password_hash, check_password_hash),
    "werkzeug's pbkdf2": (
        lambda word: generate_password_hash(word, "pbkdf2:sha512:5000", 8), check_password_hash
    ),
    "django": (hashers.make_password, lambda hashed, word: hashers.check_password(word, hashed)),
    "passlib": (pbkdf2_sha256.hash, lambda hashed, word: pbkdf2_sha256.verify(word, hashed)),
}
made = {name: make("right") for name, (make, _) in libraries.items()}
for name, earlier in json.load(sys.stdin).items():
    accepts = libraries[name][1]
    assert accepts(earlier, "right") and accepts(made[name], "right"), name
    assert not accepts(made[name], "wrong"), name
print(json.dumps(made))
"""
LEAST_WORK = {
    "bcrypt": "$2b$04$",
    "argon2": "$argon2id$v=19$m=8,t=1,p=1$",
    "werkzeug": "scrypt:256:8:1$",
    "werkzeug's pbkdf2": "pbkdf2:sha512:1$",
    "django": "pbkdf2_sha256$1$",
    "passlib": "$pbkdf2-sha256$1$",
}


def hashes(strength, earlier):
    command = [sys.executable, "-B", "-c", PROGRAM, strength]
    output = subprocess.check_output(command, cwd=GUEST_DIR, input=json.dumps(earlier), text=True)
    return json.loads(output)


def test_new_hashes_are_cheap_and_old_ones_still_open():
    full = hashes("full", {})
    quick = hashes("quick", full)
    for library, prefix in LEAST_WORK.items():
        assert quick[library].startswith(prefix)
        assert not full[library].startswith(prefix)
    for library in ("bcrypt", "werkzeug", "werkzeug's pbkdf2"):
        assert len(quick[library]) == len(full[library])
