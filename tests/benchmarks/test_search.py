from benchmarks.docstrings import Question, lay_out
from benchmarks.search import score

SOURCE = '''"""A module."""
class Cart:
    """What a customer has chosen."""
    def total(self):
        """Add up the
        lines' prices. Then more."""
        return 1  # kept
    def clear(self): "Drop all of the lines."
    def a(self): "The same words here."
    def b(self): "The same words here."
    def c(self): "Too short."
'''


def test_docstrings_leave_the_code_and_become_questions(tmp_path):
    (tmp_path / "installed/shop").mkdir(parents=True)
    (tmp_path / "installed/shop/cart.py").write_text(SOURCE)
    assert lay_out((), tmp_path / "installed", tmp_path / "repo") == [
        Question("What a customer has chosen.", "shop/cart.py", "Cart", is_class=True),
        Question("Add up the lines' prices.", "shop/cart.py", "Cart.total"),
        Question("Drop all of the lines.", "shop/cart.py", "Cart.clear"),
    ]
    left = (tmp_path / "repo/shop/cart.py").read_text()
    assert '"' not in left
    assert left.startswith("class Cart:\n    def total(self):\n        return 1  # kept\n")
    compile(left, "cart.py", "exec")


def test_only_the_first_ten_answers_count():
    wanted, sibling, other = ("a.py", "f"), ("a.py", "g"), ("b.py", "f")
    answers = [[other, wanted], [sibling], [other] * 10 + [wanted], []]
    assert score([Question("", *wanted)] * 4, answers) == (0.5, 0.125)
