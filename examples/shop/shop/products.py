from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field

from shop.customers import current_customer
from shop.db import Db, RowId

router = APIRouter(prefix="/products", tags=["products"])
logged_in = [Depends(current_customer)]


class NewProduct(BaseModel):
    name: str = Field(min_length=1, max_length=80)
    price_cents: int = Field(ge=1, le=1_000_000)


class ProductChanges(BaseModel):
    name: str | None = Field(None, min_length=1, max_length=80)
    price_cents: int | None = Field(None, ge=1, le=1_000_000)


class Review(BaseModel):
    stars: int = Field(ge=1, le=5)


def find_product(db, product_id):
    return db.execute("SELECT * FROM products WHERE id = ?", [product_id]).fetchone()


def product_or_404(db, product_id):
    product = find_product(db, product_id)
    if product is None:
        raise HTTPException(404, "No such product")
    return dict(product)


def average(stars):
    return round(sum(stars) / len(stars), 1)


@router.get("")
def list_products(db: Db):
    return [dict(row) for row in db.execute("SELECT * FROM products ORDER BY id LIMIT 50")]


@router.post("", status_code=201, dependencies=logged_in)
def add_product(product: NewProduct, db: Db):
    added = db.execute(
        "INSERT INTO products (name, price_cents) VALUES (:name, :price_cents)", dict(product)
    )
    return product_or_404(db, added.lastrowid)


@router.get("/{product_id}")
def read_product(product_id: RowId, db: Db):
    return product_or_404(db, product_id)


@router.patch("/{product_id}", dependencies=logged_in)
def change_product(product_id: RowId, changes: ProductChanges, db: Db):
    row = product_or_404(db, product_id) | changes.model_dump(exclude_unset=True)
    db.execute("UPDATE products SET name = :name, price_cents = :price_cents WHERE id = :id", row)
    return row


@router.delete("/{product_id}", status_code=204, dependencies=logged_in)
def remove_product(product_id: RowId, db: Db):
    product_or_404(db, product_id)
    db.execute("DELETE FROM products WHERE id = ?", [product_id])


@router.post("/{product_id}/reviews", status_code=201, dependencies=logged_in)
def add_review(product_id: RowId, review: Review, db: Db):
    product_or_404(db, product_id)
    db.execute("INSERT INTO reviews VALUES (?, ?)", [product_id, review.stars])
    return review


@router.get("/{product_id}/rating")
def read_rating(product_id: RowId, db: Db):
    product_or_404(db, product_id)
    reviews = db.execute("SELECT stars FROM reviews WHERE product_id = ?", [product_id])
    stars = [review["stars"] for review in reviews]
    return {"reviews": len(stars), "average": average(stars)}
