import pytest
import tensorflow as tf

from tf_dialog.text.messages import Messages, roles_fit


def listed(messages):
    columns = (column.numpy().tolist() for column in messages)
    return [f"{owner}{'uaf'[role]} {text.decode()}" for text, owner, role in zip(*columns, strict=True)]


def test_roles_go_with_their_lines_or_else_alternate_up_to_the_user():
    messages = Messages.parse(tf.constant(["a\n \nb\nc", "tool: a\n\nb\nc\nd\n", ""]), tf.constant(["fuUa", "", "f"]))
    assert listed(messages) == ["0f a", "0u b", "0a c", "1a tool: a", "1u b", "1a c", "1u d", "2u "]
    assert messages.turns(3).numpy().tolist() == [[b"c", b"b", b""], [b"d", b"c", b"b"], [b""] * 3]


@pytest.mark.parametrize(
    ("roles", "fit"), [("", True), ("uf", True), ("u", False), ("uua", False), ("ux", False), ("é", False)]
)
def test_roles_must_be_one_known_letter_a_line(roles, fit):
    assert roles_fit(tf.constant(["a\nb"]), tf.constant([roles])).numpy().tolist() == [fit]


def test_a_cut_keeps_the_first_fact_and_the_latest_three():
    messages = Messages.parse(tf.constant(["\n".join("abcdefghijkl")]), tf.constant(["fufufufufuau"]))
    assert listed(messages.cut(messages.ages() < 2)) == ["0f a", "0f e", "0f g", "0f i", "0a k", "0u l"]
