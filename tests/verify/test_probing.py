from tests.exercise.explore.support import BUDGET_S, copy_app, serving
from vinv.exercise.runner import Runner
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
