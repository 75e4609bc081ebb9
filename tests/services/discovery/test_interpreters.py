import base64
import hashlib
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.services.discovery.support import FASTAPI, environment, plan, write
from vinv.messages.settings import Settings
from vinv.services.discovery import preview
from vinv.services.discovery.repo import TOP, Repo
from vinv.services.discovery.requirements import read_requirements
from vinv.workspace.layout import Workspace

PROJECT = {"backend/main.py": FASTAPI, "backend/requirements.txt": "fastapi\nrich"}
WSGI = "def application(environ, start_response): pass"


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "XDG_CACHE_HOME", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{sys.base_prefix}/bin")
    return tmp_path / "repo"


def chosen(root):
    return preview(Workspace(write(root, PROJECT)), Settings())[0].plan.python


@pytest.mark.parametrize("place", ["backend/.venv", "backend/py312", "venv", "../.venv"])
def test_an_environment_in_or_beside_the_project(root, place):
    python = environment((root / place).resolve(), "fastapi", "rich")
    assert chosen(root) == str(python)


def test_poetrys_environment_for_this_folder(root, tmp_path):
    tag = base64.urlsafe_b64encode(hashlib.sha256(bytes(root / "backend")).digest()).decode()[:8]
    store = tmp_path / "home/.cache/pypoetry/virtualenvs"
    environment(store / "shop-zzzzzzzz-py3.12", "fastapi")
    assert str(environment(store / f"shop-{tag}-py3.12", "fastapi")) == chosen(root)


def test_the_conda_environment_that_the_project_names(root, tmp_path):
    python = environment(tmp_path / "conda/envs/shop", "fastapi")
    write(tmp_path, {"home/.conda/environments.txt": str(tmp_path / "conda/envs/shop")})
    write(root, {"environment.yml": "name: shop"})
    assert chosen(root) == str(python)


def test_the_active_environment_must_have_every_dependency(root, tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    environment(tmp_path / "active", "fastapi")
    assert ".vinv" in chosen(root)
    assert str(environment(tmp_path / "active", "rich")) == chosen(root)


def test_an_empty_or_too_old_environment_and_vinvs_own_are_passed_over(root):
    environment(root / ".venv")
    environment(root / "venv", "fastapi", version="3.8")
    assert ".vinv" in chosen(root)
    assert not (root / ".vinv").exists()


def test_editable_installs_lead_to_the_copy(root):
    write(root, {".venv/lib/python3.12/site-packages/shared.pth": str(root / "libs/shared")})
    environment(root / ".venv", "fastapi", "uvicorn")
    assert "libs/shared" in plan(root, PROJECT).import_paths


@pytest.mark.parametrize(
    ("files", "lines", "local"),
    [
        (
            {
                "requirements.txt": "\ufeff-r more/a.txt\r\n-e ./lib\r\nb==1 \\\r\n --hash=x # y",
                "more/a.txt": "a[x]>=2\n-r ../requirements.txt",
                "lib/setup.py": "NEEDS = ['c']\nsetup(install_requires=NEEDS)",
            },
            ["a[x]>=2", "c", "b==1"],
            ["lib"],
        ),
        (
            {
                "pyproject.toml": """
                [tool.poetry.dependencies]
                python = "^3.11"
                a = { version = "^0.4.2", extras = ["x"] }
                b = "~1.2"
                c = { path = "lib" }
                """
            },
            ["a[x]>=0.4.2,<0.5", "b>=1.2,<1.3"],
            ["lib"],
        ),
        (
            {
                "pyproject.toml": """
                project.dependencies = ["a", "private"]
                tool.uv.sources.private = { workspace = true }
                """,
                "libs/p/pyproject.toml": "[project]\nname = 'private'\ndependencies = ['b']",
            },
            ["a", "b"],
            ["libs/p"],
        ),
        ({"Pipfile": '[packages]\na = "*"\nb = "==2"'}, ["a", "b==2"], []),
        (
            {"app.py": "import flask, jwt\nimport flask_misspelt\nimport yaml"},
            ["flask", "pyyaml"],
            [],
        ),
    ],
)
def test_requirements_are_read(tmp_path, files, lines, local):
    found = read_requirements(Repo(write(tmp_path, files)), TOP)
    assert (found.lines, list(map(str, found.local))) == (lines, local)


@pytest.fixture
def index(root, tmp_path, monkeypatch):
    """Two versions of one package, with no network."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    for version in ("1", "2"):
        with zipfile.ZipFile(folder / f"tiny-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("tiny.py", f"print({version})")
            info = f"tiny-{version}.dist-info"
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
    monkeypatch.setenv("UV_FIND_LINKS", str(folder))
    monkeypatch.setenv(
        "UV_CONFIG_FILE", str(write(folder, {"uv.toml": "no-index = true"}) / "uv.toml")
    )
    monkeypatch.setenv("UV_OFFLINE", "1")


def build(root, files=None):
    said = []
    found = plan(root, files, packages=None, progress=said.append)
    assert found.refusal is None
    return int(subprocess.check_output([found.python, "-c", "import tiny"])), said


def test_an_environment_is_built_once_and_again_when_its_inputs_change(root, index):
    version, said = build(root, {"app.py": WSGI, "requirements.txt": "tiny==1"})
    assert version == 1 and "Building one in .vinv/ from requirements.txt" in said[0]
    assert build(root) == (1, [])
    assert build(root, {"requirements.txt": "tiny==2"})[0] == 2
    assert {path.name for path in root.iterdir()} == {".vinv", "app.py", "requirements.txt"}


def test_a_lock_file_is_honoured_and_the_project_is_never_built(root, index):
    project = "[project]\nname = 'shop'\nversion = '3'\ndependencies = ['tiny']\n"
    write(root, {"app.py": WSGI, "pyproject.toml": project})
    lock = [find_uv_bin(), "lock", "--upgrade-package", "tiny==1"]
    subprocess.run(lock, cwd=root, check=True, capture_output=True)
    backend = "[build-system]\nrequires = []\nbuild-backend = 'trap'\nbackend-path = ['.']"
    write(root, {"pyproject.toml": project + backend, "trap.py": "open('ran', 'w')"})
    before = {path: path.read_bytes() for path in root.iterdir()}
    assert build(root)[0] == 1
    assert {path: path.read_bytes() for path in root.iterdir() if path.is_file()} == before
    ask = "import importlib.metadata as m; print(m.version('shop'))"
    assert subprocess.check_output([plan(root, packages=None).python, "-c", ask]) == b"3\n"


def test_a_failed_build_gives_the_cause_and_the_next_step(root, index):
    refusal = plan(root, {"app.py": WSGI, "requirements.txt": "tiny==9"}, packages=None).refusal
    assert "tiny==9" in refusal and "set `python` in vinv.toml" in refusal
