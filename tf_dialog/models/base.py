"""What every model shares: one `train_step`, and training by likelihood alone."""

import contextlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import keras
import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.loop import Request
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.decoders import GRUDecoder, Pass
from tf_dialog.generators.encoders import DialogueEncoder, Encoder, Encoding
from tf_dialog.generators.generator import Encodings, Generator, KeywordGenerator
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Candidates, Embedding
from tf_dialog.layers.part import Blueprint
from tf_dialog.models.descent import Descent
from tf_dialog.models.settings import KEYWORD_MODELS, ModelSettings
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import Vocabulary

Logs = dict[str, tf.Tensor]  # Each figure is this replica's share: the replicas' figures add up.
NOISE_SIZE = 64


class Lesson(NamedTuple):
    """A batch, with what is random about one step on it."""

    batch: Batch
    noise: Noise
    candidates: Candidates | None  # None: the full softmax
    untaped: Callable[[], contextlib.AbstractContextManager] = contextlib.nullcontext  # for work with no gradient

    def nll(self, passes: list[Pass]) -> tf.Tensor:
        """The passes' negative log-likelihood, per true token."""
        return sum(tf.reduce_sum(run.losses(self.candidates)) for run in passes) / self.batch.total_tokens


class DialogueModel(keras.Model):
    """A generator, and perhaps a discriminator. A subclass adds what its paper adds to `losses`."""

    encoder_class: ClassVar[type[Encoder]] = DialogueEncoder
    discriminator: Any = None

    def __init__(self, settings: ModelSettings, vocabulary: Vocabulary, blueprint: Blueprint) -> None:
        super().__init__(name=settings.model, dtype="float32")
        self.settings, self.blueprint, self.vocabulary = settings, blueprint, vocabulary
        self.embedding = self.make_embedding("embedding")
        self.generator = self.make_generator()
        self.progress = tf.Variable(1.0, trainable=False)  # how much of the run is over, for losses with a schedule
        self.held_out_nll = keras.metrics.Mean(name="held_out_nll")
        self.built = True

    @property
    def latent_size(self) -> int:
        """How many numbers of noise, or of a latent variable, the decoders are fed."""
        return 0

    @property
    def turns_read(self) -> int:
        return self.settings.max_turns

    def make_embedding(self, name: str) -> Embedding:
        return Embedding(name, self.blueprint, len(self.vocabulary.counts))

    def make_decoder(self, name: str, embedding: Embedding) -> GRUDecoder:
        return GRUDecoder(name, embedding, self.settings, self.vocabulary.counts, self.latent_size)

    def make_generator(self) -> Generator:
        """One encoder and one embedding table for all decoders."""
        encoders = [self.encoder_class("encoder", self.embedding, self.settings)]
        forward = self.make_decoder("forward", self.embedding)
        if self.settings.model not in KEYWORD_MODELS:
            return Generator(encoders, forward)
        return KeywordGenerator(
            encoders, forward, self.make_decoder("backward", self.embedding), self.vocabulary.breaks
        )

    def draw_latent(self, encodings: Encodings, noise: Noise) -> tf.Tensor:
        """[R, 1 or T, latent_size]"""
        return noise.normal(self.latent_size)[:, None]

    def vary(self, encodings: Encodings, noise: Noise) -> Encodings:
        """Gives each row its own noise, if the model takes any."""
        if not self.latent_size:
            return encodings
        latent = self.draw_latent(encodings, noise.fork("latent"))
        return tuple(encoding._replace(latent=latent) for encoding in encodings)

    def encode(self, history: History, noise: Noise) -> Encodings:
        return self.vary(self.generator.encode(history, noise), noise)

    def judge(self, encoding: Encoding, replies: Replies) -> tf.Tensor:
        """The discriminator's score of each reply, from 0 to 1. A row of `encoding` may have several."""
        contexts = tf.gather(encoding.context, encoding.rows_of(replies))
        return self.discriminator.judge(self.embedding, contexts, [replies])[0].scores

    def roll_out(self, encodings: Encodings, lesson: Lesson, sampler: Sampler, by: Generator | None = None) -> Replies:
        """A free-running reply for each row that has a true one."""
        true = lesson.batch.replies
        width, wanted = true.tokens.shape[1], tf.sign(true.lengths)
        request = Request(
            sampler, lesson.noise, width, tf.maximum(wanted * width, 1), static=self.blueprint.layout.static
        )
        with lesson.untaped():
            drafts = (by or self.generator).write(encodings, request)
        return Replies(drafts.tokens, drafts.lengths * wanted)

    def likelihood_losses(self, lesson: Lesson) -> Logs:
        encodings = self.encode(lesson.batch.history, lesson.noise)
        return {"generator_loss": lesson.nll(self.generator.passes(encodings, lesson.batch.replies, lesson.noise))}

    def losses(self, lesson: Lesson) -> Logs:
        """`generator_loss`, `discriminator_loss` if there is one, and other figures worth watching."""
        return self.likelihood_losses(lesson)

    def log_probs(self, encodings: Encodings, replies: Replies, noise: Noise) -> tf.Tensor:
        """[R] log p(reply | context), by the full softmax."""
        run = self.generator.forward.force(encodings[0], replies, noise)
        return -run.layout.sum(run.losses())

    def call(self, batch: Batch) -> tf.Tensor:
        """[R] the log-probability of each true reply."""
        noise = Noise(batch.seeds)
        return self.log_probs(self.encode(batch.history, noise), batch.replies, noise)

    def compile(self, optimizer: Any = None, discriminator_optimizer: Any = None, **options: Any) -> None:
        """Each optimizer is any of Keras', or by default `Descent`. The padded layout is compiled with XLA."""
        super().compile(optimizer or Descent(), **{"jit_compile": self.blueprint.layout.static, **options})
        self.players = {"generator_loss": self.optimizer}
        if self.discriminator:
            self.players["discriminator_loss"] = keras.optimizers.get(discriminator_optimizer or Descent(name="critic"))
        for loss, player in self.players.items():
            player.build(self.trained_by(loss))

    def trained_by(self, loss: str) -> list[keras.Variable]:
        """The weights that `loss` may change. The discriminator's loss changes the discriminator alone."""
        judging = loss == "discriminator_loss"
        return [weight for weight in self.trainable_weights if weight.path.startswith("discriminator") == judging]

    def lesson(self, batch: Batch) -> Lesson:
        step = tf.cast(self.optimizer.iterations, tf.int64)
        candidates = Candidates.draw(
            self.vocabulary.counts, self.settings.softmax_samples, Noise(step[None]).fork("softmax")
        )
        return Lesson(batch, Noise(batch.seeds, self.settings.dropout).fork(step), candidates)

    def gradients(self, batch: Batch, losses: Callable[[Lesson], Logs]) -> tuple[Logs, dict[str, list]]:
        with tf.GradientTape(persistent=True) as tape:
            logs = losses(self.lesson(batch)._replace(untaped=tape.stop_recording))
        gradients = {name: tape.gradient(logs[name], self.trained_by(name)) for name in self.players if name in logs}
        if self.blueprint.layout.static:
            gradients = tf.nest.map_structure(lambda g: g if g is None else tf.convert_to_tensor(g), gradients)
        return logs, gradients

    def train_step(self, batch: Batch, losses: Callable[[Lesson], Logs] | None = None) -> Logs:
        """One update of the generator and one of the discriminator, both from the weights as they were before."""
        differentiate = self.gradients
        if self.blueprint.layout.static and tf.distribute.has_strategy():
            differentiate = tf.function(differentiate, jit_compile=True, autograph=False)  # Replicas meet outside XLA.
        logs, gradients = differentiate(batch, losses or self.losses)
        for name, gradient in gradients.items():
            self.players[name].apply(gradient, self.trained_by(name))
        return logs

    def test_step(self, batch: Batch) -> Logs:
        tokens = tf.cast(tf.reduce_sum(batch.replies.lengths), tf.float32)
        self.held_out_nll.update_state(-tf.reduce_sum(self.call(batch)) / tokens, tokens)
        return {"perplexity": tf.exp(self.held_out_nll.result())}
