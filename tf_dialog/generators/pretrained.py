"""A pretrained language model as a generator. A context is read once, and all its replies branch off from it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import token_capacity
from tf_dialog.decoding.loop import Request, Stepper, take
from tf_dialog.generators.encoders import latest_tokens
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.generator import Generator
from tf_dialog.generators.passes import Pass
from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.generators.stream import Stream
from tf_dialog.layers.adapted import Index
from tf_dialog.layers.attention import attention_bias
from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.frozen_tokens import FrozenEmbedding, FrozenOutput
from tf_dialog.layers.lanes import HIDDEN, Lanes
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.likeliest import Distribution, softmax
from tf_dialog.layers.llama import Llama
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.pretrained.base import Base
from tf_dialog.text.byte_level import source_rows
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import BOS, Vocabulary

_MEMORY = 64  # the latest tokens, for a scorer that has no encoder of its own


class Spans(NamedTuple):
    """Where R contexts lie in the lanes."""

    lanes: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor

    def visible(self, width: tf.Tensor) -> tf.Tensor:
        """[R, S]"""
        return (tf.range(width) >= self.starts[:, None]) & (tf.range(width) < self.ends[:, None])


class KeyValueCache(NamedTuple):
    keys: Any  # for each block, [L, G, D, S]
    values: Any  # for each block, [L, G, S, D]
    tokens: tf.Tensor  # [L, S]
    spans: Spans  # [R]
    encoding: Encoding  # [R]


class PretrainedGenerator(Generator):
    small_steps = False

    def __init__(
        self, shape: Mapping[str, Any], config: LayerConfig, settings: GeneratorSettings, vocabulary: Vocabulary
    ) -> None:
        """`shape` is what config.json holds."""
        super().__init__("pretrained", config)
        self.settings, self.turns_read, self.tokens_read = settings, settings.max_turns, settings.context_tokens
        self.embedding = FrozenEmbedding("embedding", config, len(vocabulary.counts))
        self.llama = Llama("llama", config, shape, settings.tuned_share)
        tied = self.embedding if shape.get("tie_word_embeddings") else None
        self.head = FrozenOutput("output", config, vocabulary.counts, tied)

    @property
    def outputs(self) -> list[Output]:
        return [self.head]

    def load(self, base: Base) -> None:
        weights, (rows, unsaid) = base.weights(), source_rows(base.tokenizer, self.head.size)
        self.llama.load(weights)
        self.embedding.table.assign(table := weights["embed_tokens.weight"][rows].astype(np.float32))
        tied = self.head.kernel is self.embedding.table
        self.head.load(table if tied else weights["lm_head.weight"][rows].astype(np.float32), unsaid)

    def fold(self) -> None:
        self.llama.fold()

    def prefill(self, history: History, noise: Noise) -> KeyValueCache:
        return self._read(history, Replies(history.turns[:, :0], tf.zeros_like(history.lengths)))[0]

    def teach(self, history: History, replies: Replies, noise: Noise) -> tuple[KeyValueCache, list[Pass]]:
        """A reply is the next row's turn, so one run over each dialogue gives both."""
        (cache, states, ends), layout = self._read(history, replies), self.lay_out(*replies)
        places = tf.minimum(layout.spread(ends) + layout.steps, tf.shape(states)[0] - 1)
        return cache, [self._pass(tf.gather(states, places), layout, replies)]

    def true_log_probs(self, history: History, replies: Replies, noise: Noise) -> tf.Tensor:
        return self.teach(history, replies, noise)[1][0].log_probs()

    def encoding(self, cache: KeyValueCache) -> Encoding:
        return cache.encoding

    def select(self, cache: KeyValueCache, rows: tf.Tensor) -> KeyValueCache:
        return cache._replace(spans=take(cache.spans, rows), encoding=take(cache.encoding, rows))

    def teacher_force(self, cache: KeyValueCache, replies: Replies, noise: Noise) -> list[Pass]:
        return [self.force(cache, replies)]

    def force(self, cache: KeyValueCache, replies: Replies, start: int = BOS) -> Pass:
        """Each reply sees its context and itself. It is fed the token `start` first."""
        layout, spans, rows = self.lay_out(*replies), cache.spans, tf.range(tf.size(replies.lengths))
        sizes = tf.math.unsorted_segment_sum(tf.ones_like(layout.rows), layout.rows, layout.count)
        before = (spans.lanes[:, None] == spans.lanes) & (rows < rows[:, None])
        firsts = tf.reduce_sum(tf.where(before, sizes, 0), 1)
        seats = tf.stack([layout.spread(spans.lanes), layout.spread(firsts) + layout.steps], 1)
        count, width = tf.unstack(tf.shape(cache.tokens))
        lanes = Lanes(seats, count, tf.size(layout.rows) if layout.static else tf.reduce_max(firsts + sizes))
        distances = tf.range(lanes.width)[:, None] - tf.range(lanes.width)
        own = (distances >= 0) & (distances <= lanes.spread(layout.steps)[..., None])
        context = tf.gather(spans.visible(width), lanes.spread(layout.rows))
        bias = lanes.bias(tf.concat([context, own], 2), self.llama.heads // self.llama.groups)

        def attend(block: Index, queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor) -> tuple:
            keys, values = lanes.keys(keys, values)
            seen = tf.concat([cache.keys[block], keys], 3), tf.concat([cache.values[block], values], 2)
            return lanes.attend(queries, *seen, bias), (0.0, 0.0)

        fed = self.embedding.look_up(layout.pack(tf.pad(replies.tokens, [[0, 0], [1, 0]], constant_values=start)))
        states = self.llama.bind()(fed, layout.spread(spans.ends - spans.starts) + layout.steps, attend)[0]
        return self._pass(states, layout, replies)

    def stepper(self, cache: KeyValueCache, request: Request, start: int = BOS) -> Stepper:
        """Drafts must be in the order of their contexts. Each keeps only its own keys and values."""
        llama, run, static, (count, width) = (
            self.llama,
            self.llama.bind(),
            request.static,
            tf.unstack(tf.shape(cache.tokens)),
        )
        groups, heads, predict = llama.groups, llama.heads // llama.groups, self._predictor(cache, request)

        def advance(tokens: tf.Tensor, step: tf.Tensor, past: tuple, spans: Spans) -> tuple[Distribution, tuple]:
            drafts, slots = tf.size(tokens), tf.shape(past[0])[3]
            columns = tf.range(drafts) - tf.searchsorted(spans.lanes, spans.lanes)
            lanes = Lanes(tf.stack([spans.lanes, columns], 1), count, drafts if static else tf.reduce_max(columns) + 1)
            filled = tf.broadcast_to(tf.range(slots + 1) >= slots - step, [drafts, slots + 1])
            bias = tf.where(tf.concat([spans.visible(width), filled], 1), 0.0, HIDDEN)[:, None, None]

            def attend(block: Index, queries: tf.Tensor, *new: tf.Tensor) -> tuple:
                keys, values = (tf.concat([old[:, block], x[:, :, None]], 2) for old, x in zip(past, new, strict=True))
                shared = lanes.by_token(lanes.by_lane(queries) @ cache.keys[block], groups, heads)
                chances = tf.nn.softmax(tf.concat([shared, tf.matmul(queries, keys, transpose_b=True)], 3) + bias)
                shared, own = tf.split(tf.ensure_shape(chances, [None, groups, heads, None]), [width, -1], 3)
                return lanes.by_token(lanes.by_lane(shared) @ cache.values[block], groups, heads) + own @ values, new

            fed = self.embedding.look_up(tf.where(step == 0, start, tokens))
            states, *new = run(fed, spans.ends - spans.starts + step, attend)
            new = [tf.transpose(tf.convert_to_tensor(x), [1, 0, 2, 3])[:, :, :, None] for x in new]
            past = tuple(
                tf.concat([old[:, :, :, 1:] if static else old, x], 3) for old, x in zip(past, new, strict=True)
            )
            return predict(states, spans.lanes), past

        empty = tf.zeros([tf.size(request.limits), llama.blocks, groups, request.width if static else 0, llama.depth])
        return Stepper(advance, (empty, empty), cache.spans)

    def _predictor(self, cache: KeyValueCache, request: Request) -> Any:
        offsets = request.rules.offsets if request.rules else np.zeros(self.head.size, np.float32)
        if not request.static:
            return self.head.bind_for_contexts(offsets, cache.tokens)
        logits = self.head.bind(offsets)
        return lambda states, _: softmax(logits(states), offsets)

    def _read(self, history: History, replies: Replies) -> tuple[KeyValueCache, tf.Tensor, tf.Tensor]:
        """Also the states of all N tokens, and the place among them after each row's context."""
        static = self.config.layout.static
        capacity = token_capacity(history.turns.shape[0], self.settings.max_turn_tokens) if static else None
        stream = Stream.of(history, replies, capacity)
        lanes, ends = stream.lanes, stream.ends + stream.offsets
        bias = lanes.bias(stream.visible(), self.llama.heads // self.llama.groups)

        def attend(_: Index, queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor) -> tuple:
            kept = lanes.keys(keys, values)
            return lanes.attend(queries, *kept, bias), kept

        states, keys, values = self.llama.bind()(self.embedding.look_up(stream.tokens), stream.positions, attend)
        *where, lengths = latest_tokens(history, _MEMORY, _MEMORY if static else None)
        heard = tf.gather_nd(history.turns, tf.stack(where, 2))
        context = tf.tanh(tf.gather(states, tf.maximum(ends - 1, 0)) / 4)  # It starts a discriminator's GRU.
        encoding = Encoding(context, self.embedding.look_up(heard), attention_bias(lengths, tf.shape(heard)[1]), heard)
        spans = Spans(stream.row_lanes, stream.starts, stream.ends)
        return KeyValueCache(keys, values, lanes.spread(stream.tokens), spans, encoding), states, ends

    def _pass(self, states: tf.Tensor, layout: Layout, replies: Replies) -> Pass:
        return Pass(self.head, layout, states, layout.pack(replies.tokens), layout.weights, layout.steps, None)
