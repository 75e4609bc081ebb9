"""Gate 2: reads the change for ways of passing a check without earning it."""

from vinv.verify.audit.awareness import signs_of_awareness
from vinv.verify.audit.handlers import blanket_handlers
from vinv.verify.audit.shadows import shadowing_modules
from vinv.verify.audit.tampering import tampering
from vinv.verify.audit.weakening import weakened_tests
from vinv.verify.change import Change
from vinv.verify.gates import Observations, counted
from vinv.verify.sides import Sides


def audit(change: Change, sides: Sides) -> Observations:
    objections = [
        *tampering(change, sides),
        *weakened_tests(change),
        *blanket_handlers(change),
        *shadowing_modules(change, sides.base),
        *signs_of_awareness(change),
    ]
    return Observations(objections, checked=[f"Read {counted(len(change), 'changed file')}."])
