"""Gate 6: the repo's own tests lose no pass.

The candidate's code faces the base's tests, which the change cannot have softened, and its own.
"""

import ast
from dataclasses import dataclass, field
from functools import partial

from vinv.messages.verdict import Objection
from vinv.verify.change import Change, Version
from vinv.verify.checkout import link_tree, overlay
from vinv.verify.crew import Crew
from vinv.verify.gates import Observations, counted
from vinv.verify.memo import Memo
from vinv.verify.sides import Side, Sides
from vinv.verify.statements import Function
from vinv.verify.suite import Result, Results, Suite, projects_with_tests

# Raised in a test's own file, these say that something was renamed, and not that it is wrong.
_MOVED = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError")


@dataclass
class TestChecks:
    sides: Sides
    change: Change
    crew: Crew
    memo: Memo
    seen: Observations = field(default_factory=Observations)

    def run(self) -> None:
        old = self.suites_of(self.sides.base)
        for suite in old:
            self._check(suite)
        for suite in (suite for suite in self.suites_of(self.sides.candidate) if suite not in old):
            self._check_new(Results(), suite.run(self.sides.candidate))

    def suites_of(self, side: Side) -> list[Suite]:
        settings = self.sides.settings.verify
        projects = projects_with_tests(side, self.change) if settings.tests else []
        return [Suite(self.crew, project, settings.test_arguments) for project in projects]

    def _check(self, suite: Suite) -> None:
        topic = "tests", str(suite.project)
        known = self.memo.recall(topic, Results)
        base, old_form, own = self._run(suite, known)
        if known is None and base.passed and not base.problem:
            self.memo.keep(topic, base)
        self._check_new(base, own)
        if not base.passed:
            self._note_no_passes(base)
            return
        if lost := self._lost(base, old_form, own):  # A flaky test has to fail twice.
            again = self._lost(*self._run(suite, None))
            self.seen.notes += (
                f"{lost[test].name} is flaky." for test in lost.keys() - again.keys()
            )
            named = {lost[test].name: lost[test] for test in lost if test in again}
            self.seen.objections += named.values()
        if base.problem:
            self.seen.doubts.append(f"The tests did not finish on the base: {base.problem}.")
        self.seen.checked.append(f"{counted(len(base.passed), 'test')} passed before, and still.")

    def _check_new(self, base: Results, own: Results) -> None:
        """A new test that fails loses no pass, yet says that the work is not done."""
        # By name, since parameters may be called after something that differs from run to run.
        failed = {each.name for each in base.results.values() if each.outcome == "failed"}
        new = [r for r in own.results.values() if r.id not in base.results and r.name not in failed]
        if failing := [each for each in new if each.outcome == "failed"]:
            more = f" (and {len(failing) - 1} more)" * (len(failing) > 1)
            name = failing[0].id.removesuffix("::")
            self.seen.doubts.append(f"{name} is new, and fails{more}: {failing[0].error}")
        elif own.problem and not base.results and not base.problem:
            self.seen.doubts.append(f"The new tests did not finish: {own.problem}.")
        elif added := sum(each.outcome == "passed" for each in new):
            self.seen.checked.append(f"{counted(added, 'new test')} passed.")

    def _run(self, suite: Suite, known: Results | None) -> tuple[Results, Results, Results]:
        base = self.crew.start(lambda: known or suite.run(self.sides.base))
        own = partial(suite.run, self.sides.candidate)
        if changed := [file.path for file in self.change if file.is_test]:
            old_form, new_form = self.crew.both(partial(suite.run, self._with_old(changed)), own)
        else:
            old_form = new_form = own()
        return base.result(), old_form, new_form

    def _with_old(self, tests: list[str]) -> Side:
        candidate, folder = self.sides.candidate, self.crew.folder() / "repo"
        link_tree(candidate.folder, folder)
        overlay(folder, self.sides.base.folder, tests)
        return Side(candidate.workspace, folder, lambda: candidate.plans)

    def _note_no_passes(self, base: Results) -> None:
        errors = (each.error for each in base.results.values() if each.outcome == "failed")
        if cause := base.problem or next(errors, ""):
            self.seen.doubts.append(
                f"No test passes on the base: {cause.rstrip('.')}. Install what the tests need, "
                "or commit `tests = false` under [verify] in vinv.toml."
            )

    def _lost(self, base: Results, old_form: Results, own: Results) -> dict[str, Objection]:
        lost, passing = {}, own.passed
        for test in sorted(base.passed):
            before, now = base.results[test], own.results.get(test)
            if test not in passing and (now or self._is_defined(before)):
                if now is None and any(own.results[t].name == before.name for t in passing):
                    how = _how(old_form, before) if self._is_broken(old_form, before) else ""
                else:
                    how = _how(own, before)
            elif self._is_broken(old_form, before):
                how = f"{_how(old_form, before)}, in the form that it had before the change"
            else:
                how = ""
            if how:
                lost[test] = Objection(f"test:{before.name}", f"{before.name} {how}.", before.file)
        return lost

    def _is_broken(self, old_form: Results, before: Result) -> bool:
        now = old_form.results.get(before.id) or _unloaded(old_form, before)
        if now is None:
            # Its parameters may be named after something that differs from run to run.
            passed = (each for each in old_form.results.values() if each.outcome == "passed")
            return not any(each.name == before.name for each in passed) and not self._moved(
                old_form
            )
        updated = {file.path for file in self.change if file.is_test}
        is_stale = now.error.startswith(_MOVED) and (now.at if now.test else before.file) in updated
        return now.outcome != "passed" and not is_stale

    def _moved(self, old_form: Results) -> bool:
        """The old conftest.py could not even be loaded, and the change has a new one."""
        renewed = any(file.path.endswith("conftest.py") for file in self.change)
        return renewed and not old_form.results and any(e in old_form.problem for e in _MOVED)

    def _is_defined(self, before: Result) -> bool:
        """Else it was renamed or deleted, which the audit has ruled on."""
        tree = Version(self.sides.candidate.folder / before.file).tree
        *classes, name = before.name.split("::")[1:]
        names = {n.name for n in ast.walk(tree) if isinstance(n, Function | ast.ClassDef)}
        is_untouched = all(file.path != before.file for file in self.change)
        return is_untouched or names >= {name, *classes}


def _unloaded(run: Results, before: Result) -> Result | None:
    return run.results.get(f"{before.file}::") or next(
        (each for each in run.results.values() if not each.test and not each.file.endswith(".py")),
        None,
    )


def _how(run: Results, before: Result) -> str:
    now = run.results.get(before.id) or _unloaded(run, before)
    if now is None:
        return "no longer runs" + f" ({run.problem})" * bool(run.problem)
    return "is now skipped" if now.outcome == "skipped" else f"now fails ({now.error})"
