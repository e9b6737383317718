"""DAIM (Zhang et al. 2018): adversarial information maximisation, played in both directions.

GRUs stand in for the paper's CNN encoders and LSTM decoder.
"""

from typing import Any

import tensorflow as tf

from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.encoders import Encoding, TurnEncoder
from tf_dialog.generators.generator import Encodings, Generator
from tf_dialog.layers.gru import GRUStack
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.part import Blueprint, Part
from tf_dialog.models.base import DialogueModel, Lesson, Logs
from tf_dialog.models.straight_through import straight_through
from tf_dialog.text.sequences import History, Replies

INFORMATION_WEIGHT = 0.1
MIRROR_WEIGHT = 0.5
SHARPENED = 0.1  # the temperature of the softmax that the gradient sees


class Cosine(Part):
    """D(query, reply): the cosine of their encodings. A reply is encoded here, and a query by the generator."""

    def __init__(self, blueprint: Blueprint, layers: int) -> None:
        super().__init__("discriminator", blueprint)
        self.grus = GRUStack("discriminator", blueprint, layers)

    def cosines(self, context: tf.Tensor, embedded: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """[R, H], [R, T, H], [R] -> [R]"""
        layout = self.lay_out(embedded, lengths)
        reply = layout.mean(self.grus.scan(layout.pack(embedded), layout))
        return tf.reduce_sum(tf.math.l2_normalize(reply, 1) * tf.math.l2_normalize(tf.stop_gradient(context), 1), 1)


class DAIM(DialogueModel):
    encoder_class = TurnEncoder
    turns_read = 1
    latent_size = 10

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        encoder = TurnEncoder("reverse_encoder", self.embedding, self.settings)
        self.reverse = Generator([encoder], self.make_decoder("reverse", self.embedding))
        self.discriminator = Cosine(self.blueprint, self.settings.layers)

    def draw_latent(self, encodings: Encodings, noise: Noise) -> tf.Tensor:
        return 2 * noise.uniform(self.latent_size)[:, None] - 1

    def judge(self, encoding: Encoding, replies: Replies) -> tf.Tensor:
        contexts = tf.gather(encoding.context, encoding.rows_of(replies))
        embedded = self.embedding.look_up(replies.tokens)
        return (1 + self.discriminator.cosines(contexts, embedded, replies.lengths)) / 2

    def likelihood_losses(self, lesson: Lesson) -> Logs:
        sides = self._sides(lesson)
        return {"generator_loss": sum(weight * self._teach(lesson, *side[1:])[1] for weight, *side in sides)}

    def losses(self, lesson: Lesson) -> Logs:
        games = [(weight, self._play(lesson, *side)) for weight, *side in self._sides(lesson)]
        return {name: sum(weight * logs[name] for weight, logs in games) for name in games[0][1]}

    def _sides(self, lesson: Lesson) -> list[tuple]:
        """Each direction's weight, its opposite generator, its own, and its sources and targets."""
        history, replies = lesson.batch.history, lesson.batch.replies
        queries = Replies(history.turns, history.lengths * tf.sign(replies.lengths))
        return [
            (1.0, self.reverse, self.generator, queries, replies),
            (MIRROR_WEIGHT, self.generator, self.reverse, replies, queries),
        ]

    def _teach(self, lesson: Lesson, own: Generator, sources: Replies, targets: Replies) -> tuple[Encodings, tf.Tensor]:
        encodings = self.vary(own.encode(_alone(sources), lesson.noise), lesson.noise)
        return encodings, lesson.nll(own.passes(encodings, targets, lesson.noise))

    def _play(self, lesson: Lesson, other: Generator, own: Generator, sources: Replies, targets: Replies) -> Logs:
        encodings, nll = self._teach(lesson, own, sources, targets)
        fakes = self.roll_out(encodings, lesson, Sampler(1, scored=False), own)
        (run,) = own.passes(encodings, fakes, lesson.noise)
        nudge = straight_through(run, fakes, self.embedding, self.settings.sampling_top_k, SHARPENED)
        true, fake = (tf.stop_gradient(self.embedding.look_up(x.tokens)) for x in (targets, fakes))

        context = encodings[0].context
        lead = self.discriminator.cosines(context, true, targets.lengths)
        lead -= self.discriminator.cosines(context, fake + nudge, fakes.lengths)  # from -2 to 2
        game = tf.reduce_sum(2 * tf.atanh(lead / 2.01)) / lesson.batch.total_replies

        layout = run.layout
        heard = other.encoders[0].read(layout.pack(fake + nudge), layout, _alone(fakes))
        information = lesson.nll(other.passes(self.vary((heard,), lesson.noise), sources, lesson.noise))
        return {"generator_loss": nll + game + INFORMATION_WEIGHT * information, "discriminator_loss": -game}


def _alone(turns: Replies) -> History:
    """Each turn as a dialogue of its own."""
    return History(turns.tokens, turns.lengths, tf.ones_like(turns.lengths))
