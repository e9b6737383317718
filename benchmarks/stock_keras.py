"""The baseline of speed.py: HRED with attention from stock Keras layers, on padded batches of the same data."""

import itertools
import time
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch, Batcher
from tf_dialog.models.settings import ModelSettings
from tf_dialog.runs.run import Run
from tf_dialog.text.graph import GraphTokenizer
from tf_dialog.text.messages import Messages
from tf_dialog.text.sequences import History
from tf_dialog.text.tokenizer import BOS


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
        context, memory, real = self.read(batch.history)
        replies = batch.replies.tokens[:, : tf.reduce_max(batch.replies.lengths)]
        x = self.embedding(tf.pad(replies[:, :-1], [[0, 0], [1, 0]], constant_values=BOS))
        x = self.decoder[0](tf.concat([x, context[:, None] + tf.zeros_like(x)], 2), initial_state=context)
        x = tf.concat([x, self.attention([x, memory], mask=[None, real])], 2)
        states, labels = _climb(self.decoder[1:], x, context)[replies > 0], replies[replies > 0][:, None]
        table = self.embedding.embeddings.value
        return tf.reduce_mean(tf.nn.sampled_softmax_loss(table, self.bias.value, labels, states, 512, table.shape[0]))

    def read(self, history: History) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """For each turn: the context, the memory, and which of its places are real."""
        turns, lengths, dialogue_lengths, _ = history
        embedded, real = self.embedding(turns[:, : tf.reduce_max(lengths)]), tf.sequence_mask(lengths)
        back, weights = _climb(self.back, tf.reverse_sequence(embedded, lengths, 1)), tf.cast(real, tf.float32)
        memory = (_climb(self.ahead, embedded) + tf.reverse_sequence(back, lengths, 1)) * weights[..., None]
        pooled = tf.sqrt(tf.reduce_sum(memory**2, 1) / tf.reduce_sum(weights, 1, keepdims=True) + 1e-8)
        contexts = _climb(self.turns, tf.RaggedTensor.from_row_lengths(pooled, dialogue_lengths).to_tensor())
        return contexts[tf.sequence_mask(dialogue_lengths)], memory, real

    def write(self, history: History, length: int) -> tf.Tensor:
        """Replies to each dialogue's last turn, drawn from the top ten."""
        last = tf.cumsum(history.dialogue_lengths) - 1
        context, memory, real = (tf.gather(x, last) for x in self.read(history))
        tokens, states = [tf.fill(tf.shape(last), BOS)], [[context]] * len(self.decoder)
        for _ in range(length):
            x = tf.concat([self.embedding(tokens[-1]), context], 1)
            for i, gru in enumerate(self.decoder):
                x, states[i] = gru.cell(x, states[i])
                if i == 0:
                    x = tf.concat([x, self.attention([x[:, None], memory], mask=[None, real])[:, 0]], 1)
            logits, best = tf.math.top_k(tf.matmul(x, self.embedding.embeddings, transpose_b=True) + self.bias, 10)
            tokens.append(tf.gather(best, tf.random.categorical(logits, 1)[:, 0], batch_dims=1))
        return tf.stack(tokens[1:], 1)


def _climb(grus: list[keras.Layer], x: tf.Tensor, start: tf.Tensor | None = None) -> tf.Tensor:
    for gru in grus:
        x = gru(x, initial_state=start)
    return x


def _build(run: Run) -> tuple[StockHRED, Batcher]:
    """A model of the run's size, untrained."""
    settings = run.settings(ModelSettings)
    batcher = Batcher(run.data.corpus("train"), run.flags["batch_size"], settings.max_turns, settings.max_turn_tokens)
    model = StockHRED(run.data.tokenizer.size, settings.width, settings.layers)
    model(tf.nest.map_structure(tf.constant, next(batcher.stream())))
    return model, batcher


def replier(run: Run, length: int) -> Callable[[list[list[str]]], np.ndarray]:
    """From conversations to the text of a reply to each."""
    (model, _), tokenizer = _build(run), GraphTokenizer(run.data.tokenizer)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def reply(contexts: tf.Tensor) -> tf.Tensor:
        messages = Messages.parse(contexts, tf.fill(tf.shape(contexts), ""))
        history = History(*tokenizer.turns(messages.texts, run.flags["max_turn_tokens"]), messages.counts)
        return tokenizer.text(model.write(history, length))

    return lambda conversations: reply(["\n".join(turns) for turns in conversations]).numpy()


def tokens_per_second(run: Run, steps: int) -> float:
    (model, batcher), optimizer = _build(run), keras.optimizers.SGD(0.01)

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
