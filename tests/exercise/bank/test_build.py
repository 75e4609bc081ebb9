from vinv.exercise.bank.build import Collector
from vinv.exercise.wire import Reply
from vinv.messages.case import Case, Step
from vinv.messages.feedback import Feedback


def test_a_request_that_took_different_arms_is_chosen_once():
    collector, case = Collector(), Case((Step("GET", "/me"),))
    for arms in ((1, 2), (1, 3)):
        reply = Reply("answered", status=200, feedback=Feedback(1, handler_ran=True, arms=arms))
        collector.offer(case, [reply])
    assert collector.cover(set(), units_only=False) == [case]
