"""Writes backward and then forward from a keyword."""

import dataclasses

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.loop import Request, decode, take
from tf_dialog.decoding.search import Drafts
from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoder_decoder import EncoderDecoder, Encodings
from tf_dialog.generators.encoders import Encoder
from tf_dialog.generators.latents import LatentNoise
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import EOS


class KeywordGenerator(EncoderDecoder):
    """seq2BF: p(reply | keyword) = p_bw(the words before it, reversed) p_fw(the words after it | all before)."""

    def __init__(
        self,
        encoders: list[Encoder],
        forward: Decoder,
        backward: Decoder,
        breaks: np.ndarray,
        latent: LatentNoise | None = None,
    ) -> None:
        super().__init__(encoders, forward, latent)
        self.backward, self._breaks = backward, breaks

    @property
    def outputs(self) -> list[Output]:
        return [self.forward.vocabulary, self.backward.vocabulary]

    def log_probs(self, cache: Encodings, replies: Replies, noise: Noise) -> tf.Tensor:
        return self.forward.force(cache[0], replies, noise).log_probs()

    def teacher_force(self, cache: Encodings, replies: Replies, noise: Noise) -> list[Pass]:
        """The backward decoder learns first halves, never whole replies: it would leave nothing to write forward."""
        splits = self.draw_splits(replies, noise)
        turned = _reverse(Replies(replies.tokens, splits)).tokens
        tokens = tf.where(tf.range(tf.shape(turned)[1]) == splits[:, None], EOS, turned)
        lengths = tf.minimum(splits + 1, replies.lengths)
        half = self.backward.force(cache[-1], Replies(tokens, lengths), noise)
        positions = tf.maximum(half.layout.spread(splits) - 1 - half.layout.steps, 0)
        return [*super().teacher_force(cache, replies, noise), half._replace(positions=positions)]

    def draw_splits(self, replies: Replies, noise: Noise) -> tf.Tensor:
        """[R] how many tokens lie up to the end of a word drawn at random."""
        places = tf.range(tf.shape(replies.tokens)[1])
        ends = tf.gather(self._breaks, replies.tokens) & (places > 0) & (places < replies.lengths[:, None])
        lots = tf.where(ends, noise.fork("split").uniform(tf.size(places)), 0.0)
        return tf.argmax(lots, 1, tf.int32)

    def write(self, cache: Encodings, request: Request) -> Drafts:
        """`request.prefix` is the keyword. Where it is empty, the backward decoder chooses a word to start from."""
        keyword_lengths = request.prefix.lengths if request.prefix else 0
        backward = dataclasses.replace(
            request,
            noise=request.noise.fork("backward"),
            limits=request.limits - (request.limits - keyword_lengths) // 4,  # Leave room to finish the sentence.
            prefix=request.prefix and _reverse(request.prefix),
        )
        group = request.search.group
        half = take(
            decode(self.backward.stepper(cache[-1], backward), backward),
            tf.range(tf.size(request.limits)) // group * group,
        )
        ended = tf.reduce_sum(tf.cast(half.tokens == EOS, tf.int32), 1)
        prefix = _reverse(Replies(half.tokens, half.lengths - ended))
        return super().write(cache, dataclasses.replace(request, prefix=prefix, breaks=self._breaks))


def _reverse(replies: Replies) -> Replies:
    places = tf.range(tf.shape(replies.tokens)[1])
    mirrored = tf.maximum(replies.lengths[:, None] - 1 - places, 0)
    return replies._replace(
        tokens=tf.ensure_shape(tf.gather(replies.tokens, mirrored, batch_dims=1), replies.tokens.shape)
    )
