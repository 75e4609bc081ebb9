"""Real captures of small projects."""

import anyio

from tests.tracer.support import trace, write_files
from vinv.analysis.ingest import new_capture, open_ingester
from vinv.workspace.layout import Workspace

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")


def project(root, files):
    write_files(root, files)
    return Workspace(root.resolve())


def finish(workspace, capture_id):
    async def drain():
        async with open_ingester(workspace) as ingester:
            await ingester.finish(capture_id)

    anyio.run(drain)


def record(workspace, *arguments, label="trace", **options):
    """Trace `python *arguments`, and leave its spool waiting. Returns the id and what it holds."""
    capture_id, spool_dir = new_capture(workspace, label, ["python", *arguments])
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    written = trace(
        workspace.root, *arguments, spool_dir=spool_dir, env=env, check=False, **options
    )
    return capture_id, written


def capture(workspace, *arguments, **options):
    capture_id, _ = record(workspace, *arguments, **options)
    finish(workspace, capture_id)
    return capture_id


SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": """
        def discount(total, coupon):
            if coupon == "HALF":
                return total / 2
            if coupon == "STAFF":
                return total * 2
            return total


        def average(prices):
            return sum(prices) / len(prices)


        def parse(text):
            return int(text)


        def lenient(text):
            try:
                return parse(text)
            except ValueError:
                return None


        def refund(total):
            return -total
    """,
    "shop/cart.py": """
        import logging

        from shop import prices


        class Cart:
            def __init__(self, items):
                self.items = items

            def total(self, coupon=None):
                logging.getLogger("shop").warning("adding up")
                return prices.discount(sum(self.items), coupon)

            def typical(self):
                return prices.average(self.items)


        def checkout(items, coupon=None):
            return Cart(items).total(coupon)
    """,
    "shop/reports.py": """
        def total():
            return 0


        def yearly():
            return total()
    """,
    "tests/test_shop.py": """
        from shop import cart, prices

        def test_plain():
            assert cart.checkout([1, 2]) == 3

        def test_half():
            assert cart.checkout([4, 6], "HALF") == 5

        def test_staff():
            assert cart.checkout([10], "STAFF") == 0

        def test_typical():
            assert cart.Cart([2, 4]).typical() == 3

        def test_empty():
            assert cart.Cart([]).typical() == 0

        def test_lenient():
            assert prices.lenient("x") is None
    """,
}


def edit(workspace, file, old, new):
    path = workspace.root / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def fix_staff(workspace):
    edit(workspace, "shop/prices.py", "total * 2", "0")


def fix_empty(workspace):
    edit(workspace, "shop/prices.py", "/ len(prices)", "/ max(1, len(prices))")
