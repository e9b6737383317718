"""From the turns so far to what a decoder reads."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.data.batches import History
from tf_dialog.layers.attention import attention_bias
from tf_dialog.layers.gru import GRUStack
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Embedding
from tf_dialog.layers.part import Part
from tf_dialog.models.settings import ModelSettings


class Encoding(NamedTuple):
    """Row r is the dialogue up to and including row r of the history."""

    context: tf.Tensor  # [R, H]
    memory: tf.Tensor  # [R, S, H] what attention looks at
    bias: tf.Tensor  # [R, 1, S] hides the memory's padding
    tokens: tf.Tensor | tuple[()] = ()  # [R, S] the memory's
    latent: tf.Tensor | tuple[()] = ()  # [R, 1 or T, Z] noise or a latent variable, for a reply or for each token


class Encoder(Part):
    def __init__(self, name: str, embedding: Embedding, settings: ModelSettings) -> None:
        super().__init__(name, embedding.blueprint)
        self.embedding, self.settings = embedding, settings

    def encode(self, history: History, noise: Noise) -> Encoding:
        layout = self.lay_out(history.turns, history.lengths)
        tokens = layout.pack(history.turns)
        embedded = noise.drop(self.embedding.look_up(tokens), layout.rows, self.name)
        return self.read(embedded, layout, history)._replace(tokens=layout.unpack(tokens))

    def read(self, embedded: tf.Tensor, layout: Layout, history: History) -> Encoding:
        raise NotImplementedError


class TurnEncoder(Encoder):
    """Reads the last turn alone; its final state is the context."""

    def __init__(self, name: str, embedding: Embedding, settings: ModelSettings) -> None:
        super().__init__(name, embedding, settings)
        self.words = GRUStack(f"{name}.words", self.blueprint, settings.layers)

    def read(self, embedded: tf.Tensor, layout: Layout, history: History) -> Encoding:
        states = self.words.scan(embedded, layout)
        return Encoding(layout.last(states), layout.unpack(states), attention_bias(layout.lengths, layout.width))


class DialogueEncoder(Encoder):
    """A bidirectional GRU over each turn, and a GRU over the turns (aBoots eq. 8, 9)."""

    def __init__(self, name: str, embedding: Embedding, settings: ModelSettings) -> None:
        super().__init__(name, embedding, settings)
        self.words = GRUStack(f"{name}.words", self.blueprint, settings.layers, both_ways=True)
        self.turns = GRUStack(f"{name}.turns", self.blueprint, settings.layers)

    def read(self, embedded: tf.Tensor, layout: Layout, history: History) -> Encoding:
        states = self.words.scan(embedded, layout)  # eq. 8
        dialogues = self.blueprint.layout(history.dialogue_lengths, self.settings.max_turns)
        first_rows = tf.cumsum(history.dialogue_lengths, exclusive=True)
        rows = tf.minimum(dialogues.spread(first_rows) + dialogues.steps, layout.count - 1)  # each slot's turn
        contexts = self.turns.scan(tf.gather(l2_pool(states, layout), rows), dialogues)  # eq. 9
        context = tf.math.unsorted_segment_sum(contexts * dialogues.weights[:, None], rows, layout.count)
        return Encoding(context, layout.unpack(states), attention_bias(layout.lengths, layout.width))


def l2_pool(states: tf.Tensor, layout: Layout) -> tf.Tensor:
    """[N, H] -> [R, H]: the root mean square over each sequence."""
    return tf.sqrt(layout.mean(tf.square(states)) + 1e-8)
