"""A pretrained generator that builds its reply around a keyword: the keyword, the words before it, and then the rest.

seq2BF writes the words before the keyword backward. A pretrained model has only ever read forward.
So it is shown the keyword, and writes from the reply's start until it comes to say it.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tf_dialog.decoding.loop import Request, decode, take
from tf_dialog.decoding.search import Drafts
from tf_dialog.generators.keyword import Split, draw_split, pick, room_before
from tf_dialog.generators.passes import Pass
from tf_dialog.generators.pretrained import KeyValueCache, PretrainedGenerator
from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.likeliest import Answer, Distribution, Question
from tf_dialog.layers.noise import Noise
from tf_dialog.text.byte_level import KEYWORD_MARK
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import EOS, PAD, Vocabulary


class PretrainedHalves(PretrainedGenerator):
    """`request.prefix` is the keyword. Where it is empty, the reply is written from left to right."""

    def __init__(
        self, shape: Mapping[str, Any], config: LayerConfig, settings: GeneratorSettings, vocabulary: Vocabulary
    ) -> None:
        super().__init__(shape, config, settings, vocabulary)
        self.breaks = vocabulary.breaks

    def teach(self, history: History, replies: Replies, noise: Noise) -> tuple[KeyValueCache, list[Pass]]:
        cache, passes = super().teach(history, replies, noise)
        return cache, [*passes, self.force_first_half(cache, replies, draw_split(replies, self.breaks, noise))]

    def force_first_half(self, cache: KeyValueCache, replies: Replies, split: Split) -> Pass:
        """It is given the keyword, and learns the reply as far as the keyword's first token."""
        size, steps = (split.ends - split.starts)[:, None], tf.range(tf.shape(replies.tokens)[1])
        tokens = pick(replies.tokens, tf.where(steps < size, split.starts[:, None] + steps, steps - size), PAD)
        half = Replies(tf.ensure_shape(tokens, replies.tokens.shape), tf.minimum(split.ends + 1, replies.lengths))
        run = self.force(cache, half, KEYWORD_MARK)
        return run.counting(run.layout.steps >= run.layout.spread(size[:, 0]))._replace(positions=None)

    def complete(self, cache: KeyValueCache, request: Request) -> Drafts:
        return super().write(cache, request)

    def write(self, cache: KeyValueCache, request: Request) -> Drafts:
        if not (keyword := request.prefix):
            return super().write(cache, request)
        size, group = keyword.lengths, request.search.group
        limits = tf.where(size > 0, size + room_before(request), 1)
        first = dataclasses.replace(request, noise=request.noise.fork("first half"), limits=limits)
        half = take(self._write_first_half(cache, first, keyword), tf.range(tf.size(size)) // group * group)
        ends = tf.where(size > 0, half.lengths - tf.reduce_sum(tf.cast(half.tokens == EOS, tf.int32), 1), 0)
        steps, starts = tf.range(tf.shape(half.tokens)[1]), (ends - size)[:, None]
        prefix = Replies(pick(half.tokens, tf.where(steps < starts, steps + size[:, None], steps - starts), PAD), ends)
        return super().write(cache, dataclasses.replace(request, prefix=prefix, breaks=self.breaks))

    def _write_first_half(self, cache: KeyValueCache, request: Request, keyword: Replies) -> Drafts:
        """The keyword's first token ends it, in place of the end mark."""
        stepper = self.stepper(cache, request, KEYWORD_MARK)

        def advance(tokens: tf.Tensor, step: tf.Tensor, state: Any, context: tuple) -> tuple[Distribution, Any]:
            stops, inner = context
            distribution, state = stepper.advance(tokens, step, state, inner)

            def answer(question: Question) -> Answer:
                said = distribution(question)
                return said._replace(
                    tokens=tf.where(said.tokens == stops, EOS, tf.where(said.tokens == EOS, PAD, said.tokens))
                )

            return answer, state

        return decode(stepper._replace(advance=advance, context=(keyword.tokens[:, :1], stepper.context)), request)
