"""The export masks a context as training does, and gives a reply its own conversation's values."""

import functools

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.privacy.masking import Masker
from tf_dialog.text.graph_masking import GraphMasker
from tf_dialog.text.placeholders import BLANK_TO_FILL
from tf_dialog.text.public import PublicValues

PARTS = [
    *[
        "Ivo",
        "Rose",
        "rose",
        "Zorblat",
        "zorblat",
        "Ünal",
        "Иван",
        "wojciechowska",
        "año",
        "Mr.",
        "Thanks",
        "I'm",
        "it",
    ],
    *["ann@post.example", "help@shop.example", "www.shop.example/a", "555-0143", "+1 (202) 555-0143", "0300-555-0101"],
    *[
        "7 Mill Road",
        "48213",
        "QX-99120",
        "order",
        "402",
        "$",
        "2024-03-15",
        "10am",
        "[name2]",
        "[phone]",
        "kept 1234567",
    ],
    *[".", ",", "?", "\n", "\u2028", "\x01", "\x10", "😀", "１３９００１３９０００", "password is wrong"],
]


@functools.cache
def maskers(english):
    public = PublicValues(english, ["Zorblat"], {"0300 555 0101": 9, "help@shop.example": 9}, ["kept 1234567"], [])
    return Masker(public), GraphMasker(public)


@pytest.mark.parametrize("english", [True, False])
@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=14).map(" and ".join), min_size=1, max_size=3), st.booleans())
def test_training_and_serving_see_the_same_placeholders(english, contexts, close):
    python, graph = maskers(english)
    contexts = [
        x.replace(" and ", " ") if close and "Zorblat" not in x and "password" not in x else x for x in contexts
    ]
    expected = ["\n".join(python(Dialogue(context.split("\n"), [])).turns) for context in contexts]
    assert [text.decode() for text in graph.mask(tf.constant(contexts))[0].numpy()] == expected


def test_a_reply_gets_its_own_conversations_values_or_a_blank():
    graph = maskers(True)[1]
    many = " and ".join(f"55501{i:02}" for i in range(10))
    masked, values = graph.mask(tf.constant(["I am Ivo, at ivo@post.example\nMy PIN is 4821", "Hello", many]))
    assert masked[0] == "I am [name1], at [email1]\nMy PIN is [secret1]"
    cases = [
        (0, "We will write to [email1], [name1].", "We will write to ivo@post.example, Ivo.", False),
        (1, "We will write to [email1], [name1] [name2].", "We will write to [email], [name].", True),
        (0, "It is [secret1]", "It is [secret]", True),
        (0, "Call 0300 555 0101 at 10am", "Call 0300 555 0101 at 10am", False),
        (0, "Call 0300 555 0102", "Call [phone]", True),
        (2, "[phone1] or [phone2]", "5550109 or 5550101", False),
    ]
    rows, replies, expected, blank = map(list, zip(*cases, strict=True))
    restored = graph.restore(tf.constant(replies), values, tf.constant(rows), tf.zeros(len(rows), tf.bool))
    blanks = tf.strings.regex_full_match(restored, f".*{BLANK_TO_FILL}.*")
    assert ([text.decode() for text in restored.numpy()], blanks.numpy().tolist()) == (expected, blank)
