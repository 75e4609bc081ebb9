"""What every shop in this folder does, whatever its framework."""

import time

PRICES = {1: 30}
released = set()


def price_of(item_id):
    return PRICES[item_id]


def city_of(order):
    return [order["address"].get("city"), [line.get("sku") for line in order.get("lines", [])]]


def ticker():
    while True:
        yield b"tick"
        time.sleep(0.02)


def wait_for_release(name):
    while name not in released:
        time.sleep(0.05)
