"""VHRED (Serban et al. 2017): HRED with a Gaussian latent variable for each reply."""

from typing import Any

import tensorflow as tf

from tf_dialog.generators.encoders import l2_pool
from tf_dialog.generators.generator import Encodings
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.part import Blueprint, Linear, Part
from tf_dialog.models.base import DialogueModel, Lesson, Logs
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import UNK

WORD_DROPOUT = 0.25


class Gaussian(Part):
    """Two tanh layers, then a mean and a diagonal variance."""

    def __init__(self, name: str, blueprint: Blueprint, inputs: int, size: int) -> None:
        super().__init__(name, blueprint)
        sizes = [(inputs, size), (size, size), (size, 2 * size)]
        self.linears = [Linear(f"{name}.{i}", blueprint, *pair) for i, pair in enumerate(sizes)]

    def moments(self, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        first, second, last = (linear.bind() for linear in self.linears)
        mean, spread = tf.split(last(tf.tanh(second(tf.tanh(first(x))))), 2, 1)
        return mean, tf.nn.softplus(spread) + 1e-4


class VHRED(DialogueModel):
    latent_size = 100

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.prior = Gaussian("prior", self.blueprint, self.settings.width, self.latent_size)
        self.posterior = Gaussian("posterior", self.blueprint, 2 * self.settings.width, self.latent_size)

    def draw_latent(self, encodings: Encodings, noise: Noise) -> tf.Tensor:
        return self._draw(*self.prior.moments(encodings[0].context), noise)

    def infer(self, encodings: Encodings, replies: Replies, noise: Noise) -> tuple[Encodings, tf.Tensor]:
        """The encodings with a latent drawn from the posterior, and KL(posterior || prior), `[R]`."""
        (encoding,), (encoder,) = encodings, self.generator.encoders
        layout = encoder.lay_out(*replies)
        reply = l2_pool(encoder.words.scan(self.embedding.look_up(layout.pack(replies.tokens)), layout), layout)
        mean, variance = self.posterior.moments(tf.concat([encoding.context, reply], 1))
        prior_mean, prior_variance = self.prior.moments(encoding.context)
        terms = tf.math.log(prior_variance / variance) + (variance + (mean - prior_mean) ** 2) / prior_variance - 1
        kl = tf.reduce_sum(terms, 1) / 2 * tf.cast(replies.lengths > 0, tf.float32)
        return (encoding._replace(latent=self._draw(mean, variance, noise.fork("posterior"))),), kl

    def losses(self, lesson: Lesson) -> Logs:
        batch, noise = lesson.batch, lesson.noise
        (encoding,), kl = self.infer(self.generator.encode(batch.history, noise), batch.replies, noise)
        dropped = noise.fork("words").uniform(batch.replies.tokens.shape[1]) < WORD_DROPOUT
        run = self.generator.forward.force(encoding, batch.replies, noise, tf.where(dropped, UNK, batch.replies.tokens))
        kl = tf.reduce_sum(kl) / batch.total_tokens
        return {"generator_loss": lesson.nll([run]) + self.progress * kl, "kl": kl}

    def log_probs(self, encodings: Encodings, replies: Replies, noise: Noise) -> tf.Tensor:
        """The evidence lower bound, so the perplexity is an upper bound."""
        encodings, kl = self.infer(encodings, replies, noise)
        return super().log_probs(encodings, replies, noise) - kl

    def _draw(self, mean: tf.Tensor, variance: tf.Tensor, noise: Noise) -> tf.Tensor:
        return (mean + tf.sqrt(variance) * noise.normal(self.latent_size))[:, None]
