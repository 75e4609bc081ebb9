import string
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from vinv.messages.plan import Credential, ServicePlan
from vinv.services.secrets import find_secrets, redact


def test_secrets_come_from_the_plan_and_from_env_files(tmp_path):
    file = tmp_path / ".env"
    file.write_bytes(b'\xef\xbb\xbfSECRET_KEY="from file"\r\n\r\nexport db_password=lower-case\r\n')
    plan = ServicePlan(
        "api",
        (),
        env={"STRIPE": "a1b2c3d4e5f6g7h8i9j0k1", "DB_PASSWORD": "postgres", "TITLE": "My shop"},
        credentials=(Credential("ann", "ann's own", {"Authorization": "Bearer t0k3n"}),),
    )
    expected = {"from file", "lower-case", "a1b2c3d4e5f6g7h8i9j0k1", "ann's own", "t0k3n"}
    assert set(find_secrets(plan, [file])) == expected


@given(st.text(string.digits + "@:/#% é", min_size=5))
def test_a_urls_password_is_blanked_in_both_its_forms(password):
    url = f"postgresql://shop:{quote(password, safe='')}@db/orders"
    secrets = find_secrets(ServicePlan("api", (), env={"URL": url}), [])
    assert redact(f"<{password}>", secrets) == "<[redacted]>"
    assert redact(url, ()) == "postgresql://shop:[redacted]@db/orders"
