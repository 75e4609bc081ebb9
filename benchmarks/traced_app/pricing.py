"""The code that `benchmarks.tracer` traces."""


def discount(price, code):
    return price - 1


def tax(amount, rate):
    return amount * rate


def line_total(item, code):
    price = discount(item["price"], code)
    if price < 0:
        return 0
    return price * item["count"] + tax(price, 0.2)


def label(order_id, total):
    return f"order {order_id}: {total:.2f}"
