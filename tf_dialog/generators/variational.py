"""VHRED's generator (Serban et al. 2017): HRED with a Gaussian latent variable for each reply."""

import tensorflow as tf

from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoder_decoder import EncoderDecoder, Encodings
from tf_dialog.generators.encoders import DialogueEncoder
from tf_dialog.generators.latents import NormalNoise
from tf_dialog.layers.base import BaseLayer, LayerConfig
from tf_dialog.layers.linear import Linear
from tf_dialog.layers.noise import Noise
from tf_dialog.text.sequences import Replies

PRIOR_NOISE = NormalNoise(100)


class Gaussian(BaseLayer):
    """Two tanh layers, then a mean and a diagonal variance."""

    def __init__(self, name: str, config: LayerConfig, inputs: int, size: int) -> None:
        super().__init__(name, config)
        sizes = [(inputs, size), (size, size), (size, 2 * size)]
        self.linears = [Linear(f"{name}.{i}", config, *pair) for i, pair in enumerate(sizes)]

    def moments(self, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        first, second, last = (linear.bind() for linear in self.linears)
        mean, spread = tf.split(last(tf.tanh(second(tf.tanh(first(x))))), 2, 1)
        return mean, tf.nn.softplus(spread) + 1e-4


class VariationalGenerator(EncoderDecoder):
    def __init__(self, encoder: DialogueEncoder, forward: Decoder) -> None:
        super().__init__([encoder], forward, PRIOR_NOISE)
        self.words, self._pool = encoder.words, encoder.pool
        self.prior = Gaussian("prior", self.config, self.config.width, PRIOR_NOISE.size)
        self.posterior = Gaussian("posterior", self.config, 2 * self.config.width, PRIOR_NOISE.size)

    def vary(self, cache: Encodings, noise: Noise) -> Encodings:
        return _drawn(cache, *self.prior.moments(cache[0].context), noise.fork("latent"))

    def infer(self, cache: Encodings, replies: Replies, noise: Noise) -> tuple[Encodings, tf.Tensor]:
        """The cache with a latent drawn from the posterior, and KL(posterior || prior), `[R]`."""
        layout, context = self.lay_out(*replies), cache[0].context
        reply = self._pool(self.words.scan(self.embedding.look_up(layout.pack(replies.tokens)), layout), layout)
        mean, variance = self.posterior.moments(tf.concat([context, reply], 1))
        prior_mean, prior_variance = self.prior.moments(context)
        terms = tf.math.log(prior_variance / variance) + (variance + (mean - prior_mean) ** 2) / prior_variance - 1
        kl = tf.reduce_sum(terms, 1) / 2 * tf.cast(replies.lengths > 0, tf.float32)
        return _drawn(cache, mean, variance, noise.fork("posterior")), kl

    def log_probs(self, cache: Encodings, replies: Replies, noise: Noise) -> tf.Tensor:
        """The evidence lower bound, so the perplexity is an upper bound."""
        cache, kl = self.infer(cache, replies, noise)
        return super().log_probs(cache, replies, noise) - kl


def _drawn(cache: Encodings, mean: tf.Tensor, variance: tf.Tensor, noise: Noise) -> Encodings:
    return (cache[0]._replace(latent=mean[:, None] + tf.sqrt(variance)[:, None] * PRIOR_NOISE.draw(noise)),)
