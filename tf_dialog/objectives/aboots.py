"""aBoots (Olabiyi et al. 2019), "Adversarial Bootstrapping for Dialogue Model Training".

    Reply                   Generator's weight (eq. 2)    Discriminator's target (eq. 3, 5)
    true                    beta                          beta
    teacher-forced argmax   0                             0
    distractor                                            0
    free-running sample     alpha * Q                     cosine of its features and the true reply's

With `--matching`, Q is multiplied by the verdict of the `Matcher`, or of a pretrained `Relevance`.
 On a `KeywordGenerator` this is `aboots_bf`.
"""

import math

import keras
import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.decoding.search import NO_CHOICE
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.generator import Generator
from tf_dialog.generators.passes import START, Pass
from tf_dialog.objectives.likelihood import Likelihood
from tf_dialog.objectives.objective import Logs
from tf_dialog.objectives.settings import ObjectiveSettings
from tf_dialog.objectives.step import TrainingStep
from tf_dialog.objectives.straight_through import argmax_replies, straight_through
from tf_dialog.pretrained.base import Base
from tf_dialog.scorers.discriminator import Discriminator
from tf_dialog.scorers.matcher import Matcher
from tf_dialog.scorers.relevance import Relevance
from tf_dialog.scorers.scorer import Pairs, RelevanceScorer, Scorer
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import Vocabulary


class ABoots(Likelihood):
    adversarial = True

    def __init__(
        self, generator: Generator, settings: ObjectiveSettings, vocabulary: Vocabulary, encoder: Base | None = None
    ) -> None:
        super().__init__(generator, settings, vocabulary)
        each_word = settings.discrimination == "word"
        self.discriminator = Discriminator(generator.embedding, settings.layers, each_word=each_word)
        matcher: RelevanceScorer | None = None
        if encoder:
            matcher = Relevance(encoder.config, self.config, len(vocabulary.counts), settings.tuned_share)
        elif settings.matching:
            matcher = Matcher(generator.embedding, vocabulary.counts)
        self.matcher = matcher

    @property
    def scorer(self) -> Scorer:
        return self.matcher or self.discriminator

    @property
    def groups(self) -> dict[str, list[keras.layers.Layer]]:
        return (
            super().groups
            | {"discriminator": [self.discriminator]}
            | ({"matcher": [self.matcher]} if self.matcher else {})
        )

    @property
    def sampler(self) -> Sampler:
        if self.settings.sampling == "gaussian":  # The noise has been fed in already.
            return Sampler(1, scored=False)
        temperature = math.inf if self.settings.sampling == "uniform" else float(self.settings.tau)
        return Sampler(self.settings.sampling_top_k, temperature, scored=False)

    def warm_up_losses(self, step: TrainingStep) -> Logs:
        """The matcher is cheap and needs no samples, so it learns from the first step."""
        cache, taught = step.teach(self.generator)
        return {"generator_loss": step.nll(taught)} | self._matching(self.generator.encoding(cache), step.batch)

    def losses(self, step: TrainingStep) -> Logs:
        settings, batch, generator = self.settings, step.batch, self.generator
        cache, taught = step.teach(generator)
        encoding = generator.encoding(cache)
        (drawn, choices, _), retraced = step.roll_out(generator, cache, self.sampler)

        gaussian, nudge = settings.sampling == "gaussian", None
        if gaussian:
            nudge = straight_through(retraced, drawn, generator.embedding, settings.sampling_top_k, settings.tau)
        sets = [batch.replies, argmax_replies(taught, batch.replies), batch.distractors, drawn]
        true, forced, distractor, sample = self.discriminator.judge(encoding.context, sets, nudge)

        q = tf.sigmoid(sample.logits)  # [R, T]
        words = tf.sequence_mask(drawn.lengths, tf.shape(q)[1], tf.float32)
        if self.matcher:
            with step.untaped():
                relevance = self.matcher.score_each(Pairs(self.matcher.encode(batch.history, encoding), drawn))
            q *= tf.stop_gradient(relevance)[:, None]
        if gaussian:  # eq. 7: the gradient of Q itself, through the argmax
            bootstrapped = -tf.reduce_sum(q * words)
        else:  # eq. 6, 15: the sample's likelihood, weighted by Q
            bootstrapped = self._reinforce(step, retraced, choices, tf.stop_gradient(q), words)

        judged = true.loss(settings.beta) + forced.loss(0.0) + distractor.loss(0.0)  # eq. 3, 4
        if settings.discriminator_bootstrapping:  # eq. 5
            cosine = tf.reduce_sum(tf.math.l2_normalize(sample.features, 1) * tf.math.l2_normalize(true.features, 1), 1)
            judged += sample.loss(tf.stop_gradient(tf.clip_by_value(cosine, 0, 1)))

        units = batch.total_tokens if self.discriminator.each_word else batch.total_replies
        verdicts = {"true": true, "teacher_forced": forced, "distractor": distractor, "sample": sample}
        return {
            "generator_loss": settings.beta * step.nll(taught) + settings.alpha * bootstrapped / batch.total_tokens,
            "discriminator_loss": judged / units,
            **self._matching(encoding, batch, drawn),
            "sample_length_ratio": tf.cast(tf.reduce_sum(drawn.lengths), tf.float32) / batch.total_tokens,
            **{f"score_of_{name}": tf.reduce_sum(v.scores) / batch.total_replies for name, v in verdicts.items()},
        }

    def _matching(self, encoding: Encoding, batch: Batch, drawn: Replies | None = None) -> Logs:
        if not self.matcher:
            return {}
        return {"matcher_loss": self.matcher.loss(encoding, batch, drawn) / batch.total_replies}

    def _reinforce(
        self, step: TrainingStep, retraced: list[Pass], choices: tf.Tensor, q: tf.Tensor, words: tf.Tensor
    ) -> tf.Tensor:
        """The paper's rewards are all positive. With a baseline some are negative, and a loss over the whole
        vocabulary could then grow without end by favouring tokens that are never drawn."""
        baseline, total = self.settings.reward_baseline, 0.0
        rewards = q - step.mean(q, words) if baseline else q
        for run in retraced:
            own = run.read(choices, START)
            run = run.counting(tf.reduce_any(own != NO_CHOICE, 1))  # A half that ran out of room drew no end.
            losses = run.losses_among(own, self.settings.tau, step.samples) if baseline else run.losses(step.samples)
            total += tf.reduce_sum(run.read(rewards) * losses)
        return total
