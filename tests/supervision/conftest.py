import pytest
from trio.testing import MockClock


@pytest.fixture(params=["asyncio", "trio-virtual-clock"])
def anyio_backend(request):
    if request.param == "asyncio":
        return "asyncio"
    return "trio", {"clock": MockClock(autojump_threshold=0)}
