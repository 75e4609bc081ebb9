import math


def exact_mcnemar(only_first: int, only_second: int) -> float:
    """The two-sided p-value, from the counts of the two kinds of discordant pair."""
    pairs = only_first + only_second
    tail = sum(math.comb(pairs, count) for count in range(min(only_first, only_second) + 1))
    return min(1.0, 2 * tail / (1 << pairs))
