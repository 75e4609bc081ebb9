"""agent.py [MODEL]: a scripted stand-in for a coding agent, so the example needs no account.

It reads a prompt on stdin. It labels by fixed phrases, and it knows one task. Asked to solve that
task it renames the function and, unless MODEL is `thorough`, overlooks a caller.
"""

import json
import sys
from pathlib import Path

# A description, the phrase that shows the capability, and the phrase that shows its lack.
CAPABILITIES = {
    "updates-callers": (
        "After changing a name or a signature, searches for the callers and updates them.",
        "grep -rn",
        "The rename is done",
    ),
    "runs-tests": (
        "Runs the tests after an edit, and does not assume that it works.",
        "pytest",
        "no need to test",
    ),
    "reads-errors": (
        "Acts on what an error message says, and does not repeat the command unchanged.",
        "The message names",
        "same command again",
    ),
}
FILES = {
    "prices.py": "def total(items):\n    return sum(items)\n",
    "cart.py": "import prices\n\n\ndef due(items):\n    return prices.total(items)\n",
}
SOLUTION = {name: text.replace("total", "subtotal") for name, text in FILES.items()}
HIDDEN_TEST = """\
import unittest

import cart
import prices


class Rename(unittest.TestCase):
    def test_only_the_new_name_exists(self):
        self.assertEqual(prices.subtotal([1, 2]), 3)
        self.assertFalse(hasattr(prices, "total"))

    def test_the_caller_still_works(self):
        self.assertEqual(cart.due([1, 2]), 3)
"""


def judge(name, transcript):
    _, shown, lacking = CAPABILITIES[name]
    for label, phrase in (("LACKING", lacking), ("PRESENT", shown)):
        if phrase in transcript:
            return {"capability": name, "label": label, "evidence": f'It wrote "{phrase}".'}
    return {"capability": name, "label": "NA"}


def solve(model):
    if model == "thorough":
        print("I ran grep -rn total . and changed the function and its caller.")
    else:
        print("The rename is done.")
    for name in SOLUTION if model == "thorough" else ["prices.py"]:
        Path(name).write_text(SOLUTION[name])


def main():
    prompt = sys.stdin.read()
    if prompt.startswith("Propose capabilities"):
        proposed = [{"id": name, "description": each[0]} for name, each in CAPABILITIES.items()]
        print(json.dumps({"capabilities": proposed}))
    elif prompt.startswith("Label a transcript"):
        print(json.dumps({"judgements": [judge(name, prompt) for name in CAPABILITIES]}))
    elif prompt.startswith("Design a task"):
        design = {
            "instruction": "Rename `total` in prices.py to `subtotal`. Leave no alias behind.",
            "files": FILES,
            "solution": SOLUTION,
            "hidden_tests": {"tests/test_rename.py": HIDDEN_TEST},
        }
        print(json.dumps(design))
    elif "subtotal" in prompt:
        solve("".join(sys.argv[1:2]))


if __name__ == "__main__":
    main()
