import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Only the tests of vectors embed, whatever model this machine has fetched.
os.environ["VINV_MODEL"] = "none"
# Only the tests of learning draw packs and numbers of results at random.
os.environ["VINV_LEARN"] = "off"


@pytest.fixture
def anyio_backend():
    return "asyncio"
