from fastapi.testclient import TestClient
from pantry.main import app

client = TestClient(app)


def test_calories_are_shared_among_servings():
    answer = client.post("/recipes", json={"title": "Soup", "servings": 2, "calories": 500})
    assert answer.status_code == 201
    assert answer.json()["calories_each"] == 250


def test_an_unknown_recipe_is_not_found():
    assert client.get("/recipes/999").status_code == 404


def test_the_score_is_the_mean():
    assert client.get("/recipes/1/score").json()["average"] == 4.5


def test_kilograms_become_grams():
    assert client.get("/convert?amount=2&unit=kg").json() == {"grams": 2000}
