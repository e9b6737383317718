"""hredGAN (Olabiyi et al. 2018): noise in the decoder, and a word-level discriminator of teacher-forced fakes."""

import keras
import tensorflow as tf

from tf_dialog.generators.generator import Generator
from tf_dialog.objectives.likelihood import Likelihood
from tf_dialog.objectives.objective import Logs
from tf_dialog.objectives.settings import ObjectiveSettings
from tf_dialog.objectives.step import TrainingStep
from tf_dialog.objectives.straight_through import argmax_replies, straight_through
from tf_dialog.scorers.discriminator import Discriminator
from tf_dialog.scorers.scorer import Scorer
from tf_dialog.text.tokenizer import Vocabulary

TRAIN_DISCRIMINATOR_BELOW = 0.99  # its accuracy
TRUST_DISCRIMINATOR_ABOVE = 0.75


class HredGAN(Likelihood):
    adversarial = True

    def __init__(self, generator: Generator, settings: ObjectiveSettings, vocabulary: Vocabulary) -> None:
        super().__init__(generator, settings, vocabulary)
        self.discriminator = Discriminator(generator.embedding, settings.layers, each_word=True)

    @property
    def scorer(self) -> Scorer:
        return self.discriminator

    @property
    def groups(self) -> dict[str, list[keras.layers.Layer]]:
        return super().groups | {"discriminator": [self.discriminator]}

    def losses(self, step: TrainingStep) -> Logs:
        batch, generator = step.batch, self.generator
        cache = step.read(generator)
        passes = generator.teacher_force(cache, batch.replies, step.noise)
        nudge = straight_through(passes, batch.replies, generator.embedding, self.settings.sampling_top_k)
        sets = [batch.replies, argmax_replies(passes, batch.replies)]
        true, fake = self.discriminator.judge(generator.encoding(cache).context, sets, nudge)

        right = tf.cast(true.logits > 0, tf.float32) + tf.cast(fake.logits < 0, tf.float32)
        accuracy = step.mean(right / 2, true.weights)
        fooling = tf.where(accuracy > TRUST_DISCRIMINATOR_ABOVE, fake.loss(1.0), 0.0)
        judging = tf.where(accuracy < TRAIN_DISCRIMINATOR_BELOW, true.loss(1.0) + fake.loss(0.0), 0.0)
        return {
            "generator_loss": step.nll(passes) + fooling / batch.total_tokens,
            "discriminator_loss": judging / batch.total_tokens,
            "discriminator_accuracy": tf.reduce_sum(right / 2 * true.weights) / batch.total_tokens,
        }
