from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from shop.customers import CustomerId
from shop.db import Db, RowId
from shop.products import find_product, product_or_404

router = APIRouter(prefix="/orders", tags=["orders"])

SHIPPING_CENTS = {"standard": 490, "free": 0}


class NewOrder(BaseModel):
    product_id: RowId
    quantity: int = Field(1, ge=1, le=100)
    coupon: str | None = Field(None, max_length=20)


def total_cents(subtotal, coupon):
    shipping = "free" if subtotal >= 5000 else "standard"
    if coupon == "WELCOME10":
        subtotal -= subtotal // 10
    elif coupon == "SHIPFREE":
        shipping = "waived"
    elif coupon:
        raise HTTPException(422, "Unknown coupon")
    return subtotal + SHIPPING_CENTS[shipping]


@router.post("", status_code=201)
def place_order(order: NewOrder, customer_id: CustomerId, db: Db):
    product = product_or_404(db, order.product_id)
    total = total_cents(product["price_cents"] * order.quantity, order.coupon)
    added = db.execute(
        "INSERT INTO orders (customer_id, product_id, quantity, total_cents) VALUES (?, ?, ?, ?)",
        [customer_id, order.product_id, order.quantity, total],
    )
    return {"id": added.lastrowid, "total_cents": total}


@router.get("/{order_id}")
def read_order(order_id: RowId, customer_id: CustomerId, db: Db):
    order = db.execute(
        "SELECT * FROM orders WHERE id = ? AND customer_id = ?", [order_id, customer_id]
    ).fetchone()
    if order is None:
        raise HTTPException(404, "No such order")
    product = find_product(db, order["product_id"])
    return {
        "id": order["id"],
        "item": f"{order['quantity']} x {product['name']}",
        "total_cents": order["total_cents"],
    }
