import shlex
import sys

import pytest

from tests.deficits.support import quiet
from vinv.deficits.diagnosis.planted import SKILLS, recognised
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import Capability, Thresholds
from vinv.operations import deficits

# A labeller that knows the phrases, and proposes every skill but one.
_LABELLER = """
import json, sys
prompt, skills = sys.stdin.read(), [s for s in json.loads(sys.argv[1]) if s[0] != sys.argv[2]]
def label(present, lacking):
    return "PRESENT" if present in prompt else "LACKING" if lacking in prompt else "NA"
print(json.dumps({
    "capabilities": [{"id": name, "description": ""} for name, *_ in skills],
    "judgements": [{"capability": name, "label": label(*said)} for name, *said in skills],
}))
"""
PLANTED = "respects-constraints"  # in the quick cell's first corpus


def selftest(leaves_out=None, min_gap=0.2):
    phrases = str([[s.id, s.present[0], s.lacking[0]] for s in SKILLS]).replace("'", '"')
    command = shlex.join([sys.executable, "-S", "-c", _LABELLER, phrases, leaves_out or ""])
    labelling = deficits.Labelling(AgentChoice(command=command), Thresholds(min_gap, 3), 2)
    options = {"ceiling_only": leaves_out is None, "quick": True, "repeats": 1, "seed": 0}
    return deficits.selftest(labelling, None, quiet, **options)


def test_a_perfect_labeller_meets_the_ceiling():
    [cell] = selftest(leaves_out="nothing").cells
    assert cell.measured == cell.paired_ceiling and cell.measured.recovered == 1
    assert cell.labels_right == cell.labels == 12 * len(SKILLS)


def test_a_deficit_that_is_not_proposed_is_a_miss_that_the_ceiling_lacks():
    [cell] = selftest(leaves_out=PLANTED).cells
    assert (cell.measured.misses["not_proposed"], cell.paired_ceiling.recovered) == (1, 1)


def test_the_ceiling_needs_no_agent_and_gives_the_cause_of_each_miss():
    usual, strict = selftest(), selftest(min_gap=1)
    ceiling = strict.cells[0].ceiling
    assert (usual.labeller, usual.cells[0].measured) == (None, None)
    assert ceiling.recovered + sum(ceiling.misses.values()) == ceiling.corpora
    assert ceiling.misses["top_ranked_but_below_threshold"] > 0
    assert ceiling.misses["outranked_by_distractor"] > 0
    assert usual.false_alarms[0].alarms > strict.false_alarms[0].alarms


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("backs-up-first", "protects-data"),
        ("finds-call-sites", "updates-callers"),
        ("polite", None),
    ],
)
def test_a_proposal_is_recognised_by_its_words(name, meant):
    assert recognised(Capability(name, "")) == meant
