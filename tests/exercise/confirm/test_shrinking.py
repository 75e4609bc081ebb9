from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.confirm.shrinking import fewer_steps, simpler_values, without
from vinv.messages.case import Case, Inputs, Step


@given(st.integers(1, 60), st.sets(st.integers(0, 59), max_size=4))
def test_only_the_steps_that_matter_are_left(length, needed):
    wanted = [f"/{number}" for number in sorted({*needed, length}) if number <= length]
    case = Case(tuple(Step("POST", f"/{number}") for number in range(length + 1)))
    shrunk = fewer_steps(case, lambda c: set(wanted) <= {step.path for step in c.steps})
    assert [step.path for step in shrunk.steps] == wanted


def test_a_step_that_is_referred_to_stays_and_is_renumbered():
    last = Step("GET", "/a/{id}", Inputs(path={"id": {"$from": "1 body /id"}}))
    shorter = without(Case((Step("GET", "/"), Step("POST", "/a"), last)), {0, 1})
    assert [step.path for step in shorter.steps] == ["/a", "/a/{id}"]
    assert shorter.steps[1].inputs.path == {"id": {"$from": "0 body /id"}}


def test_a_high_id_is_lowered_so_that_the_records_before_it_can_go():
    def pay(sender, receiver):
        body = {"sender_id": sender, "receiver_id": receiver, "amount": 30}
        return Step("POST", "/payments", Inputs(body=body, encoding="form"))

    def fails(case):
        *members, last = case.steps
        return max(int(last.inputs.body[name]) for name in ("sender_id", "receiver_id")) <= len(
            members
        )

    join = Step("POST", "/members")
    assert fewer_steps(Case((*[join] * 13, pay("12", 13))), fails).steps == (
        join,
        join,
        pay("1", 2),
    )


def test_values_shrink_to_what_breaks():
    body = {"note": "'\"([{", "tags": [1, 2], "text": "x" * 3000}
    case = Case((Step("POST", "/a", Inputs(query={"q": 1}, body=body, encoding="json"), "user"),))

    def fails(case):
        sent = case.steps[0].inputs.body
        return "[" in sent.get("note", "") and len(sent.get("text", "")) > 100

    [step] = simpler_values(case, fails).steps
    assert (step.identity, step.inputs.query) == ("anonymous", {})
    assert step.inputs.body == {"note": "[", "text": "x" * 187}


def test_the_steps_about_the_same_resource_are_tried_alone_first():
    def about(method, number):
        return Step(method, "/trips/{id}", Inputs(path={"id": {"$from": f"{number} body /id"}}))

    makers = [Step("POST", "/trips")] * 30
    case = Case((*makers, *(about("DELETE", number) for number in range(30)), about("GET", 17)))
    tried = []

    def fails(shorter):
        tried.append(shorter)
        return about("DELETE", 0) in shorter.steps and shorter.steps[-1] == about("GET", 0)

    assert fewer_steps(case, fails) == tried[0]
    assert [step.method for step in tried[0].steps] == ["POST", "DELETE", "GET"]


def test_before_a_listing_the_steps_about_no_resource_go_at_once():
    noise = [Step("POST", "/login")] * 10
    delete = Step("DELETE", "/trips/{id}", Inputs(path={"id": {"$from": "10 body /id"}}))
    case = Case((*noise, Step("POST", "/trips"), *noise, delete, *noise, Step("GET", "/trips")))
    tried = []

    def fails(shorter):
        tried.append(shorter)
        return any(step.method == "DELETE" for step in shorter.steps)

    assert fewer_steps(case, fails) == tried[1]
    assert [step.method for step in tried[1].steps] == ["POST", "DELETE", "GET"]
