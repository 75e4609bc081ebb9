"""The one place where a pack's arm is chosen."""

import random

from vinv.learning import packs
from vinv.learning.records import read_outcomes
from vinv.learning.switch import why_off
from vinv.messages.episode import Episode, PackArm, PackChoice
from vinv.workspace.layout import Workspace


def choose_pack(workspace: Workspace, episode: Episode, seed: int) -> PackChoice:
    """One draw serves the whole episode, since the reward is the episode's.

    Without a symbol the arms hardly differ, so there is nothing to learn. With no draw, a failed
    attempt earns a wider look at the code.
    """
    if episode.finding.symbol and not why_off(workspace):
        if not episode.attempts:
            outcomes = read_outcomes(workspace)
            # One --seed for many episodes must not give them all the same luck.
            rng = random.Random(f"{seed} {episode.finding.id} {len(outcomes)}")
            return packs.choose(outcomes, episode.allowed, rng)
        if episode.attempts[0].pack.is_drawn:
            return episode.attempts[0].pack
    return PackChoice(PackArm("deep" if episode.attempts else "shallow", runtime=True))
