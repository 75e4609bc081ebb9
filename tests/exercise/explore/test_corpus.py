from vinv.exercise.catalog import Operation
from vinv.exercise.explore.corpus import Corpus
from vinv.exercise.explore.journal import Entry
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.unit import Unit
from vinv.exercise.inputs.draft import COMPARED, Draft, inputs_of
from vinv.exercise.inputs.hostile import BIG, HUGE_INTEGER
from vinv.exercise.wire import Reply
from vinv.messages.case import ANONYMOUS, Step
from vinv.messages.feedback import Comparison, Feedback


def test_the_first_plain_request_to_reach_a_comparison_is_kept_though_a_hostile_one_came_first():
    corpus, unit = Corpus(), Unit(Operation("POST", "/parcels"))

    def is_kept(width, cause):
        parts = {"path": {}, "query": {}, "headers": {}, "body": {}}
        draft = Draft(parts, "json", ANONYMOUS).put(("body", "width"), width, cause)
        step = Step("POST", "/parcels", inputs_of(draft.parts, "json"))
        feedback = Feedback(1, comparisons=(Comparison(7, "==", width * 7, 700),))
        sent = Sent(Entry(0, step, []), Reply("answered", status=400, feedback=feedback))
        corpus.consider(unit, draft, Scene(), sent, keep=False)
        return sent.seed is not None

    assert is_kept(BIG, HUGE_INTEGER)
    assert is_kept(10, COMPARED)
    assert not is_kept(11, COMPARED)
