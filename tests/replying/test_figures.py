import pytest
import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.replying.figures import FigureGuard

OWN = Dialogue(["When?", "We open at 9 a.m. in Leeds, and it is $7.95."], [False, True])
LOOKED_UP = Dialogue(["How much?", "It is $38."], [False, True], facts=[(1, "fare: $38")])
GUARD = FigureGuard([OWN] * 3 + [LOOKED_UP] * 9 + [LOOKED_UP._replace(facts=())] * 3)
SUPPORT = "on the 7th of march, to long beach, mcAllen\nfare: 1200.50; leaves: 14:00 or 7:20; ref AB-12; [name1]"


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("It is $1,200.50 to Long Beach or McAllen on March 7th at 7:20 am, [name1]. Quote AB-12.", None),
        ("We open at 9:00 AM in Leeds. That is $7.95 for 2 people: Enjoy!", None),
        ("It is $38, or 40 dollars.", "It is [price], or [price]."),
        ("It leaves at 7:30 pm on April 7th, or on the 1st.", "It leaves at [time] on [date], or on the [date]."),
        ("Ask at Union Station on Friday for ZX9, room 404.", "Ask at [name] on [name] for [code], room [number]."),
    ],
)
def test_a_value_needs_its_own_conversation_or_must_be_a_standing_one(reply, shown):
    supports = tf.constant([reply, SUPPORT])
    found = GUARD.blank(tf.constant([reply] * 2), tf.constant([0, 1]), supports)
    assert [text.decode() for text in found.numpy()] == [reply, shown or reply]
