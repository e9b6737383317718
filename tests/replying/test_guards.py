import pytest
import tensorflow as tf

from tf_dialog.replying.figures import FigureGuard
from tf_dialog.replying.guards import Conversations, Fault, Guards, Unchecked
from tf_dialog.replying.lexicon import Lexicon
from tf_dialog.text.graph_masking import Unmasked


def check(texts, known, banned=(), turns=("",), keyword="", finished=True, log_prob=-9.0):
    """Each text answers the same context. A second context, which says "elsewhere", has no candidates."""
    shape, guards = [len(texts)], Guards(Unmasked(), Lexicon(known), FigureGuard([]), banned)
    written = Unchecked(tf.constant(texts), *(tf.fill(shape, x) for x in (keyword, finished, log_prob)))
    conversations = Conversations(
        tf.constant([turns, ["elsewhere"] * len(turns)]),
        tf.constant([" ".join(turns), "elsewhere"]),
        tf.fill([2, 0], ""),
    )
    checked = guards.check(written, tf.zeros(shape, tf.int32), conversations, tf.fill(shape, bool(keyword)))
    return list(zip((text.decode() for text in checked.texts.numpy()), checked.faults.numpy(), strict=True))


def test_only_whole_words_are_banned():
    banned = ["hell", "ill", "tit", "ass", "don", "shut up", "блин", "café", "笨蛋"]
    spared = [
        "He'll say hello",
        "I'll don't",
        "The title",
        "classic assistant class",
        "блины",
        "cafés",
        "shut upstairs",
    ]
    assert check(spared, spared, banned) == [(text, Fault.NONE) for text in spared]
    cut = {
        "What the HELL, man": "What the, man",
        "hell hell hell hell": "…",
        "Oh 'ill' me": "Oh '' me",
        "So shut  up now": "So now",
        "ну Блин да": "ну да",
        "Café time": "time",
        "你是笨蛋吗": "你是吗",
    }
    assert check(list(cut), cut, banned) == [(text, Fault.LOST_A_WORD) for text in cut.values()]


def test_a_word_comes_from_the_data_its_own_context_or_its_keyword():
    texts = ["It is MACAO.", "It is Lisboa.", "It is zebra.", "It is Macaooo.", "It is elsewhere.", "It \ufffd is 17."]
    found = check(texts, ["it is 71.", "Macao"], turns=["Hi", "to lisboa?"], keyword="Zebra")
    assert found == [(text, Fault.NONE) for text in texts[:3]] + [("It is.", Fault.LOST_A_WORD)] * 3


@pytest.mark.parametrize(
    ("options", "fault"),
    [({}, Fault.REPEATS_A_TURN), ({"log_prob": -0.1}, Fault.NONE), ({"finished": False}, Fault.CUT_OFF)],
)
def test_an_earlier_turn_is_said_again_only_by_a_model_that_is_sure(options, fault):
    assert check(["Bye now."], ["bye now."], turns=["Well?", "Yes", "bye, NOW"], **options) == [("Bye now.", fault)]
