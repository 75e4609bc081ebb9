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


def test_a_case_that_makes_what_it_reads_replaces_a_lucky_guess():
    collector, answer = Collector(), Reply("answered", status=200)
    read = Step("GET", "/trips/{id}")
    lucky, sound = Case((Step("POST", "/tags"), read)), Case((Step("POST", "/trips"), read))
    for step in (lucky.steps[0], sound.steps[0]):
        collector.offer(Case((step,)), [answer])
    collector.offer(lucky, [answer, answer])

    collector.supersede(read.unit)
    collector.offer(sound, [answer, answer])

    chosen = collector.cover(set(), units_only=True)
    assert sound in chosen and lucky not in chosen
