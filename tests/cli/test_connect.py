import json
import subprocess
import sys
import tomllib

import pytest

from vinv.agents import json_text

PROJECT_FILES = {
    "claude": (".mcp.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "copilot": (".vscode/mcp.json", "servers"),
    "windsurf": (".devin/mcp_config.json", "mcpServers"),
}
GEMINI = """\
{
\t// Colours
\t"theme": "dark",
\t"mcpServers": { // ours
\t\t"docs": {"url": "https://example.com//mcp"} /* last */
\t}
}
"""
CODEX = """\
model = "small"  # cheap

[mcp_servers.docs]
command = "docs"

# Never on Fridays
[profiles.deploy]
model = "large"
"""


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "repo").mkdir()
    return tmp_path / "repo"


def connect(repo, *arguments, code=0):
    done = subprocess.run(
        [sys.executable, "-m", "vinv", "connect", "--json", *arguments],
        cwd=repo,
        env={"HOME": str(repo.parent / "home"), "PATH": str(repo.parent / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def actions(answer):
    return [each["action"] for each in answer["registrations"]]


def saved(repo, client, content):
    path = repo / PROJECT_FILES[client][0]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def read(path):
    parse = tomllib.loads if path.suffix == ".toml" else json_text.parse
    return parse(path.read_text("utf-8-sig"))


@pytest.mark.parametrize("client", PROJECT_FILES)
def test_adds_once_and_removes_without_a_trace(repo, client):
    name, table = PROJECT_FILES[client]
    answer = connect(repo, client)
    entry = read(repo / name)[table]["vinv"]
    assert actions(answer) == ["added"]
    assert [entry["command"], *entry["args"]] == answer["command"]
    assert entry["args"][-2:] == ["-C", str(repo)]
    assert actions(connect(repo, client)) == ["unchanged"]
    assert actions(connect(repo, client, "--remove")) == ["removed"]
    assert not [path for path in repo.parent.rglob("*") if path.is_file()]


@pytest.mark.parametrize(("client", "text"), [("gemini", GEMINI), ("codex", CODEX)])
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_keeps_comments_line_endings_and_mode(repo, client, text, newline, encoding):
    original = text.replace("\n", newline).encode(encoding)
    path = saved(repo, client, original)
    path.chmod(0o640)

    connect(repo, client)
    edited = path.read_bytes()
    assert set(read(path)[PROJECT_FILES[client][1]]) == {"docs", "vinv"}
    assert set(original.splitlines(True)) < set(edited.splitlines(True))
    assert edited.count(b"\n") == edited.count(newline.encode())
    assert path.stat().st_mode & 0o777 == 0o640

    connect(repo, client, "--remove")
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude", '{"mcpServers": {"vinv": {"command": "old", "env": {"A": "1"}}}}'),
        ("codex", '[mcp_servers.vinv]\ncommand = "old"\n[mcp_servers.vinv.env]\nA = "1"\n'),
        ("codex", 'mcp_servers = {vinv = {command = "old", env = {A = "1"}}}\n'),
    ],
)
def test_an_old_entry_is_updated_and_keeps_the_users_additions(repo, client, text):
    path = saved(repo, client, text.encode())
    answer = connect(repo, client)
    assert actions(answer) == ["updated"]
    command, *args = answer["command"]
    servers = read(path)[PROJECT_FILES[client][1]]
    assert servers == {"vinv": {"command": command, "args": args, "env": {"A": "1"}}}


def test_joins_an_inline_toml_table(repo):
    path = saved(repo, "codex", b'mcp_servers = {docs = {command = "docs"}}\n')
    connect(repo, "codex")
    assert set(read(path)["mcp_servers"]) == {"docs", "vinv"}
    connect(repo, "codex", "--remove")
    assert set(read(path)["mcp_servers"]) == {"docs"}


def test_removing_keeps_the_comment_of_the_next_toml_table(repo):
    path = saved(repo, "codex", CODEX.replace("docs]", "vinv]").encode())
    connect(repo, "codex", "--remove")
    assert "# Never on Fridays\n[profiles.deploy]" in path.read_text()
    assert not read(path).get("mcp_servers")


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("claude", b'{"mcpServers": {\n"a" 1}}', "line 2"),
        ("claude", b'{"mcpServers": []}', "mcpServers should hold"),
        ("claude", b"[" * 5_000, "does not parse"),
        ("claude", "{}".encode("utf-16"), "UTF-8"),
        ("codex", b"[a]\n[a]\n", "line 2"),
    ],
    ids=["syntax", "shape", "nesting", "encoding", "toml"],
)
def test_an_unreadable_file_is_left_alone(repo, client, content, cause):
    path = saved(repo, client, content)
    (registration,) = connect(repo, client, code=2)["registrations"]
    assert registration["action"] == "left-alone"
    assert cause in registration["detail"]
    assert path.read_bytes() == content


def test_dry_run_writes_nothing(repo):
    assert actions(connect(repo, "cursor", "--dry-run")) == ["added"]
    assert not list(repo.iterdir())


def test_a_linked_file_stays_a_link(repo):
    real = repo.parent / "dotfiles.json"
    real.write_text("{}")
    (repo.parent / "home/.claude.json").symlink_to(real)
    connect(repo, "claude", "--user")
    assert read(real)["mcpServers"]["vinv"]["args"][-1] == "mcp"
    assert (repo.parent / "home/.claude.json").is_symlink()


def test_with_no_name_connects_the_installed_agents(repo):
    assert "Name one of claude" in connect(repo, code=2)["next_step"]
    (repo.parent / "home/.codeium/windsurf").mkdir(parents=True)
    assert [each["file"] for each in connect(repo)["registrations"]] == [
        str(repo / ".devin/mcp_config.json"),
        str(repo.parent / "home/.codeium/windsurf/mcp_config.json"),
    ]
