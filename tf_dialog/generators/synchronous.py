"""syn-B/F: one decoder with two heads. At each step it reads the two tokens last written and adds one on each side.

The right side begins with the keyword. The left side is idle until that is complete, and so is a side that has ended:

    right   green  tea   now   .     EOS
    left    idle   idle  like  I     EOS      I like green tea now.

The decoding loop takes the two in turn, right first, as one sequence.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.loop import Request, Stepper, decode
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.decoding.search import IMPOSSIBLE, NO_CHOICE, Drafts
from tf_dialog.decoding.steppers import reciting
from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoder_decoder import Encodings
from tf_dialog.generators.encoders import Encoder
from tf_dialog.generators.head import Head
from tf_dialog.generators.keyword import KeywordDrafts, KeywordGenerator, Split, pick, room_before
from tf_dialog.generators.latents import LatentNoise
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.likeliest import Answer, Distribution, Question
from tf_dialog.layers.linear import Linear
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import BOS, EOS, PAD

_IDLE = BOS
_SIDE_END = PAD  # In the loop, where EOS would end both sides.
_BANNED = -1000.0


class _Side(NamedTuple):
    """Each is `[n]`."""

    token: tf.Tensor  # what the decoder is fed of it
    length: tf.Tensor  # in tokens of the reply
    ended: tf.Tensor

    def extend(self, token: tf.Tensor) -> _Side:
        ends = token == _SIDE_END
        return _Side(tf.where(ends, EOS, token), self.length + tf.cast(_is_word(token), tf.int32), self.ended | ends)


class SynchronousHalves(KeywordGenerator):
    def __init__(
        self, encoders: list[Encoder], forward: Decoder, left_head: Head, breaks: np.ndarray, latent: LatentNoise | None
    ) -> None:
        super().__init__(encoders, forward, breaks, latent)
        width, self.left_head = self.config.width, left_head
        # Both sides may use one table of embeddings, so the left has its own way in and its own way out.
        self.from_left = Linear("left.input", self.config, width, width, bias=False)
        self.to_left = Linear("left.state", self.config, width, width)

    @property
    def outputs(self) -> list[Output]:
        return [self.forward.head.vocabulary, self.left_head.vocabulary]

    def force_halves(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> list[Pass]:
        (tokens, lengths), decoder = replies, self.forward
        steps = tf.range(tf.shape(tokens)[1] + 1)
        rightward, leftward = split.starts[:, None] + steps, split.ends[:, None] - 1 - steps  # each step's positions
        has_right, has_left = rightward < lengths[:, None], (leftward < split.starts[:, None]) & (leftward >= -1)
        right = tf.where(has_right, pick(tokens, rightward, PAD), _IDLE)
        left = tf.where(has_left, pick(tokens, leftward, EOS), _IDLE)
        longer = tf.maximum(lengths - split.starts, split.ends + 1) * tf.sign(lengths)
        layout = self.config.layout(longer, tokens.shape[1] and tokens.shape[1] + 1)

        embedded = decoder.embed_previous(right, layout) + self.from_left.bind()(decoder.embed_previous(left, layout))
        states = decoder.run(embedded, layout, cache[0], noise)
        sides = (
            (decoder.head, states, right, rightward, has_right),
            (self.left_head, self.to_left.bind()(states), left, leftward, has_left),
        )
        return [
            head.force(states, layout, cache[0], labels)
            ._replace(positions=layout.pack(positions))
            .counting(layout.pack(has))
            for head, states, labels, positions, has in sides
        ]

    def write_halves(self, cache: Encodings, request: Request) -> KeywordDrafts:
        keyword, width = request.prefix, request.width
        if keyword:
            in_turn = tf.stack([keyword.tokens, tf.zeros_like(keyword.tokens) + _IDLE], 2)
            shape = [tf.size(keyword.lengths), 2 * tf.shape(keyword.tokens)[1]]
            keyword = Replies(tf.reshape(in_turn, shape), 2 * keyword.lengths)
        breaks = self.breaks | np.isin(np.arange(len(self.breaks)), [_IDLE, _SIDE_END])
        both = dataclasses.replace(
            request, width=2 * width + 4, limits=2 * request.limits + 4, prefix=keyword, breaks=breaks, rules=None
        )
        written = _join(decode(self._both_sides(cache, request), both), width)
        if not request.rules:
            return written
        # Rules read from left to right, so they can only cut the right side short.
        drafts = written.drafts
        checked = dataclasses.replace(request, search=Sampler(1), prefix=Replies(drafts.tokens, written.split.ends))
        return written._replace(drafts=decode(reciting(drafts.tokens), checked)._replace(log_probs=drafts.log_probs))

    def _both_sides(self, cache: Encodings, request: Request) -> Stepper:
        offsets = self.forward.offsets(request).copy()
        offsets[[_IDLE, _SIDE_END]] = _BANNED
        step_state, state, fixed = self.forward.bind_memory(cache[0], offsets)
        right_head, left_head = self.forward.head.bind(offsets), self.left_head.bind(offsets)
        from_left, to_left, embed = self.from_left.bind(), self.to_left.bind(), self.embedding.look_up

        def advance(token: tf.Tensor, step: tf.Tensor, state: tuple, context: tuple) -> tuple[Distribution, tuple]:
            """A pair's two steps compute the same decoder state, and the second keeps it."""
            (before, heard, right, left, begun), (fixed, limits, room), leftward = state, context, step % 2 == 1
            right, left = _select(leftward, (right.extend(token), left), (right, left.extend(token)))
            heard = _select(leftward, heard, (right.token, left.token))
            begun |= leftward & (step > 1) & (token != _IDLE) & (right.ended | tf.gather(self.breaks, token))
            (output, *memory), after = step_state(
                embed(heard[0]) + from_left(embed(heard[1])), step // 2, before, fixed
            )

            full = right.length + tf.cast(right.ended, tf.int32) + left.length >= limits
            right_open, left_open = ~(right.ended | full), begun & ~left.ended
            free = tf.where(leftward, left_open & ~full & (left.length < room), right_open)
            forced = tf.where(leftward & left_open, _SIDE_END, tf.where(right_open | left_open, _IDLE, EOS))

            def answer(question: Question) -> Answer:
                log_probs, tokens, named = tf.cond(
                    leftward,
                    lambda: left_head(to_left(output), *memory)(question),
                    lambda: right_head(output, *memory)(question),
                )
                log_probs = tf.where((tokens == EOS) & (step == 0), IMPOSSIBLE, log_probs)  # No reply is empty.
                certain = tf.where(tf.range(tf.shape(tokens)[1]) == 0, 0.0, IMPOSSIBLE)
                return Answer(
                    tf.where(free[:, None], log_probs, certain),
                    tf.where(free[:, None], tf.where(tokens == EOS, _SIDE_END, tokens), forced[:, None]),
                    None if question.named is None else tf.where(leftward, 0.0, named),
                )

            return answer, (_select(leftward, after, before), heard, right, left, begun)

        zeros = tf.zeros_like(request.limits)
        side = _Side(zeros + BOS, zeros, zeros > 0)
        start = state, (side.token, side.token), side, side, side.ended
        return Stepper(advance, start, (fixed, request.limits, room_before(request)))


def _join(both: Drafts, width: int | tf.Tensor) -> KeywordDrafts:
    """The replies that the two sides make up."""
    right, left = both.tokens[:, ::2], both.tokens[:, 1::2]
    after, starts = (tf.reduce_sum(tf.cast(_is_word(side), tf.int32), 1) for side in (right, left))
    ends = starts + tf.minimum(tf.argmax(tf.cast(left != _IDLE, tf.int32), 1, tf.int32), after)
    finished = (tf.gather(right, after, batch_dims=1) == _SIDE_END) & (2 * after < both.lengths)  # and not padding
    lengths = starts + after + tf.cast(finished, tf.int32)
    positions = tf.range(-1, width)
    steps = tf.where(
        positions < starts[:, None], 2 * (ends[:, None] - 1 - positions) + 1, 2 * (positions - starts[:, None])
    )
    steps = tf.where(positions < lengths[:, None], steps, -1)

    def in_order(x: tf.Tensor, steps: tf.Tensor, otherwise: int) -> tf.Tensor:
        return pick(tf.where(x == _SIDE_END, EOS, x), steps, otherwise)

    choices = in_order(both.choices, steps, NO_CHOICE) if tf.is_tensor(both.choices) else None
    drafts = Drafts(in_order(both.tokens, steps[:, 1:], PAD), lengths, both.log_probs, both.done)
    return KeywordDrafts(drafts, Split(starts, ends), choices)


def _is_word(tokens: tf.Tensor) -> tf.Tensor:
    return (tokens != _IDLE) & (tokens != _SIDE_END) & (tokens != EOS)


def _select(condition: tf.Tensor, if_so: Any, if_not: Any) -> Any:
    return tf.nest.map_structure(lambda a, b: tf.where(condition, a, b), if_so, if_not)
