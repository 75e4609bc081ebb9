from tests.exercise.explore.support import BUDGET_S, copy_app, serving
from tests.exercise.login.support import step
from vinv.exercise.bank.written import WrittenCase
from vinv.exercise.runner import Runner
from vinv.messages.case import Case
from vinv.messages.settings import IgnoreSettings
from vinv.verify.aim import Aim
from vinv.verify.probing import Prober


def test_a_missing_table_is_not_excused_where_the_old_code_is_the_control(tmp_path):
    ignore = IgnoreSettings(routes=("/books", "/count"))
    with serving(copy_app("tables", tmp_path)) as world, Runner(world) as runner:
        learned = Prober(runner, ignore, 1).explore(
            Aim(True, frozenset(), frozenset()), (), BUDGET_S
        )
    assert [unit for _, unit in learned.defects] == ["GET /report"]


def test_the_step_that_stores_a_findings_value_is_not_one_that_must_go_on_succeeding(tmp_path):
    poison = step("POST /orders", json={"note": "q" * 250})
    finding = WrittenCase("a finding", Case((poison, step("GET /summary"))), (), provokes=True)
    with serving(copy_app("orders", tmp_path)) as world, Runner(world) as runner:
        aim = Aim(False, frozenset(), frozenset())
        learned = Prober(runner, IgnoreSettings(), 1).explore(aim, [finding], BUDGET_S)
    assert any(sample.plain for sample in learned.samples)
    [sample] = (sample for sample in learned.samples if sample.case.steps == (poison,))
    assert not (sample.plain or sample.handled)
