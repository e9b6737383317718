import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from tf_dialog.text.metrics import NgramCounts, measure, words


def sentences(seed, longest):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(list("abcdef"), random.integers(1, longest))) for _ in range(60)]


def test_words_ignore_case_width_and_spacing():
    assert words("I’m ＯＫ,你好 café！") == ["i", "'", "m", "ok", ",", "你", "好", "café", "!"]


@pytest.mark.parametrize("longest", [5, 20])
def test_bleu_equals_sacrebleu(longest):
    replies, references = sentences(0, longest), sentences(1, 10)
    expected = BLEU(max_ngram_order=2, smooth_method="none", tokenize="none").corpus_score(replies, [references])
    assert measure(replies, references, references)["bleu2"] == pytest.approx(expected.score / 100)


def test_figures_of_a_worked_example():
    figures = measure(["a b c", "a b"], ["a b d e", "x"], ["z", "a b"])
    assert figures == pytest.approx(
        {
            "bleu2": (2 / 5 * 1 / 3) ** 0.5,
            "rouge2": (2 / 5 + 0) / 2,
            "dist1": 3 / 5,
            "dist2": 2 / 3,
            "nasl": 1,
            "generic": 1,
            "echo": 0.5,
            "length": 2.5,
        }
    )


def test_generic_is_the_share_of_the_ten_commonest_replies():
    replies = ["Yes.", "yes ."] * 5 + [f"word{i}" for i in range(30)]
    assert measure(replies, replies, replies)["generic"] == pytest.approx(19 / 40)


def test_empty_replies_score_nothing():
    assert measure(["", ""], ["a b", "c"], ["d", "e"]) == dict.fromkeys(measure([], [], []), 0) | {"generic": 1}


def test_a_subset_has_the_figures_of_its_own_texts():
    texts = [sentences(seed, 8) for seed in range(3)]
    subset = np.arange(60) % 3 == 0
    figures = NgramCounts(*texts).figures(subset[None].astype(np.float32))
    assert {name: value[0] for name, value in figures.items()} == pytest.approx(measure(*(t[::3] for t in texts)))
