"""The graph's tokenizer agrees with the one that training uses."""

import functools

import pytest
import tensorflow as tf
import tiny
from hypothesis import example, given
from hypothesis import strategies as st

from tf_dialog.errors import UserError
from tf_dialog.text.graph import GraphTokenizer
from tf_dialog.text.messages import Messages
from tf_dialog.text.tokenizer import EOS, Tokenizer, TokenizerSettings

tokenizer = functools.cache(lambda kind, lines: Tokenizer(tiny.tokenizer(kind).model, kind, lines))
graph = functools.cache(lambda kind, lines=False: GraphTokenizer(tokenizer(kind, lines)))
AWKWARD = st.lists(st.sampled_from([*' ,.?’"()\0\t\xa0\u3000\u2028▁é中😀s', "Ada", " need", "<s>"]), max_size=12).map(
    "".join
)


@pytest.mark.parametrize("kind", ["subword", "word", "character"])
@pytest.mark.parametrize("lines", [False, True])
@given(AWKWARD | st.text(max_size=20))
@example("I ’ m here , Bo .")
def test_training_and_serving_see_the_same_tokens(kind, lines, text):
    tokens, _ = graph(kind, lines).replies(tf.constant([text.encode() + b"\xff"]), 200)
    (ids,) = tokenizer(kind, lines).encode([text])
    assert tokens.numpy().tolist() == [[*ids, EOS]]
    assert graph(kind, lines).text(tokens).numpy()[0].decode() == tokenizer(kind, lines).decode(ids)


@pytest.mark.parametrize("kind", ["subword", "word", "character"])
def test_a_placeholder_is_one_token_and_lines_are_kept(kind):
    text = "Dear [name1], do this:\u2028for x in y:\u2028    call [phone1]"
    learned = Tokenizer.train([text], TokenizerSettings(kind))
    (ids,) = learned.encode([text])
    assert {"▁[name1]", "▁[phone1]"} <= {learned.pieces()[i] for i in ids}
    assert learned.decode(ids) == (text.replace("    ", "") if kind == "word" else text)


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("subword", "Ünseen CAPS，中文！ 😀 .config", "Ünseen CAPS，中文！ 😀 .config"),
        ("subword", "I ’ m  here , Bo .", "I'm here, Bo."),
        ("word", "The bed is over there , Ada .", "The bed is over there, Ada."),
        ("character", "Why am I cold?", "Why am I cold?"),
    ],
)
def test_text_comes_back_with_its_case_and_natural_spacing(kind, text, expected):
    assert tiny.tokenizer(kind).decode(*tiny.tokenizer(kind).encode([text])) == expected


def test_only_the_latest_turns_and_tokens_are_read():
    contexts = tf.constant(["old\n" * 5000 + "I am cold.\r\n \n You need the bed. \n", "", "Why am I tired?"])
    messages = Messages.parse(contexts, tf.fill([3], ""))
    messages = messages.cut(messages.ages() < 2).shortened(8)
    assert messages.counts.numpy().tolist() == [2, 1, 1]
    assert graph("word").text(graph("word").turns(messages.texts, 4).tokens).numpy().tolist() == [
        b"I am cold.",
        b"need the bed.",
        b"",
        b"am I tired?",
    ]


def test_too_small_a_vocabulary_is_refused_with_the_size_needed():
    with pytest.raises(UserError, match=r"--vocab_size=20: this text needs 2\d\d or more"):
        Tokenizer.train(["hello there"], TokenizerSettings(vocab_size=20))
