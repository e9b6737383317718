"""The baseline of speed.py: HRED with attention from stock Keras layers, on padded batches of the same data."""

import itertools
import time

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch, Batcher
from tf_dialog.data.tokenizer import BOS
from tf_dialog.models.settings import ModelSettings
from tf_dialog.training.run import Run


class StockHRED(keras.Model):
    def __init__(self, size: int, width: int, layers: int) -> None:
        super().__init__()

        def stack(count: int) -> list[keras.Layer]:
            return [keras.layers.GRU(width, return_sequences=True) for _ in range(count)]

        self.embedding, self.attention = keras.layers.Embedding(size, width), keras.layers.Attention()
        self.ahead, self.back, self.turns, self.decoder = stack(layers), stack(layers), stack(layers), stack(layers)
        self.bias = self.add_weight(shape=(size,), initializer="zeros")

    def call(self, batch: Batch) -> tf.Tensor:
        """The sampled-softmax loss per token."""
        turns, lengths, dialogue_lengths = batch.history
        turns, replies = (
            turns[:, : tf.reduce_max(lengths)],
            batch.replies.tokens[:, : tf.reduce_max(batch.replies.lengths)],
        )
        embedded, real = self.embedding(turns), tf.cast(turns > 0, tf.float32)[..., None]
        back = _climb(self.back, tf.reverse_sequence(embedded, lengths, 1))
        memory = (_climb(self.ahead, embedded) + tf.reverse_sequence(back, lengths, 1)) * real
        pooled = tf.sqrt(tf.reduce_sum(memory**2, 1) / tf.reduce_sum(real, 1) + 1e-8)
        contexts = _climb(self.turns, tf.RaggedTensor.from_row_lengths(pooled, dialogue_lengths).to_tensor())
        context = contexts[tf.sequence_mask(dialogue_lengths)]

        x = self.embedding(tf.pad(replies[:, :-1], [[0, 0], [1, 0]], constant_values=BOS))
        x = self.decoder[0](tf.concat([x, context[:, None] + tf.zeros_like(x)], 2), initial_state=context)
        x = tf.concat([x, self.attention([x, memory], mask=[None, turns > 0])], 2)
        states, labels = _climb(self.decoder[1:], x, context)[replies > 0], replies[replies > 0][:, None]
        table = self.embedding.embeddings.value
        return tf.reduce_mean(tf.nn.sampled_softmax_loss(table, self.bias.value, labels, states, 512, table.shape[0]))


def _climb(grus: list[keras.Layer], x: tf.Tensor, start: tf.Tensor | None = None) -> tf.Tensor:
    for gru in grus:
        x = gru(x, initial_state=start)
    return x


def tokens_per_second(run: Run, steps: int) -> float:
    settings = run.settings(ModelSettings)
    batcher = Batcher(run.data.corpus("train"), run.flags["batch_size"], settings.max_turns, settings.max_turn_tokens)
    model, optimizer = StockHRED(run.data.tokenizer.size, settings.width, settings.layers), keras.optimizers.SGD(0.01)
    model(tf.nest.map_structure(tf.constant, next(batcher.stream())))

    @tf.function(input_signature=[batcher.spec])
    def step(batch: Batch) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = model(batch)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    rates = []
    for batch in itertools.islice(batcher.stream(), steps):
        started = time.perf_counter()
        step(batch).numpy()
        rates.append(batch.total_tokens / (time.perf_counter() - started))
    return float(np.median(rates[2:]))
