"""From the turns so far to what a decoder reads."""

from typing import Any

import tensorflow as tf

from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.layers.attention import attention_bias
from tf_dialog.layers.base import BaseLayer
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.gru import GRUStack, Repeats
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.norm import rms_norm
from tf_dialog.text.roles import Role
from tf_dialog.text.sequences import History

_AGES = 4  # Turns older than this look alike.
_POOLED_SIZE = 0.25  # as a root mean square. At 1, the context is used less and perplexity is higher.


class Encoder(BaseLayer):
    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings) -> None:
        super().__init__(name, embedding.config)
        self.embedding, self.settings = embedding, settings

    @property
    def turns_read(self) -> int:
        return self.settings.max_turns

    def encode(self, history: History, noise: Noise) -> Encoding:
        layout = self.lay_out(history.turns, history.lengths)
        tokens = layout.pack(history.turns)
        if self.config.learns:
            return self.read(noise.drop(self.embedding.look_up(tokens), layout.rows, self.name), layout, history)
        distinct, places = tf.unique(tokens)
        return self.read(Repeats(self.embedding.look_up(distinct), places), layout, history)

    def read(self, embedded: tf.Tensor | Repeats, layout: Layout, history: History) -> Encoding:
        raise NotImplementedError


class TurnEncoder(Encoder):
    """Reads the last turn alone; its final state is the context."""

    turns_read = 1

    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings) -> None:
        super().__init__(name, embedding, settings)
        self.words = GRUStack(f"{name}.words", self.config, settings.layers)

    def read(self, embedded: tf.Tensor | Repeats, layout: Layout, history: History) -> Encoding:
        states = self.words.scan(embedded, layout)
        return Encoding(layout.last(states), *_last_turn(states, layout, history))


class DialogueEncoder(Encoder):
    """A bidirectional GRU over each turn, and a GRU over the turns (aBoots eq. 8, 9)."""

    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings) -> None:
        super().__init__(name, embedding, settings)
        self.words = GRUStack(f"{name}.words", self.config, settings.layers, both_ways=True)
        self.turns = GRUStack(f"{name}.turns", self.config, settings.layers)
        self.ages: Any = self.matrix("ages", _AGES, settings.width) if settings.recall else None
        self.fact: Any = self.matrix("fact", 1, settings.width) if settings.read_facts else None

    def read(self, embedded: tf.Tensor | Repeats, layout: Layout, history: History) -> Encoding:
        states = self.words.scan(embedded, layout)  # eq. 8
        if self.fact is not None:
            states += layout.spread(tf.cast(history.roles[:, :1] == int(Role.FACT), tf.float32)) * self.fact
        dialogues = self.config.layout(history.dialogue_lengths, self.settings.max_turns)
        first_rows = tf.cumsum(history.dialogue_lengths, exclusive=True)
        rows = tf.minimum(dialogues.spread(first_rows) + dialogues.steps, layout.count - 1)  # each slot's turn
        contexts = self.turns.scan(tf.gather(self.pool(states, layout), rows), dialogues)  # eq. 9
        context = tf.math.unsorted_segment_sum(contexts * dialogues.weights[:, None], rows, layout.count)
        return Encoding(context, *(self._recall if self.settings.recall else _last_turn)(states, layout, history))

    def pool(self, states: tf.Tensor, layout: Layout) -> tf.Tensor:
        """[N, H] -> [R, H]. L2 pooling gives small positive numbers, which differ little from turn to turn."""
        pooled = tf.sqrt(layout.mean(tf.square(states)) + 1e-8)
        if not self.settings.normalize_turns:
            return pooled
        return _POOLED_SIZE * rms_norm(pooled - tf.reduce_mean(pooled, 1, keepdims=True))

    def _recall(self, states: tf.Tensor, layout: Layout, history: History) -> tuple[tf.Tensor, ...]:
        """The last turn and the tokens before it, each marked with how many turns ago it was said."""
        extra = self.settings.recall
        width = history.turns.shape[1] + extra if layout.static else None
        rows, steps, lengths = latest_tokens(history, history.lengths + extra, width)
        ages = tf.one_hot(tf.minimum(tf.range(layout.count)[:, None] - rows, _AGES - 1), _AGES)
        memory = layout.at(states, rows, steps) + tf.tensordot(ages, self.ages.value, 1)
        tokens = tf.gather_nd(history.turns, tf.stack([rows, steps], 2))
        return memory, attention_bias(lengths, tf.shape(rows)[1]), tokens


def _last_turn(states: tf.Tensor, layout: Layout, history: History) -> tuple[tf.Tensor, ...]:
    bias = attention_bias(layout.lengths, layout.width)
    return layout.unpack(states), bias, layout.unpack(layout.pack(history.turns))


def latest_tokens(history: History, most: tf.Tensor | int, width: int | None) -> tuple[tf.Tensor, ...]:
    """Where the `most` latest tokens of each row's dialogue lie, newest first: rows and steps `[R, S]`, and how many.

    S is `width`, or else as small as it can be.
    """
    ends, own = tf.cumsum(history.lengths), tf.range(tf.size(history.lengths))
    starts, first = ends - history.lengths, history.dialogues()[1]
    lengths = tf.minimum(ends - tf.gather(starts, tf.minimum(first, own)), most)
    # Places among all the batch's tokens, laid end to end.
    places = tf.maximum(ends[:, None] - 1 - tf.range(width or tf.maximum(tf.reduce_max(lengths), 1)), 0)
    rows = tf.reshape(tf.searchsorted(ends, tf.reshape(places, [-1]), "right"), tf.shape(places))
    rows = tf.minimum(rows, own[:, None])
    return rows, places - tf.gather(starts, rows), lengths
