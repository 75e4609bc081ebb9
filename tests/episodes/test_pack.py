import ast
import re

from hypothesis import given
from hypothesis import strategies as st

from vinv.episodes import pack
from vinv.episodes.mutation import mutants
from vinv.messages.episode import Charge, Episode
from vinv.messages.finding import Finding

_LONG = st.builds(lambda text, times: text * times, st.text(min_size=1), st.integers(1, 3000))


@given(_LONG, st.lists(_LONG, max_size=5), _LONG, st.integers(pack.LEAST_TOKENS, 8000))
def test_a_pack_keeps_to_its_budget_and_closes_every_fence(summary, texts, goal, budget):
    episode = Episode("ep-1", Finding("abcdef", "crash", "GET /", f"SAID BY THE APP {summary}"))
    evidence = [("A label", f"SAID BY THE APP {text}") for text in texts]
    text = pack.compose(episode, Charge("Fix it."), evidence, goal, pack.IN_A_COPY, budget)
    assert pack.tokens_in(text) <= budget
    assert "abcdef: crash in GET /" in text
    assert "SAID BY THE APP" not in re.sub(r"(?s)<(data-\w+)>.*?</\1>", "", text)


def test_the_words_cannot_fix_end_an_episode_only_when_they_are_the_answer():
    assert pack.gives_up("Sorry, I cannot fix this.", edited=False)
    assert pack.gives_up("Looked.\n**CANNOT FIX:** upstream", edited=True)
    assert not pack.gives_up("Done, though I can't fix the other one.", edited=True)


def test_mutants_are_few_distinct_and_only_of_the_lines_that_the_patch_wrote(tmp_path):
    old = "def f(é, b):\n    b = b + 1\n"
    new = "    if é < 0 or b in (é * 2, é - 1):\n        raise ValueError('é')\n    return é + b\n"
    (tmp_path / "a.py").write_text(old + new, "utf-8")
    every = mutants(tmp_path, {"a.py": (3, 4, 5)}, 99, 1)
    assert len({ast.dump(ast.parse(each.source)) for each in every}) == len(every) == 10
    assert all(each.source.startswith(old.encode()) for each in every)
    assert len(mutants(tmp_path, {"a.py": (3, 4, 5)}, 8, 1)) == 8
