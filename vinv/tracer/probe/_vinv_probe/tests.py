"""Makes each pytest test a run that passes or fails, and keeps out of coverage reports."""

import contextlib
import functools
import os
from collections.abc import Generator
from typing import Any

from . import paths, redact, runs
from .imports import when_imported


def install() -> None:
    when_imported("_pytest.config", _add_plugin)
    when_imported("coverage.inorout", _hide_from_coverage)


def _hide_from_coverage(module: Any) -> None:
    plain = module.InOrOut.check_include_omit_etc
    probe = os.path.join(os.path.dirname(paths.PROBE_DIR), "")

    def reason_to_omit(self: object, filename: str, frame: object) -> Any:
        return "is vinv's probe" if filename.startswith(probe) else plain(self, filename, frame)

    module.InOrOut.check_include_omit_etc = reason_to_omit


def _add_plugin(module: Any) -> None:
    plain = module.get_config

    @functools.wraps(plain)
    def get_config(*args: Any, **kwargs: Any) -> Any:
        config = plain(*args, **kwargs)
        with contextlib.suppress(Exception):
            config.pluginmanager.register(_plugin(module.hookimpl), "vinv")
        return config

    module.get_config = get_config


def _plugin(hookimpl: Any) -> object:
    def wrapper(function: Any) -> Any:
        return hookimpl(hookwrapper=True, tryfirst=True)(function)

    class Plugin:
        failed = False
        error: BaseException | None = None

        @wrapper
        def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
            # Parameters are part of a test's name, and can be anything.
            test, bracket, parameters = item.nodeid.partition("[")
            run = runs.begin(test + bracket + (parameters and redact.text(parameters)))
            run.is_test = True
            self.failed, self.error = False, None
            yield
            run.end(self.failed, error=self.error)
            self.error = None

        @wrapper
        def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
            outcome = yield
            # The report has the last word: an expected failure or a skip has an exception too.
            if outcome.excinfo is None and outcome.get_result().failed and not self.failed:
                self.failed = True
                self.error = call.excinfo.value if call.excinfo else None

    return Plugin()
