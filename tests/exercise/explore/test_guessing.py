import random

import pytest

from vinv.exercise.explore.journal import Entry, Ref, Thing
from vinv.exercise.explore.nouns import key_of
from vinv.exercise.explore.pool import Pool
from vinv.exercise.inputs.draft import Want
from vinv.messages.case import Step


@pytest.mark.parametrize(
    ("path", "noun"),
    [
        ("/admin/shop/order/{object_id}/change/", "order"),
        ("/admin/shop/product/{object_id}/change/", "product"),
        ("/{object_id}", "object"),
    ],
)
def test_an_object_is_what_its_path_says(path, noun):
    assert key_of(path, "object_id") == (noun, "id")


def test_a_choice_that_was_on_offer_before_a_thing_was_made_is_not_that_thing():
    pool = Pool(random.Random(0))
    assert pool.for_choices("folder", ["1"]) is None
    member = Thing("member", "user", {}, made_by=Entry(0, Step("POST", "/members"), []))
    member.refs["id"] = Ref(1, member)
    pool.add(member)
    assert pool.for_choices("folder", ["1"]) is None
    assert pool.for_choices("payer", ["1"]) == Want("member", "id")
