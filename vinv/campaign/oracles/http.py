"""The HTTP oracle: one pass of the exerciser over each service."""

from vinv.campaign.oracles.seam import Armed, Haul, Oracle, Turn
from vinv.messages.campaign import Arm
from vinv.messages.exploration import ReplayResult
from vinv.messages.probe import Probe

_SHARE_OF_BUDGET = 0.6


class Http(Oracle):
    """The exerciser has a bandit of its own, and stops by itself once nothing new comes."""

    name = "http"
    opens = True

    def arm(self) -> Armed:
        arms = [Arm(self.name, "explore", service) for service in self.ground.services]
        return Armed(arms, "" if arms else "no HTTP service was found or started")

    def uses_service(self, arm: Arm) -> bool:
        return True

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        services = self.ground.services
        waiting = len(services) - services.index(arm.target)
        requests, findings = self.ground.explore(
            arm.target, turn.left_s * _SHARE_OF_BUDGET / waiting
        )
        return Haul(requests, findings=findings, exhausted=True)

    def check(self, probe: Probe) -> ReplayResult:
        return ReplayResult("could-not-check", "The exerciser's findings have cases, not probes.")
