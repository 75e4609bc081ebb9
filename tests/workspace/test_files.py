import subprocess

from tests.services.discovery.support import write
from vinv.workspace.files import project_files


def listed(root):
    return sorted(str(file.relative_to(root)) for file in project_files(root))


def test_it_ignores_what_git_ignores(tmp_path):
    names = [
        "a.py",
        "a.log",
        "keep.log",
        "out/a.py",
        "lib/out/a.py",
        "lib/x.tmp",
        "x.tmp",
        "own.py",
    ]
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    write(tmp_path, dict.fromkeys(names, ""))
    rules = {".gitignore": "*.log\r\n!keep.log\n/out/\n!\nx\\", "lib/.gitignore": "*.tmp"}
    write(tmp_path, {**rules, ".git/info/exclude": "own.py"})
    ask = ["git", "ls-files", "--others", "--exclude-standard"]
    assert listed(tmp_path) == subprocess.check_output(ask, cwd=tmp_path, text=True).split()


def test_environments_and_linked_folders_are_left_out(tmp_path):
    foreign = ["py/pyvenv.cfg", "py/a.py", "c/conda-meta/a", "node_modules/a.py", ".vinv/a.py"]
    write(tmp_path, dict.fromkeys(["env/a.py", *foreign], ""))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert listed(tmp_path) == ["env/a.py"]
