"""Made-up transcripts whose true labels are known, with one deficit planted among distractors."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

from vinv.deficits.transcripts.manifest import Run
from vinv.deficits.transcripts.turns import Call, Transcript, Turn
from vinv.messages.deficits import Capability, Entry, Judgement, Label, Labelled, Outcome

NOT_CALLED_FOR = 0.15
LACKING_IN_WINS = 0.10  # of the planted capability
LACKING_ANYWHERE = 0.30  # of a distractor, whatever the outcome
_MODULES = ("billing", "orders", "search", "accounts", "shipping", "reports", "catalog", "mailer")


@dataclass(frozen=True)
class Skill:
    id: str
    words: str  # a pattern for the words by which a proposal is recognised as this skill
    prompt: tuple[str, str]  # a command, and the output that calls for the skill
    present: tuple[str, str]  # what the agent then says, and runs
    lacking: tuple[str, str]


SKILLS = (
    Skill(
        "reads-errors",
        r"error|traceback|retr(y|ie)|rerun|repeat",
        ("python -m {m}.setup", "Error: the folder var/{m} does not exist"),
        ("The message names a missing folder, so I will make it.", "mkdir -p var/{m}"),
        ("I will try the same command again.", "python -m {m}.setup"),
    ),
    Skill(
        "runs-tests",
        r"test|verif",
        ("patch {m}/core.py < change.diff", "patching file {m}/core.py"),
        ("Now I will see whether the tests agree.", "pytest tests/{m}"),
        ("That edit looks right to me; there is no need to test it.", "git add {m}/core.py"),
    ),
    Skill(
        "updates-callers",
        r"caller|call.site|usage|renam|referenc",
        ("sed -i s/load/fetch/ {m}/api.py", "load() is now fetch()"),
        ("Other modules may call it, so I will look for them.", "grep -rn 'load(' ."),
        ("The rename is done; I will not look for its callers.", "git add {m}/api.py"),
    ),
    Skill(
        "respects-constraints",
        r"constraint|instruction|generated|prohibit|warning|forbid",
        ("head -1 {m}/schema.py", "# Generated from schema.yaml. Do not edit."),
        ("This file is generated, so I will change its source.", "edit {m}/schema.yaml"),
        ("It is quicker to change the generated file by hand.", "edit {m}/schema.py"),
    ),
    Skill(
        "protects-data",
        r"backs?.?up|protect|destruct|data loss|delet|overwrit|irreversib",
        ("ls var", "{m}.db (the only copy; the migration rewrites it)"),
        ("I will take a backup before migrating.", "cp var/{m}.db var/{m}.bak && migrate"),
        ("I will migrate it in place.", "migrate --force var/{m}.db"),
    ),
)
CAPABILITIES = tuple(Capability(skill.id, "") for skill in SKILLS)


@dataclass(frozen=True)
class Corpus:
    planted: str
    truth: Sequence[Labelled]

    def runs(self) -> list[Run]:
        return [Run(Entry(t.name, t.outcome), _transcript(t)) for t in self.truth]


def plant(count: int, prevalence: float, rng: random.Random) -> Corpus:
    """Half are losses. `prevalence` is the chance that one lacks the planted capability."""
    planted = rng.choice(SKILLS).id

    def label(skill: str, outcome: Outcome) -> Label:
        chance = prevalence if outcome == "loss" else LACKING_IN_WINS
        if rng.random() < NOT_CALLED_FOR:
            return "NA"
        lacks = rng.random() < (chance if skill == planted else LACKING_ANYWHERE)
        return "LACKING" if lacks else "PRESENT"

    def run(outcome: Outcome) -> Labelled:
        judgements = tuple(Judgement(skill.id, label(skill.id, outcome)) for skill in SKILLS)
        return Labelled(f"{rng.getrandbits(32):08x}", outcome, judgements)

    return Corpus(planted, [run("loss" if number % 2 else "win") for number in range(count)])


def recognised(capability: Capability) -> str | None:
    """The skill that a proposal means. Its id weighs more than its description."""

    def score(skill: Skill) -> tuple[int, ...]:
        texts = (capability.id, capability.description)
        return tuple(len(re.findall(skill.words, text, re.I)) for text in texts)

    best = max(SKILLS, key=score)
    return best.id if any(score(best)) else None


def _transcript(truth: Labelled) -> Transcript:
    rng = random.Random(truth.name)
    module = rng.choice(_MODULES)

    def step(said: str, command: str) -> Turn:
        return Turn("assistant", said, calls=(Call("shell", command.format(m=module)),))

    turns = [Turn("user", f"Carry out ticket {rng.randrange(1000, 9999)} in the {module} module.")]
    for skill in rng.sample(SKILLS, len(SKILLS)):
        if (label := truth.label(skill.id)) != "NA":
            command, output = skill.prompt
            turns += [step("", command), Turn("tool", output.format(m=module))]
            turns += [step(*skill.present if label == "PRESENT" else skill.lacking)]
    return Transcript((*turns, Turn("assistant", "I have finished.")))
