"""Tuning on scripted candidates: of each two, the first parrots the context and is otherwise the better."""

from types import SimpleNamespace

import pytest
import tensorflow as tf

from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.replying.tuning import Exchanges, tune

CONTEXTS = [f"a{i} b{i} c{i}" for i in range(2000)]


@pytest.mark.parametrize(("tokens", "answered"), [(10, 2000), (96, 512)])
def test_parroting_is_weighed_down_and_long_drafts_are_tried_on_fewer_contexts(tokens, answered):
    seen = tf.Variable(0)

    def sample(contexts, options, count):
        seen.assign_add(tf.size(contexts))
        texts = tf.reshape(tf.stack([contexts, tf.fill(tf.shape(contexts), "x y z")], 1), [-1])
        lengths = tf.fill(tf.shape(texts), tokens)
        return SimpleNamespace(texts=texts, tokens=SimpleNamespace(lengths=lengths), faults=0 * lengths)

    def features(found, count, names):
        parrots = tf.reshape(tf.cast(found.texts != "x y z", tf.float32), [-1, count])
        return {name: parrots * {"consensus": 1.5, "echo": 1}.get(name, 0) for name in names}

    settings = DecodingSettings(candidates=2, tuning_replies=len(CONTEXTS))
    source = SimpleNamespace(settings=settings, sample=sample, model=SimpleNamespace(scorer=None))
    exchanges = Exchanges(CONTEXTS, CONTEXTS, ["p q r"] * len(CONTEXTS))
    assert tune(source, SimpleNamespace(features=features), exchanges).weights["echo"] == -2
    assert seen == answered
