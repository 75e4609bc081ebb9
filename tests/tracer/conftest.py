import functools

import pytest

from tests.pythons import VERSIONS, find_python
from tests.tracer.support import trace, write_files


@pytest.fixture(params=["c", "python"])
def recorder(request):
    return request.param


@pytest.fixture(params=VERSIONS)
def interpreter(request):
    return find_python(request.param)


@pytest.fixture
def run_source(tmp_path, recorder):
    """Traces `source` as `main.py`, with each recorder, on the Python that has the libraries."""

    def run(source, **options):
        write_files(tmp_path, {"main.py": source})
        return trace(tmp_path, "main.py", env={"VINV_RECORDER": recorder}, **options)

    return run


@pytest.fixture
def run_everywhere(run_source, interpreter):
    """The same, on every supported Python."""
    return functools.partial(run_source, python=interpreter)
