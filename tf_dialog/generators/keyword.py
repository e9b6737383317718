"""What all generators that build a reply around a keyword share (Mou et al. 2016)."""

import abc
import dataclasses
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.loop import Request
from tf_dialog.decoding.search import IMPOSSIBLE, Drafts
from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoder_decoder import EncoderDecoder, Encodings
from tf_dialog.generators.encoders import Encoder
from tf_dialog.generators.generator import RollOut
from tf_dialog.generators.latents import LatentNoise
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.noise import Noise
from tf_dialog.text.sequences import Replies

SCORED_SPLITS = 4


class Split(NamedTuple):
    """Where in each reply the keyword lies."""

    starts: tf.Tensor  # [R] its first token
    ends: tf.Tensor  # [R] the token after its last


class KeywordDrafts(NamedTuple):
    drafts: Drafts
    split: Split
    choices: tf.Tensor | None  # as `RollOut.choices`, if the request is to `remember`


class KeywordGenerator(EncoderDecoder):
    """`request.prefix` is the keyword. Where it is empty, the generator chooses a word to start from."""

    def __init__(
        self, encoders: list[Encoder], forward: Decoder, breaks: np.ndarray, latent: LatentNoise | None
    ) -> None:
        super().__init__(encoders, forward, latent)
        self.breaks = breaks

    @abc.abstractmethod
    def force_halves(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> list[Pass]:
        """The runs that give p(reply, split), the forward one first."""

    @abc.abstractmethod
    def write_halves(self, cache: Encodings, request: Request) -> KeywordDrafts: ...

    def teacher_force(self, cache: Encodings, replies: Replies, noise: Noise) -> list[Pass]:
        return self.force_halves(cache, replies, draw_split(replies, self.breaks, noise), noise)

    def write(self, cache: Encodings, request: Request) -> Drafts:
        return self.write_halves(cache, request).drafts

    def complete(self, cache: Encodings, request: Request) -> Drafts:
        """Halves that are written apart cannot go on from a start, so these replies begin as they like."""
        return self.write(cache, dataclasses.replace(request, prefix=None, openings=None))

    def roll_out(self, cache: Encodings, request: Request) -> RollOut:
        drafts, split, choices = self.write_halves(cache, request)
        return RollOut(Replies(drafts.tokens, drafts.lengths), choices, split)

    def retrace(self, cache: Encodings, roll_out: RollOut, noise: Noise) -> list[Pass]:
        return self.force_halves(cache, roll_out.replies, roll_out.path, noise)

    def log_probs(self, cache: Encodings, replies: Replies, noise: Noise) -> tf.Tensor:
        """p(reply) is the sum of p(reply, split) over its words. In a long one, a few stand in for all."""
        passed = tf.cumsum(tf.cast(_word_ends(replies, self.breaks), tf.int32), 1)
        words = tf.maximum(passed[:, -1], 1)
        scored, offsets = tf.minimum(words, SCORED_SPLITS), noise.fork("split").uniform(1)[:, 0]
        stride = tf.cast(words, tf.float32) / tf.cast(scored, tf.float32)

        def add(nth: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            word = tf.cast(stride * (tf.cast(nth, tf.float32) + offsets), tf.int32)
            ends = tf.argmax(tf.cast(passed > tf.minimum(word, words - 1)[:, None], tf.int32), 1, tf.int32)
            own = replies._replace(lengths=tf.where(nth < scored, replies.lengths, 0))
            passes = self.force_halves(cache, own, split_at(replies.tokens, ends, self.breaks), noise)
            term = tf.where(nth < scored, sum(run.log_probs() for run in passes), IMPOSSIBLE)
            return nth + 1, tf.ensure_shape(tf.maximum(total, term) + _log1p_exp(-abs(total - term)), total.shape)

        start = 0, tf.zeros_like(stride) + IMPOSSIBLE
        total = tf.while_loop(lambda nth, _: nth < SCORED_SPLITS, add, start, parallel_iterations=1)[1]
        return tf.minimum(total + tf.math.log(stride), 0.0)


def draw_split(replies: Replies, breaks: np.ndarray, noise: Noise) -> Split:
    """A word drawn at random."""
    lots = tf.where(_word_ends(replies, breaks), noise.fork("split").uniform(tf.shape(replies.tokens)[1]), 0.0)
    return split_at(replies.tokens, tf.argmax(lots, 1, tf.int32), breaks)


def split_at(tokens: tf.Tensor, ends: tf.Tensor, breaks: np.ndarray) -> Split:
    """The word that lies just before `ends [R]`."""
    places = tf.range(tf.shape(tokens)[1])
    starts = tf.where(tf.gather(breaks, tokens) & (places < ends[:, None]), places, 0)
    return Split(tf.reduce_max(starts, 1), ends)


def _word_ends(replies: Replies, breaks: np.ndarray) -> tf.Tensor:
    """[R, T] whether a word is complete before each token."""
    places = tf.range(tf.shape(replies.tokens)[1])
    return tf.gather(breaks, replies.tokens) & (places > 0) & (places < replies.lengths[:, None])


def room_before(request: Request) -> tf.Tensor:
    """[n] the most tokens before the keyword. The rest is left to finish the sentence."""
    room = request.limits - (request.prefix.lengths if request.prefix else 0)
    return room - room // 4


def pick(x: tf.Tensor, columns: tf.Tensor, otherwise: int) -> tf.Tensor:
    """[R, S, ...], [R, T] -> [R, T, ...]: each row's own columns, and `otherwise` for those that it does not have."""
    inside = (columns >= 0) & (columns < tf.shape(x)[1])
    picked = tf.gather(x, tf.where(inside, columns, 0), batch_dims=1)
    picked = tf.where(inside[..., *[None] * (x.shape.rank - 2)], picked, otherwise)
    return tf.ensure_shape(picked, [*columns.shape, *x.shape[2:]])


def _log1p_exp(x: tf.Tensor) -> tf.Tensor:
    return tf.math.log(1 + tf.exp(x))
