"""aBoots (Olabiyi et al. 2019), "Adversarial Bootstrapping for Dialogue Model Training".

    Reply                   Generator's weight (eq. 2)    Discriminator's target (eq. 3, 5)
    true                    beta                          beta
    teacher-forced argmax   0                             0
    distractor                                            0
    free-running sample     alpha * Q                     cosine of its features and the true reply's

With `--matching`, Q is multiplied by the `Matcher`'s verdict. On a `KeywordGenerator` this is `aboots_bf`.
"""

import math
from typing import Any

import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.decoders import Pass
from tf_dialog.generators.encoders import Encoding
from tf_dialog.models.base import NOISE_SIZE, DialogueModel, Lesson, Logs
from tf_dialog.models.straight_through import argmax_replies, straight_through
from tf_dialog.scorers.discriminator import Discriminator
from tf_dialog.scorers.matcher import Matcher
from tf_dialog.text.sequences import Replies


class ABoots(DialogueModel):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        each_word = self.settings.discrimination == "word"
        self.discriminator = Discriminator(self.blueprint, self.settings.layers, each_word=each_word)
        self.matcher = Matcher(self.blueprint, self.vocabulary.counts) if self.settings.matching else None

    @property
    def latent_size(self) -> int:
        return NOISE_SIZE if self.settings.sampling == "gaussian" else 0

    @property
    def sampler(self) -> Sampler:
        if self.settings.sampling == "gaussian":  # The noise has been fed in already.
            return Sampler(1, scored=False)
        temperature = math.inf if self.settings.sampling == "uniform" else float(self.settings.tau)
        return Sampler(self.settings.sampling_top_k, temperature, scored=False)

    def judge(self, encoding: Encoding, replies: Replies) -> tf.Tensor:
        if not self.matcher:
            return super().judge(encoding, replies)
        return tf.sigmoid(self.matcher.match(self.embedding, encoding, replies))

    def likelihood_losses(self, lesson: Lesson) -> Logs:
        """The matcher is cheap and needs no samples, so it learns from the first step."""
        encodings = self.encode(lesson.batch.history, lesson.noise)
        logs = {"generator_loss": lesson.nll(self.generator.passes(encodings, lesson.batch.replies, lesson.noise))}
        return logs | ({"discriminator_loss": self._matching_loss(encodings[0], lesson.batch)} if self.matcher else {})

    def losses(self, lesson: Lesson) -> Logs:
        settings, batch, noise = self.settings, lesson.batch, lesson.noise
        encodings = self.encode(batch.history, noise)
        taught = self.generator.passes(encodings, batch.replies, noise)
        drawn = self.roll_out(encodings, lesson, self.sampler)
        retraced = self.generator.passes(encodings, drawn, noise)

        gaussian, nudge = settings.sampling == "gaussian", None
        if gaussian:
            nudge = straight_through(retraced[0], drawn, self.embedding, settings.sampling_top_k, settings.tau)
        sets = [batch.replies, argmax_replies(taught[0], batch.replies), batch.distractors, drawn]
        true, forced, distractor, sample = self.discriminator.judge(self.embedding, encodings[0].context, sets, nudge)

        q = tf.sigmoid(sample.logits)  # [R, T]
        if self.matcher:
            q *= tf.stop_gradient(self.judge(encodings[0], drawn))[:, None]
        if gaussian:  # eq. 7: the gradient of Q itself, through the argmax
            bootstrapped = -tf.reduce_sum(q * tf.sequence_mask(drawn.lengths, tf.shape(q)[1], tf.float32))
        else:  # eq. 6, 15: the sample's likelihood, weighted by Q
            bootstrapped = sum(self._reinforce(run, tf.stop_gradient(q), lesson) for run in retraced)

        judged = true.loss(settings.beta) + forced.loss(0.0) + distractor.loss(0.0)  # eq. 3, 4
        if settings.discriminator_bootstrapping:  # eq. 5
            cosine = tf.reduce_sum(tf.math.l2_normalize(sample.features, 1) * tf.math.l2_normalize(true.features, 1), 1)
            judged += sample.loss(tf.stop_gradient(tf.clip_by_value(cosine, 0, 1)))

        units = batch.total_tokens if self.discriminator.each_word else batch.total_replies
        verdicts = {"true": true, "teacher_forced": forced, "distractor": distractor, "sample": sample}
        return {
            "generator_loss": settings.beta * lesson.nll(taught) + settings.alpha * bootstrapped / batch.total_tokens,
            "discriminator_loss": judged / units + self._matching_loss(encodings[0], batch),
            "sample_length_ratio": tf.cast(tf.reduce_sum(drawn.lengths), tf.float32) / batch.total_tokens,
            **{f"score_of_{name}": tf.reduce_sum(v.scores) / batch.total_replies for name, v in verdicts.items()},
        }

    def _matching_loss(self, encoding: Encoding, batch: Batch) -> tf.Tensor | float:
        if not self.matcher:
            return 0.0
        return self.matcher.loss(self.embedding, encoding, batch.replies, batch.pool) / batch.total_replies

    def _reinforce(self, run: Pass, q: tf.Tensor, lesson: Lesson) -> tf.Tensor:
        rewards = tf.gather_nd(q, tf.stack([run.layout.rows, run.positions], 1))
        if self.settings.reward_baseline:  # Not in the paper, whose rewards are all positive.
            real = run.layout.weights
            rewards -= tf.math.divide_no_nan(tf.reduce_sum(rewards * real), tf.reduce_sum(real))
        return tf.reduce_sum(rewards * run.losses(lesson.candidates))
