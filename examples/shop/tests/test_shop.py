import pytest
from fastapi.testclient import TestClient
from shop.main import app

ACCOUNT = {"email": "customer@example.com", "password": "correct horse"}


@pytest.fixture
def visitor(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DB", str(tmp_path / "shop.db"))
    with TestClient(app) as client:
        yield client


@pytest.fixture
def customer(visitor):
    visitor.post("/signup", json=ACCOUNT)
    token = visitor.post("/login", json=ACCOUNT).json()["access_token"]
    visitor.headers["Authorization"] = f"Bearer {token}"
    return visitor


def test_ordering_needs_a_login(visitor):
    assert visitor.post("/orders", json={"product_id": 1}).status_code in (401, 403)


def test_rating_is_the_average_of_reviews(customer):
    for stars in (4, 5):
        customer.post("/products/1/reviews", json={"stars": stars})
    assert customer.get("/products/1/rating").json() == {"reviews": 2, "average": 4.5}


def test_changing_the_price_keeps_the_name(customer):
    customer.patch("/products/1", json={"price_cents": 950})
    product = customer.get("/products/1").json()
    assert product == {"id": 1, "name": "Espresso cup", "price_cents": 950}


def test_welcome_coupon_takes_a_tenth_off(customer):
    order = customer.post("/orders", json={"product_id": 2, "coupon": "WELCOME10"}).json()
    assert customer.get(f"/orders/{order['id']}").json() == {
        "id": order["id"],
        "item": "1 x Hand grinder",
        "total_cents": 5760,
    }
