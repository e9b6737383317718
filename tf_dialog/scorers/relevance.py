"""A pretrained encoder that judges whether a reply is the next thing said. It takes the matcher's place.

Each message is encoded once. The reply's tokens then attend to those of the latest turns, so the two are read together:

    m(c, y) = scale * cos(q(c), v(y)) + head(mean_t tanh(W [y_t, a_t, y_t * a_t]), cos(v(y), v(each recent message)))

It starts out as the encoder's plain cosine. By noise-contrastive estimation, m becomes the log-odds that y is the
true reply, and not another turn of the same dialogue, a random reply, or the generator's own sample.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.loop import take
from tf_dialog.generators.encoding import Encoding
from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.bert import Bert
from tf_dialog.layers.lanes import HIDDEN
from tf_dialog.layers.linear import Linear
from tf_dialog.pretrained.base import Base
from tf_dialog.pretrained.word_pieces import translation
from tf_dialog.scorers.scorer import Pairs, RelevanceScorer
from tf_dialog.text.roles import Role
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import BOS

_MESSAGES, _READ_TOGETHER = 6, 3  # the latest that are compared as wholes, and token by token
_FEATURES = 64
_SCALE, _USUAL_COSINE = 12.0, 0.25
_NEIGHBOURS, _RANDOM = (-2, -1, 1, 2), 8  # wrong replies: the dialogue's nearest, and some of the batch's pool
_ALIKE = 0.95  # A wrong reply with this cosine to the true one is not held to be wrong.


class _Texts(NamedTuple):
    vectors: tf.Tensor  # [R, H] of length 1
    features: tf.Tensor  # [R, T, F]
    weights: tf.Tensor  # [R, T] 1 at real tokens


class _Contexts(NamedTuple):
    queries: tf.Tensor  # [R, H]
    vectors: tf.Tensor  # [R, _MESSAGES, H] zeros where there are no more
    own: tf.Tensor  # [R, _MESSAGES] 1 where the replier said it
    memory: tf.Tensor  # [R, S, F]
    bias: tf.Tensor  # [R, 1, S]


class Relevance(RelevanceScorer):
    def __init__(self, shape: Mapping[str, Any], config: LayerConfig, vocab_size: int, tuned_share: float) -> None:
        """`shape` is what config.json holds."""
        super().__init__("discriminator.relevance", config := dataclasses.replace(config, width=shape["hidden_size"]))
        self.bert, name, width = Bert("bert", config, shape, vocab_size, tuned_share), self.name, config.width
        self.features = Linear(f"{name}.features", config, width, _FEATURES)
        self.marks = self.matrix("marks", _READ_TOGETHER + len(Role), _FEATURES)
        self.compare = Linear(f"{name}.compare", config, 3 * _FEATURES, _FEATURES)
        self.hidden = Linear(f"{name}.hidden", config, _FEATURES + 2 * _MESSAGES, _FEATURES)
        self.query = self.add_weight(name="query", shape=(2 * width, width), initializer="zeros")
        self.verdict = self.add_weight(name="verdict", shape=(_FEATURES,), initializer="zeros")

    def load(self, base: Base, pieces: Sequence[str]) -> None:
        """`pieces` are the generator's tokens."""
        self.bert.load(base.weights(), translation(pieces, base.tokenizer, base.config["vocab_size"]))

    def fold(self) -> None:
        self.bert.fold()

    def encode(self, history: History, encoding: Encoding) -> _Contexts:
        recent = tf.gather(tf.cumsum(history.dialogue_lengths), history.dialogues()[0]) - tf.range(
            tf.size(history.lengths)
        )
        # Serving asks only about each dialogue's last row.
        lengths = history.lengths if self.config.learns else tf.where(recent <= _MESSAGES, history.lengths, 0)
        return self._contexts(history, self._read(Replies(history.turns, lengths)))

    def score_each(self, pairs: Pairs) -> tf.Tensor:
        rows = tf.shape(pairs.encoding.queries)[0]
        lineups = tf.reshape(tf.range(tf.size(pairs.replies.lengths)), [rows, -1])
        return tf.reshape(tf.sigmoid(self._logits(pairs.encoding, take(self._read(pairs.replies), lineups))), [-1])

    def loss(self, encoding: Encoding, batch: Batch, drawn: Replies | None = None) -> tf.Tensor:
        history, true, count = batch.history, batch.replies, tf.size(batch.replies.lengths)
        rows, repeats, learned = tf.range(count), history.repeats(true), true.lengths > 0
        unread = Replies(history.turns, tf.where(repeats, 0, history.lengths))
        sets = [true, unread, *([drawn] if drawn else []), Replies(*(x[:_RANDOM] for x in batch.pool))]
        texts = self._read(Replies(*(tf.concat(column, 0) for column in zip(*sets, strict=True))))
        contexts = self._contexts(history, take(texts, tf.where(repeats, rows - 1, count + rows)))

        ranks, dialogues = tf.cumsum(tf.cast(learned, tf.int32)), history.dialogues()[0]
        wanted = ranks[:, None] + _NEIGHBOURS
        neighbours = tf.minimum(
            tf.reshape(tf.searchsorted(ranks, tf.reshape(wanted, [-1])), tf.shape(wanted)), count - 1
        )
        near = (tf.gather(ranks, neighbours) == wanted) & (tf.gather(dialogues, neighbours) == dialogues[:, None])
        pool = tf.zeros_like(rows)[:, None] + (len(sets) - 1) * count + tf.range(_RANDOM)
        others = tf.concat([pool, *([2 * count + rows[:, None]] if drawn else [])], 1)
        lineups = take(texts, tf.concat([rows[:, None], neighbours, others], 1))
        unlike = tf.reduce_sum(lineups.vectors[:, :1] * lineups.vectors[:, 1:], 2) < _ALIKE
        wrong = tf.cast(tf.concat([near & tf.gather(learned, neighbours), others >= 0], 1) & unlike, tf.float32)
        logits = self._logits(contexts, lineups) - math.log(len(_NEIGHBOURS) + _RANDOM)
        losses = tf.nn.softplus(-logits[:, 0]) + tf.reduce_sum(tf.nn.softplus(logits[:, 1:]) * wrong, 1)
        return tf.reduce_sum(losses * tf.cast(learned, tf.float32))

    def _read(self, texts: Replies) -> _Texts:
        tokens = tf.pad(texts.tokens, [[0, 0], [1, 0]], constant_values=BOS)
        layout = self.lay_out(tokens, texts.lengths + 1)
        states, weights = self.bert.read(tokens, layout), tf.sequence_mask(layout.lengths, layout.width, tf.float32)
        return _Texts(tf.math.l2_normalize(layout.sum(states), 1), layout.unpack(self.features(states)), weights)

    def _contexts(self, history: History, turns: _Texts) -> _Contexts:
        count = tf.size(history.lengths)
        rows = tf.range(count)[:, None] - tf.range(_MESSAGES)
        there, rows = tf.cast(rows >= history.dialogues()[1][:, None], tf.float32), tf.maximum(rows, 0)
        vectors, roles = tf.gather(turns.vectors, rows) * there[..., None], tf.gather(history.roles[:, 0], rows)
        own = roles == history.roles[:, 1:]
        topic = tf.reduce_sum(vectors * 0.6 ** np.arange(_MESSAGES, dtype=np.float32)[:, None], 1)
        queries = tf.math.l2_normalize(topic + tf.reshape(vectors[:, :2], [count, -1]) @ self.query, 1)

        latest, marks = rows[:, :_READ_TOGETHER], tf.convert_to_tensor(self.marks)
        sides = tf.where(roles == int(Role.FACT), roles, tf.cast(own, tf.int32))[:, :_READ_TOGETHER]
        marks = marks[:_READ_TOGETHER] + tf.gather(marks, _READ_TOGETHER + sides)
        memory = tf.reshape(tf.gather(turns.features, latest) + marks[:, :, None], [count, -1, _FEATURES])
        real = tf.reshape(tf.gather(turns.weights, latest) * there[:, :_READ_TOGETHER, None], [count, 1, -1])
        return _Contexts(queries, vectors, tf.cast(own, tf.float32), memory, (1 - real) * HIDDEN)

    def _logits(self, contexts: _Contexts, replies: _Texts) -> tf.Tensor:
        """[R], [R, K] -> [R, K]"""
        count, size = tf.unstack(tf.shape(replies.weights)[:2])
        words = tf.reshape(replies.features, [count, -1, _FEATURES])
        scores = tf.matmul(words, contexts.memory, transpose_b=True) / _FEATURES**0.5
        heard = tf.nn.softmax(scores + contexts.bias) @ contexts.memory
        compared = tf.tanh(self.compare(tf.reshape(tf.concat([words, heard, words * heard], 2), [-1, 3 * _FEATURES])))
        shares = (replies.weights / tf.reduce_sum(replies.weights, 2, keepdims=True))[..., None]
        pooled = tf.reduce_sum(tf.reshape(compared, [count, size, -1, _FEATURES]) * shares, 2)
        cosines = 4 * tf.matmul(replies.vectors, contexts.vectors, transpose_b=True)
        features = tf.concat([pooled, cosines, cosines * contexts.own[:, None]], 2)
        hidden = tf.nn.relu(self.hidden(tf.reshape(features, [-1, _FEATURES + 2 * _MESSAGES])))
        fit = _SCALE * (tf.reduce_sum(replies.vectors * contexts.queries[:, None], 2) - _USUAL_COSINE)
        return fit + 4 * tf.reshape(tf.reduce_sum(hidden * self.verdict, 1), [count, size])
