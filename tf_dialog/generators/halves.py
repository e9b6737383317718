"""Two decoders write a reply's halves: one backward from the keyword, and then one forward."""

import abc
import dataclasses

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.loop import Request, decode, take
from tf_dialog.decoding.search import NO_CHOICE, Drafts
from tf_dialog.decoding.steppers import restarting
from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoder_decoder import Encodings
from tf_dialog.generators.encoders import Encoder
from tf_dialog.generators.keyword import KeywordDrafts, KeywordGenerator, Split, draw_split, pick, room_before, split_at
from tf_dialog.generators.latents import LatentNoise
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import EOS, PAD


class TwoDecoders(KeywordGenerator):
    """The backward decoder reads the last of the encoders. Its first word is the keyword."""

    def __init__(
        self,
        encoders: list[Encoder],
        forward: Decoder,
        backward: Decoder,
        breaks: np.ndarray,
        latent: LatentNoise | None,
    ) -> None:
        super().__init__(encoders, forward, breaks, latent)
        self.backward = backward

    @property
    def outputs(self) -> list[Output]:
        return [self.forward.head.vocabulary, self.backward.head.vocabulary]

    @abc.abstractmethod
    def force_forward(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> Pass:
        """The forward decoder's run, up to the replies' ends."""

    @abc.abstractmethod
    def write_forward(self, cache: Encodings, request: Request, split: Split, half: Drafts) -> Drafts:
        """Finishes the first `half`, which is `request.prefix`."""

    def force_halves(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> list[Pass]:
        run = self.force_forward(cache, replies, split, noise)
        after = run.positions >= run.layout.spread(split.ends)
        return [run.counting(after), self.force_backward(cache, replies, split, noise)]

    def force_backward(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> Pass:
        """It learns first halves, never whole replies: it would leave nothing to write forward."""
        half = Replies(_reverse(replies.tokens, split.ends, EOS), tf.minimum(split.ends + 1, replies.lengths))
        run = self.backward.force(cache[-1], half, noise)
        return run._replace(positions=run.layout.spread(split.ends) - 1 - run.layout.steps)

    def write_halves(self, cache: Encodings, request: Request) -> KeywordDrafts:
        keyword, group = request.prefix, request.search.group
        given = keyword.lengths if keyword else tf.zeros_like(request.limits)
        backward = dataclasses.replace(
            request,
            noise=request.noise.fork("backward"),
            limits=given + room_before(request),
            prefix=keyword and Replies(_reverse(*keyword, PAD), given),
        )
        half = decode(self.backward.stepper(cache[-1], backward), backward)
        half = take(half, tf.range(tf.size(given)) // group * group)  # A beam goes on from its best.
        ends = half.lengths - tf.reduce_sum(tf.cast(half.tokens == EOS, tf.int32), 1)
        prefix = Replies(_reverse(half.tokens, ends, PAD), ends)
        split = Split(tf.where(given > 0, ends - given, split_at(*prefix, self.breaks).starts), ends)
        drafts = self.write_forward(cache, dataclasses.replace(request, prefix=prefix, breaks=self.breaks), split, half)
        return KeywordDrafts(drafts, split, _choices(half, drafts, ends) if request.remember else None)


class AsynchronousHalves(TwoDecoders):
    """asyn-B/F, or seq2BF: p_bw(the keyword and the words before it, reversed) p_fw(those after it | all before)."""

    def force_forward(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> Pass:
        return self.forward.force(cache[0], replies, noise)

    def write_forward(self, cache: Encodings, request: Request, split: Split, half: Drafts) -> Drafts:
        return decode(self.stepper(cache, request), request)

    def complete(self, cache: Encodings, request: Request) -> Drafts:
        return decode(self.stepper(cache, request), request)

    def teacher_force(self, cache: Encodings, replies: Replies, noise: Noise) -> list[Pass]:
        """The forward decoder learns whole replies."""
        half = self.force_backward(cache, replies, draw_split(replies, self.breaks, noise), noise)
        return [self.forward.force(cache[0], replies, noise), half._replace(positions=None)]


class ForwardScoredHalves(AsynchronousHalves):
    """Since its forward decoder knows whole replies, that alone can say how likely one is."""

    def log_probs(self, cache: Encodings, replies: Replies, noise: Noise) -> tf.Tensor:
        return self.forward.force(cache[0], replies, noise).log_probs()


class SeparateHalves(TwoDecoders):
    """sep-B/F: p_bw(the keyword and the words before it, reversed) p_fw(those after it | the keyword alone)."""

    def force_forward(self, cache: Encodings, replies: Replies, split: Split, noise: Noise) -> Pass:
        tokens = pick(replies.tokens, split.starts[:, None] + tf.range(tf.shape(replies.tokens)[1]), PAD)
        half = Replies(tf.ensure_shape(tokens, replies.tokens.shape), tf.maximum(replies.lengths - split.starts, 0))
        run = self.forward.force(cache[0], half, noise)
        return run._replace(positions=run.layout.spread(split.starts) + run.layout.steps)

    def write_forward(self, cache: Encodings, request: Request, split: Split, half: Drafts) -> Drafts:
        """The rules still see the whole reply."""
        drafts = decode(restarting(self.stepper(cache, request), split.starts), request)
        return drafts._replace(log_probs=half.log_probs + drafts.log_probs)


def _reverse(tokens: tf.Tensor, lengths: tf.Tensor, then: int) -> tf.Tensor:
    """The first `lengths` tokens of each row, last first."""
    return tf.ensure_shape(pick(tokens, lengths[:, None] - 1 - tf.range(tf.shape(tokens)[1]), then), tokens.shape)


def _choices(backward: Drafts, forward: Drafts, ends: tf.Tensor) -> tf.Tensor:
    """Both decoders' choices, in the order of the reply."""
    positions = tf.range(-1, tf.shape(forward.tokens)[1]) + tf.zeros_like(ends)[:, None]
    before = pick(backward.choices, ends[:, None] - 1 - positions, NO_CHOICE)
    spare = tf.shape(forward.choices)[2] - tf.shape(before)[2]  # Shortlists are longer after a prefix.
    before = tf.pad(before, [[0, 0], [0, 0], [0, spare]], constant_values=NO_CHOICE)
    return tf.where((positions < ends[:, None])[..., None], before, pick(forward.choices, positions, NO_CHOICE))
