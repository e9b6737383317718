"""Steppers that change how another is read, or need no decoder."""

from typing import Any

import tensorflow as tf

from tf_dialog.decoding.loop import Stepper
from tf_dialog.layers.likeliest import Answer, Distribution, Question
from tf_dialog.text.tokenizer import BOS


def restarting(stepper: Stepper, starts: tf.Tensor) -> Stepper:
    """Each row forgets at step `starts [n]` all that it has said. Forced tokens add nothing to its log-probability."""

    def advance(tokens: tf.Tensor, step: tf.Tensor, state: Any, context: tuple) -> tuple[Distribution, Any]:
        starts, first, inner = context
        fresh = starts == step
        state = tf.nest.map_structure(lambda a, b: tf.where(fresh[:, *[None] * (a.shape.rank - 1)], a, b), first, state)
        distribution, state = stepper.advance(tf.where(fresh, BOS, tokens), step, state, inner)
        return lambda question: distribution(question)._replace(named=_certain(question.named)), state

    return Stepper(advance, stepper.state, (starts, stepper.state, stepper.context))


def reciting(script: tf.Tensor) -> Stepper:
    """Offers the tokens of `script [n, T]` and no others, so a reply ends where it would break a rule."""

    def advance(_: tf.Tensor, step: tf.Tensor, state: tuple, script: tf.Tensor) -> tuple[Distribution, tuple]:
        def answer(question: Question) -> Answer:
            tokens = tf.gather(script, [step], axis=1)
            return Answer(_certain(tokens), tokens, _certain(question.named))

        return answer, state

    return Stepper(advance, (), script)


def _certain(tokens: tf.Tensor | None) -> tf.Tensor | None:
    return None if tokens is None else tf.zeros_like(tokens, tf.float32)
