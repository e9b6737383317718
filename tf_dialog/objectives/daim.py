"""DAIM (Zhang et al. 2018): adversarial information maximisation, played in both directions.

GRUs stand in for the paper's CNN encoders and LSTM decoder.
"""

import keras
import tensorflow as tf

from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.decoders import GRUDecoder
from tf_dialog.generators.encoder_decoder import EncoderDecoder, Encodings
from tf_dialog.generators.encoders import TurnEncoder
from tf_dialog.objectives.objective import Logs, Objective
from tf_dialog.objectives.settings import ObjectiveSettings
from tf_dialog.objectives.step import TrainingStep
from tf_dialog.objectives.straight_through import straight_through
from tf_dialog.scorers.cosine import Cosine
from tf_dialog.scorers.scorer import Scorer
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import Vocabulary

INFORMATION_WEIGHT = 0.1
MIRROR_WEIGHT = 0.5
SHARPENED = 0.1  # the temperature of the softmax that the gradient sees


class DAIM(Objective):
    generator: EncoderDecoder
    adversarial = True

    def __init__(self, generator: EncoderDecoder, settings: ObjectiveSettings, vocabulary: Vocabulary) -> None:
        super().__init__(generator, settings, vocabulary)
        embedding, latent = generator.embedding, generator.latent
        decoder = GRUDecoder("reverse", embedding, settings, vocabulary.counts, latent)
        self.reverse = EncoderDecoder([TurnEncoder("reverse_encoder", embedding, settings)], decoder, latent)
        self.discriminator = Cosine(embedding, settings.layers)

    @property
    def scorer(self) -> Scorer:
        return self.discriminator

    @property
    def groups(self) -> dict[str, list[keras.layers.Layer]]:
        return {"generator": [self.generator, self.reverse], "discriminator": [self.discriminator]}

    def warm_up_losses(self, step: TrainingStep) -> Logs:
        sides = self._sides(step)
        return {"generator_loss": sum(weight * self._teach(step, *side[1:])[1] for weight, *side in sides)}

    def losses(self, step: TrainingStep) -> Logs:
        games = [(weight, self._play(step, *side)) for weight, *side in self._sides(step)]
        return {name: sum(weight * logs[name] for weight, logs in games) for name in games[0][1]}

    def _sides(self, step: TrainingStep) -> list[tuple]:
        """Each direction's weight, its opposite generator, its own, and its sources and targets."""
        history, replies = step.batch.history, step.batch.replies
        queries = Replies(history.turns, history.lengths * tf.sign(replies.lengths))
        return [
            (1.0, self.reverse, self.generator, queries, replies),
            (MIRROR_WEIGHT, self.generator, self.reverse, replies, queries),
        ]

    def _teach(
        self, step: TrainingStep, own: EncoderDecoder, sources: Replies, targets: Replies
    ) -> tuple[Encodings, tf.Tensor]:
        cache = step.read(own, _alone(sources))
        return cache, step.nll(own.teacher_force(cache, targets, step.noise))

    def _play(
        self, step: TrainingStep, other: EncoderDecoder, own: EncoderDecoder, sources: Replies, targets: Replies
    ) -> Logs:
        cache, nll = self._teach(step, own, sources, targets)
        (fakes, *_), passes = step.roll_out(own, cache, Sampler(1, scored=False))
        nudge = straight_through(passes, fakes, own.embedding, self.settings.sampling_top_k, SHARPENED)
        true, fake = (tf.stop_gradient(own.embedding.look_up(x.tokens)) for x in (targets, fakes))

        context = cache[0].context
        lead = self.discriminator.cosines(context, true, targets.lengths)
        lead -= self.discriminator.cosines(context, fake + nudge, fakes.lengths)  # from -2 to 2
        game = tf.reduce_sum(2 * tf.atanh(lead / 2.01)) / step.batch.total_replies

        layout = passes[0].layout
        heard = other.encoders[0].read(layout.pack(fake + nudge), layout, _alone(fakes))
        information = step.nll(other.teacher_force(other.vary((heard,), step.noise), sources, step.noise))
        return {"generator_loss": nll + game + INFORMATION_WEIGHT * information, "discriminator_loss": -game}


def _alone(turns: Replies) -> History:
    """Each turn as a dialogue of its own."""
    return History(turns.tokens, turns.lengths, tf.ones_like(turns.lengths))
