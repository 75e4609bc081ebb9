import pytest

from vinv.exercise.judge.rules import missing_table
from vinv.exercise.wire import Reply
from vinv.messages.case import Inputs, Step
from vinv.messages.feedback import Fault, Feedback


@pytest.mark.parametrize(
    ("message", "sent", "table"),
    [
        ("no such table: user", "user@example.com", "user"),
        ("(sqlite3.OperationalError) no such table: main.user\n[SQL: SELECT 1]", "", "user"),
        ('relation "public.orders" does not exist\nLINE 1: SELECT', "", "orders"),
        ("""(1146, "Table 'shop.orders' doesn't exist")""", "", "orders"),
        ("no such table: abc", "abc", ""),
        ("no such table: abc", "abc def", ""),
        ("no such table: a-b", "a-b", ""),
        ('column "price" of relation "orders" does not exist', "", ""),
        ('relation "orders" already exists', "", ""),
    ],
)
def test_a_missing_table_is_named_unless_the_request_supplied_it(message, sent, table):
    reply = Reply("answered", status=500, feedback=Feedback(1, fault=Fault("Error", message, ())))
    assert missing_table(Step("GET", "/", Inputs(query={"q": sent})), reply) == table
