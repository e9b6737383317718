"""hredGAN (Olabiyi et al. 2018): noise in the decoder, and a word-level discriminator of teacher-forced fakes."""

from typing import Any

import tensorflow as tf

from tf_dialog.generators.generator import Encodings
from tf_dialog.layers.noise import Noise
from tf_dialog.models.base import NOISE_SIZE, DialogueModel, Lesson, Logs
from tf_dialog.models.straight_through import argmax_replies, straight_through
from tf_dialog.scorers.discriminator import Discriminator

TRAIN_DISCRIMINATOR_BELOW = 0.99  # its accuracy
TRUST_DISCRIMINATOR_ABOVE = 0.75


class HredGAN(DialogueModel):
    latent_size = NOISE_SIZE

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.discriminator = Discriminator(self.blueprint, self.settings.layers, each_word=True)

    def draw_latent(self, encodings: Encodings, noise: Noise) -> tf.Tensor:
        draws = self.settings.max_turn_tokens + 1 if self.settings.noise_level == "word" else 1
        return tf.reshape(noise.normal(draws * self.latent_size), [-1, draws, self.latent_size])

    def losses(self, lesson: Lesson) -> Logs:
        batch = lesson.batch
        encodings = self.encode(batch.history, lesson.noise)
        (run,) = self.generator.passes(encodings, batch.replies, lesson.noise)
        nudge = straight_through(run, batch.replies, self.embedding, self.settings.sampling_top_k)
        sets = [batch.replies, argmax_replies(run, batch.replies)]
        true, fake = self.discriminator.judge(self.embedding, encodings[0].context, sets, nudge)

        right = tf.cast(true.logits > 0, tf.float32) + tf.cast(fake.logits < 0, tf.float32)
        hits = tf.reduce_sum(right * true.weights) / 2
        accuracy = tf.math.divide_no_nan(hits, tf.reduce_sum(true.weights))
        fooling = tf.where(accuracy > TRUST_DISCRIMINATOR_ABOVE, fake.loss(1.0), 0.0)
        judging = tf.where(accuracy < TRAIN_DISCRIMINATOR_BELOW, true.loss(1.0) + fake.loss(0.0), 0.0)
        return {
            "generator_loss": lesson.nll([run]) + fooling / batch.total_tokens,
            "discriminator_loss": judging / batch.total_tokens,
            "discriminator_accuracy": hits / batch.total_tokens,
        }
