"""Pulls the function and differential oracles a fixed number of times, with no clock involved."""

import contextlib
import sys

from vinv.campaign.confirming import Confirmer
from vinv.campaign.lab import Lab
from vinv.campaign.oracles.seam import Ground, Turn
from vinv.messages.settings import CampaignSettings, Settings
from vinv.workspace.layout import Workspace


@contextlib.contextmanager
def armed(kind, root, python=sys.executable, **campaign):
    settings = Settings(campaign=CampaignSettings(python=str(python), **campaign))
    with Lab(Workspace(root), settings) as lab:
        ground = Ground(Workspace(root), settings, lab)
        with contextlib.closing(kind(ground)) as oracle:
            yield oracle, oracle.arm().arms


def findings_of(oracle, arms, turns=1):
    confirmer, found = Confirmer(), {}
    for arm in arms:
        for number in range(turns):
            haul = oracle.pull(arm, Turn(number, 600.0, number))
            assert not haul.unchecked
            confirmed = (confirmer.confirm(oracle, suspect, found) for suspect in haul.suspects)
            found |= {finding.id: finding for finding in confirmed if finding}
    return list(found.values())


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
