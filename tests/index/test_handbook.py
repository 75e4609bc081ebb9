from tests.analysis.support import project
from vinv.index.build import refresh
from vinv.operations.handbook import write_handbook

FILES = {
    "requirements.txt": "flask\n",
    "Procfile": "web: gunicorn -e API_TOKEN=hunter-two-2 notes:app\n",
    "notes.py": """
        from flask import Flask
        app = Flask(__name__)
        app.secret_key = "correct-horse"

        @app.get("/notes")
        def list_notes(): return load()
        def load(): return []
    """,
}


def handbook_of(root, files):
    workspace = project(root, files)
    workspace.create_state()
    refresh(workspace)
    write_handbook(workspace)
    return workspace.handbook.read_text()


def test_it_is_written_from_the_source_alone_and_holds_no_secret(tmp_path):
    text = handbook_of(tmp_path, FILES)
    assert "`notes`: flask" in text
    assert "`notes` (notes.py:1): named in Procfile" in text
    assert "`notes.list_notes` can reach `notes.load`" in text
    assert "hunter" not in text and "horse" not in text


def test_a_library_has_one_too(tmp_path):
    assert "None was found" in handbook_of(tmp_path, {"sums.py": "def add(): pass\n"})
