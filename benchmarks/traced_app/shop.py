"""One route that makes 20 calls in the app's own code, itself included."""

from fastapi import FastAPI
from pricing import label, line_total

app = FastAPI()
ITEMS = [{"price": price, "count": 2} for price in range(10, 16)]


@app.get("/orders/{order_id}")
async def read_order(order_id: int, code: str = ""):
    total = 0
    for item in ITEMS:
        total += line_total(item, code)
    return {"id": order_id, "total": total, "label": label(order_id, total)}
