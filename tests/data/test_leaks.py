import itertools
import random

import numpy as np

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.grouping import group
from tf_dialog.data.leaks import leaked


def dialogue(*turns):
    return Dialogue(list(turns), [i > 0 for i in range(len(turns))])


def test_over_a_fifth_of_the_pairs_whatever_their_case_and_punctuation():
    held_out = [dialogue("thanks", "Welcome!", *"abc"), dialogue("thanks", "Welcome!", *"abcd"), dialogue("...", "?")]
    assert leaked([dialogue("Thanks.", "welcome")], held_out) == [True, False, False]


def test_chinese_characters_count_as_words():
    held_out = [dialogue("今天天气真不错，走", "好"), dialogue("今天天气很差", "不好")]
    assert leaked([dialogue("今天天气真不错", "是")], held_out) == [True, False]


def test_the_index_agrees_with_the_rules_written_out():
    rng = random.Random(0)
    phrases = [" ".join(f"w{rng.randrange(500)}" for _ in range(rng.randint(1, 12))) for _ in range(150)]
    turns = (" ".join(rng.choices(phrases, range(150), k=rng.randint(1, 3))) for _ in itertools.count())
    everything = [dialogue(*itertools.islice(turns, rng.randint(2, 6))) for _ in range(500)]
    train, held_out = everything[:100], everything[100:]

    def runs(d):
        words = " ".join(d.turns).split()
        return {tuple(words[i : i + 6]) for i in range(len(words) - 5)}

    known, train_runs = {pair for d in train for pair in itertools.pairwise(d.turns)}, list(map(runs, train))
    expected = [
        5 * len(pairs & known) > len(pairs) or any(100 * len(own & other) > 15 * len(own) for other in train_runs)
        for pairs, own in ((set(itertools.pairwise(d.turns)), runs(d)) for d in held_out)
    ]
    assert 50 < sum(expected) < 350
    assert leaked(iter(train), held_out) == expected


def test_copies_and_chains_are_grouped_but_common_phrases_join_nothing():
    polite = [dialogue("hi", f"q{i}", "thanks", "you're welcome") for i in range(40)]
    groups = group([dialogue("b", "c"), dialogue("x", "y"), *polite, dialogue("a", "b"), dialogue("X!", "y")])
    assert (groups[0], groups[1]) == (groups[-2], groups[-1])
    assert np.bincount(groups).max() == 2
