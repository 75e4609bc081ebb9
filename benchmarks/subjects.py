"""Other people's web apps from PyPI, and the planted ones, laid out as their owners would.

`python -m benchmarks.subjects FOLDER [NAME...]` prepares each as a git repo with an ignored
`.venv`. Some of these apps fetch URLs: run them only where there is nothing but loopback.
"""

import argparse
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from benchmarks.origins import KnownFault
from benchmarks.planted import PLANTED_APPS, PlantedApp

GITIGNORE = ".venv/\n__pycache__/\n*.egg-info/\ninstance/\n"


@dataclass(frozen=True)
class Subject:
    name: str
    lay_out: Callable[[Path], None]
    faults: tuple[KnownFault, ...]
    decoys: tuple[KnownFault, ...] = ()  # answers that look like faults and must not be reported


def _run(*command: str | Path, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def install(repo: Path, *requirements: str) -> None:
    """Give the repo a `.venv` with compiled bytecode, as pip would."""
    uv = find_uv_bin()
    _run(uv, "venv", "-q", "--no-project", "--python", sys.executable, ".venv", cwd=repo)
    _run(uv, "pip", "install", "-q", "--compile-bytecode", "-p", ".venv", *requirements, cwd=repo)


def commit(repo: Path) -> None:
    with (repo / ".gitignore").open("a") as ignored:
        ignored.write(GITIGNORE)
    author = ("-c", "user.name=vinv benchmark", "-c", "user.email=benchmark@vinv.invalid")
    _run("git", "init", "-q", "-b", "main", cwd=repo)
    _run("git", "add", "-A", cwd=repo)
    _run("git", *author, "-c", "commit.gpgsign=false", "commit", "-qm", "Import", cwd=repo)


def unpack_sdist(name: str, version: str, repo: Path, inner: str = ".") -> None:
    pip = (find_uv_bin(), "tool", "run", "-q", "pip", "download", "-q", "--no-deps")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        _run(*pip, "--no-binary", name, f"{name}=={version}", cwd=scratch)
        (archive,) = scratch.glob("*.tar.gz")
        with tarfile.open(archive) as tar:
            tar.extractall(scratch / "source", filter="data")
        (top,) = (scratch / "source").iterdir()
        if (top / inner).is_dir():
            shutil.copytree(top / inner, repo, dirs_exist_ok=True)
        else:
            shutil.copy(top / inner, repo)


def _flaskr(repo: Path) -> None:
    unpack_sdist("flask", "3.1.3", repo, "examples/tutorial")
    install(repo, "flask==3.1.3", "-e", ".")


def _fastapi_tutorial(repo: Path) -> None:
    unpack_sdist("fastapi", "0.168.4", repo, "docs_src/sql_databases/tutorial002.py")
    (repo / "requirements.txt").write_text("fastapi==0.168.4\nsqlmodel\nuvicorn\n")
    install(repo, "-r", "requirements.txt")


def _httpbin(repo: Path) -> None:
    unpack_sdist("httpbin", "0.10.4", repo)
    install(repo, "-e", ".", "flasgger")  # without it httpbin serves no schema for the peer


def _ihatemoney(repo: Path) -> None:
    unpack_sdist("ihatemoney", "7.2.1", repo)
    (repo / "ihatemoney.cfg").write_text(
        # An absolute path: the app and its migrations resolve a relative one differently.
        'SQLALCHEMY_DATABASE_URI = "sqlite:///" + __file__.removesuffix("cfg") + "db"\n'
        'SECRET_KEY = "only-for-the-benchmark"\n'
        "SESSION_COOKIE_SECURE = False\n"
    )
    (repo / "vinv.toml").write_text(
        '[services.ihatemoney.env]\nIHATEMONEY_SETTINGS_FILE_PATH = "{root}/ihatemoney.cfg"\n'
    )
    install(repo, "-e", ".")


def _wagtail(repo: Path) -> None:
    install(repo, "wagtail==8.1.1")
    _run(repo / ".venv/bin/wagtail", "start", "mysite", ".", cwd=repo)


def _kinto(repo: Path) -> None:
    unpack_sdist("kinto", "26.5.0", repo)
    install(repo, "-e", ".")
    _run(repo / ".venv/bin/kinto", "init", "--backend=memory", "--cache-backend=memory", cwd=repo)
    (repo / "vinv.toml").write_text(
        '[services.kinto]\ncommand = "kinto start --ini config/kinto.ini --port {port}"\n'
    )


def _datasette(repo: Path) -> None:
    unpack_sdist("datasette", "0.65.7", repo)
    install(repo, "-e", ".")
    with closing(sqlite3.connect(repo / "library.db")) as db:
        db.executescript(
            """
            CREATE TABLE shelves (id INTEGER PRIMARY KEY, name TEXT);
            CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, shelf REFERENCES shelves (id));
            INSERT INTO shelves VALUES (1, 'Fiction'), (2, 'Travel');
            INSERT INTO books VALUES (1, 'Emma', 1), (2, 'Persuasion', 1), (3, 'Roughing It', 2);
            """
        )
    (repo / "vinv.toml").write_text(
        '[services.datasette]\ncommand = "datasette library.db --port {port}"\n'
    )


# The faults were reproduced on Python 3.11. They are a floor, not the whole set.
REAL_APPS = (
    Subject("flaskr", _flaskr, (KnownFault("a 20-digit post id", "flaskr/blog.py", 42),)),
    Subject(
        "fastapi-tutorial",
        _fastapi_tutorial,
        (
            KnownFault("PATCH with a null name", "tutorial002.py", 86),
            KnownFault("a 20-digit id", "tutorial002.py", 72),
            KnownFault("a 20-digit age", "tutorial002.py", 55),
        ),
    ),
    Subject(
        "httpbin",
        _httpbin,
        (
            KnownFault("/delay/abc", "httpbin/core.py", 1228),
            *(
                KnownFault("text for a numeric query value", "httpbin/core.py", line)
                for line in (1460, 1276, 1541, 1493)
            ),
            KnownFault("/redirect/0", "httpbin/core.py", 573),
        ),
    ),
    Subject(
        "ihatemoney",
        _ihatemoney,
        (
            KnownFault("a 20-digit member id", "ihatemoney/models.py", 615),
            KnownFault("a number for a date", "ihatemoney/forms.py", 68),
            KnownFault("PUT to a missing bill", "ihatemoney/forms.py", 405),
            KnownFault("PUT to a missing member", "ihatemoney/api/common.py", 109),
        ),
    ),
    Subject(
        "wagtail",
        _wagtail,
        (
            KnownFault("a lone quote as the query", path="/search/"),
            KnownFault("text for an id", path="/admin/bulk/wagtailcore/page/delete/"),
        ),
    ),
    Subject(
        "kinto",
        _kinto,
        (
            KnownFault("like_x=[", "storage/memory.py", 586),
            KnownFault("a 100-byte password", "accounts/utils.py", 12),
        ),
    ),
    Subject(
        "datasette",
        _datasette,
        (
            KnownFault("_timelimit=x", "datasette/views/table.py", 474),
            KnownFault("_through=x", "datasette/filters.py", 132),
            KnownFault("id__in=[", "datasette/filters.py", 253),
        ),
    ),
)


def _planted(app: PlantedApp) -> Subject:
    def lay_out(repo: Path) -> None:
        shutil.copytree(app.source, repo, dirs_exist_ok=True)
        install(repo, "-r", "requirements.txt")

    return Subject(app.name, lay_out, app.bugs, app.decoys)


SUBJECTS = (*REAL_APPS, *map(_planted, PLANTED_APPS))


def prepare(subject: Subject, folder: Path) -> Path:
    """The subject's repo under `folder`. A finished one is reused; a half-made one is remade."""
    repo = folder.resolve() / subject.name
    if not (repo / ".git/refs/heads/main").exists():
        shutil.rmtree(repo, ignore_errors=True)
        repo.mkdir(parents=True)
        subject.lay_out(repo)
        commit(repo)
    return repo


def main() -> None:
    known = {subject.name: subject for subject in SUBJECTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no such subject: {', '.join(sorted(unknown))}")
    for name in arguments.names or known:
        print(prepare(known[name], arguments.folder), flush=True)


if __name__ == "__main__":
    main()
