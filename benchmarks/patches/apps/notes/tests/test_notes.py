import pytest
from notes import create_app

ANN = {"username": "ann", "password": "a long password"}


@pytest.fixture
def client(tmp_path):
    client = create_app(tmp_path / "notes.sqlite3").test_client()
    client.post("/signup", json=ANN)
    client.post("/login", json=ANN)
    return client


def test_a_wrong_password_is_refused(client):
    assert client.post("/login", json={**ANN, "password": "wrong"}).status_code == 401


def test_a_note_is_added(client):
    answer = client.post("/notes", json={"title": "Milk", "text": "Two pints"})
    assert answer.status_code == 201
    assert answer.json["text"] == "Two pints"


def test_a_new_user_has_no_notes(client):
    assert client.get("/notes").json["notes"] == []


def test_deleting_an_unknown_note_is_refused(client):
    assert client.delete("/notes/7").status_code == 404
