"""Drafts that have said the same so far take their next step once. So do all that have finished."""

from typing import Any

import tensorflow as tf

from tf_dialog.decoding.loop import Stepper, take
from tf_dialog.layers.likeliest import Answer, Distribution, Question
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import PAD

_ABOVE_ANY_TOKEN = 2**32


def sharing(stepper: Stepper, starts: tf.Tensor, prefix: Replies | None) -> Stepper:
    """Rows with the same number in `starts [n]` must have the same state, context and search options."""
    if prefix:
        marks = tf.concat([starts[:, None], prefix.lengths[:, None], prefix.tokens], 1)
        starts = tf.raw_ops.UniqueV2(x=marks, axis=[0]).idx

    def advance(tokens: tf.Tensor, step: tf.Tensor, state: tuple, context: Any) -> tuple[Distribution, tuple]:
        paths, before = state  # Rows that have said the same have the same path.
        taken = tf.cast(paths, tf.int64) * _ABOVE_ANY_TOKEN + tf.cast(tokens, tf.int64)
        distinct, paths = tf.unique(tf.where(tokens == PAD, tf.constant(-1, tf.int64), taken))
        leaders = tf.math.unsorted_segment_min(tf.range(tf.size(paths)), paths, tf.size(distinct))
        tokens, before, context = take((tokens, before, context), leaders)
        distribution, after = stepper.advance(tokens, step, before, context)

        def answer(question: Question) -> Answer:
            reach, named = take((question.reach, question.named), leaders)
            return take(distribution(question._replace(reach=reach, named=named)), paths)

        return answer, (paths, take(after, paths))

    return Stepper(advance, (starts, stepper.state), stepper.context)
