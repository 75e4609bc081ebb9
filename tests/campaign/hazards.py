"""Runs oracles to exhaustion on the planted apps, with no clock involved."""

import contextlib
import shutil
import sys
from pathlib import Path

from vinv.campaign.confirming import Confirmer
from vinv.campaign.lab import Lab
from vinv.campaign.oracles.seam import Ground, Turn
from vinv.messages.settings import CampaignSettings, Settings
from vinv.workspace.layout import Workspace

APPS = Path(__file__).parent / "apps"


@contextlib.contextmanager
def ground_for(root, python=sys.executable, **settings):
    chosen = Settings(campaign=CampaignSettings(python=str(python)), **settings)
    with Lab(Workspace(root), chosen) as lab:
        yield Ground(Workspace(root), chosen, lab)


def copy_of(app, folder):
    return Path(shutil.copytree(APPS / app, folder / app))


def exhaust(oracle, wanted=lambda arm: True, seed=0):
    """The findings, and every haul."""
    confirmer, findings, hauls = Confirmer(), [], []
    for arm in filter(wanted, oracle.arm().arms):
        while True:
            hauls.append(haul := oracle.pull(arm, Turn(seed, 600.0)))
            known = {finding.id for finding in findings}
            confirmed = (confirmer.confirm(oracle, suspect, known) for suspect in haul.suspects)
            findings += [*haul.findings, *filter(None, confirmed)]
            if haul.exhausted:
                break
    return findings, hauls


def line_of(file, text):
    lines = (APPS / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
