import textwrap

import pytest

from tests.services.discovery.support import FLASK, plan
from vinv.services.secrets import find_secrets


def accounts(root, seed, name="seed.py"):
    found = plan(root, {"app.py": FLASK, name: textwrap.dedent(seed)})
    return [(each.username, each.password, each.admin) for each in found.credentials]


@pytest.mark.parametrize(
    "seed",
    [
        "User.objects.create_user('ann', 'ann@example.com', 'open-sesame')",
        "User.objects.create_user('ann', 'ann@example.com', password='open-sesame')",
        "PASSWORD = 'open-sesame'\nann = User(username='ann')\nann.set_password(PASSWORD)",
        "u, _ = People.objects.get_or_create(username='ann')\nu.set_password('open-sesame')",
        "db.add(User(username='ann', hashed_password=context.hash('open-sesame')))",
        "Member(login='ann', password_hash=hashpw(b'open-sesame', gensalt()).decode())",
        "crud.create_user(db, UserIn(username='ann', password=os.getenv('P', 'open-sesame')))",
        "for row in [{'username': 'ann', 'password': 'open-sesame'}]:\n    User(**row)",
        "[User(username=n, password=p) for n, p in {'ann': 'open-sesame'}.items()]",
        """
        class Command:
            def person(self, name, password='open-sesame'):
                User.objects.create_user(name, password=password)
            def handle(self):
                self.person('ann')
        """,
    ],
)
def test_an_account_is_read_however_the_script_makes_it(tmp_path, seed):
    assert accounts(tmp_path, f"import os\n{textwrap.dedent(seed)}") == [
        ("ann", "open-sesame", False)
    ]


@pytest.mark.parametrize(
    "seed",
    [
        "User(username='ann', hashed_password='$2b$12$abcdefgh')",
        "User(username='ann', password=input())",
        "psycopg.connect(user='ann', password='open-sesame')",
        "MailAccount(host='mail.example.com', username='ann', password='open-sesame')",
        "def again(password):\n    again(password)\n    again(password)",
    ],
)
def test_other_passwords_make_no_account(tmp_path, seed):
    assert accounts(tmp_path, seed) == []


def test_the_accounts_of_tests_are_not_the_apps(tmp_path):
    seed = "User(username='ann', password='open-sesame')"
    assert accounts(tmp_path, seed, "tests/seed.py") == []


def test_each_role_comes_before_a_second_of_any(tmp_path):
    seed = """
    PEOPLE = [('di', Role.ADMIN), ('cy', Role.AUDITOR), ('al', Role.CLERK), ('bo', Role.CLERK)]
    for name, role in PEOPLE:
        User(email=f'{name}@example.com', password='open-sesame', role=role)
    """
    found = [(name[:2], admin) for name, _, admin in accounts(tmp_path, seed)]
    assert found == [("al", False), ("cy", False), ("di", True), ("bo", False)]


def test_a_password_is_a_secret_unless_it_is_the_accounts_name(tmp_path):
    seed = "create_user('manager', 'manager')\ncreate_user('ann', password='open-sesame')"
    found = plan(tmp_path, {"app.py": FLASK, "seed.py": seed})
    assert len(found.credentials) == 2
    assert find_secrets(found, []) == ("open-sesame",)
    assert "open-sesame" not in str(found.decisions)
