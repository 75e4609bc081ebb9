import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from vinv.deficits.diagnosis.chance import chance_of_widest_gap
from vinv.deficits.diagnosis.ranking import rank
from vinv.messages.deficits import Capability, Judgement, Labelled, ModelPair, Rate, Thresholds

DEFAULTS, MODELS = Thresholds(0.20, 3), ModelPair("big", "small")
LABELS = {"L": "LACKING", "P": "PRESENT", "-": "NA"}


def runs(outcome, labels, model=None):
    """A run for each word; a word has a letter for each capability. Tasks pair by position."""
    return [
        Labelled(
            "",
            outcome,
            tuple(
                Judgement(name, LABELS[letter]) for name, letter in zip("ab", word, strict=False)
            ),
            model,
            str(task),
        )
        for task, word in enumerate(labels.split())
    ]


def only(labelled, models=None):
    return rank([Capability("a", "")], labelled, DEFAULTS, models)[0]


def test_a_gap_of_exactly_the_threshold_clears_it_and_na_counts_on_neither_side():
    contrast = only(runs("loss", "L L L P P -") + runs("win", "L L P P P - -")).contrast
    assert (contrast.losses, contrast.wins) == (Rate(3, 5, 0.6), Rate(2, 5, 0.4))
    assert contrast.clears


@pytest.mark.parametrize(("losses", "wins"), [("L L -", "P P P"), ("L L L", "P P -")])
def test_each_side_needs_its_support(losses, wins):
    contrast = only(runs("loss", losses) + runs("win", wins)).contrast
    assert (contrast.gap, contrast.clears) == (1, False)


def test_a_wide_gap_without_support_does_not_outrank_a_supported_one():
    labelled = runs("loss", "LL -L -P") + runs("win", "PP -P -P")
    ranking = rank([Capability("a", ""), Capability("b", "")], labelled, DEFAULTS)
    assert [each.capability.id for each in ranking] == ["b", "a"]


letters = st.lists(st.sampled_from("LP-"), max_size=12).map(" ".join)


@given(letters, letters)
def test_swapping_the_outcomes_negates_the_gap(first, second):
    one = only(runs("loss", first) + runs("win", second)).contrast
    other = only(runs("win", first) + runs("loss", second)).contrast
    assert one.gap == (None if other.gap is None else -other.gap)
    assert not (one.clears and other.clears)


def luck(labelled, models=None):
    chance = chance_of_widest_gap(labelled, 3, models)
    return chance.as_wide / chance.shuffles


def test_for_one_capability_the_shuffles_agree_with_fishers_exact_test():
    labelled = runs("loss", "L L L L P P") + runs("win", "L L P P P P")
    exact = fisher_exact([[4, 2], [2, 4]], alternative="greater").pvalue
    assert luck(labelled) == pytest.approx(exact, abs=0.04)


def test_a_second_capability_makes_the_same_gap_likelier_by_luck():
    alone = runs("loss", "L L L") + runs("win", "P P P")
    beside = runs("loss", "LL LP LL") + runs("win", "PP PL PP")
    assert (luck(alone), luck(beside)) == pytest.approx((1 / 20, 2 / 20), abs=0.02)


def test_with_two_models_only_the_contrast_across_them_is_shuffled():
    across = runs("loss", "L L L", "small") + runs("win", "P P P", "big")
    assert luck(across + runs("win", "L L L", "small"), MODELS) == luck(across)


def test_mcnemar_pairs_by_task_and_drops_na_pairs():
    labelled = runs("loss", "L L P L - L P", "small") + runs("win", "P P L L P - P P", "big")
    test = only(labelled, MODELS).mcnemar
    assert (test.pairs, test.only_candidate_lacks, test.only_frontier_lacks) == (5, 2, 1)


@pytest.mark.parametrize(("discordant", "underpowered"), [(7, True), (8, False)])
def test_fewer_than_eight_discordant_pairs_are_underpowered(discordant, underpowered):
    labelled = runs("loss", "L " * discordant, "small") + runs("win", "P " * discordant, "big")
    test = only(labelled, MODELS).mcnemar
    assert (test.underpowered, test.p) == (underpowered, 2 / 2**discordant)


def test_repeated_runs_of_a_task_make_one_pair():
    labelled = runs("loss", "L", "small") * 9 + runs("win", "P", "big") * 9
    assert only(labelled, MODELS).mcnemar.pairs == 1
