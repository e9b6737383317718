"""Batches of whole dialogues. The batch for a step depends on the seed and the step alone, so a run can resume."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.corpus import Corpus
from tf_dialog.text.sequences import History, Replies

POOL_SIZE = 32
_WINDOW_TOKENS = 768  # A streamed window is cut at the first turn past this.
_TOKENS_A_ROW = 24  # a streamed batch's allowance
OPENING = 2  # the tokens before each streamed turn's text
_SORTED_AT_ONCE = 256  # windows


class Details(NamedTuple):
    """What is known of each row beside its words. Column 0 is for the turn that is answered, and 1 for the reply."""

    ids: tf.Tensor  # [R] the `corpus.key` of the dialogue's id
    speakers: tf.Tensor  # [R, 2] that of the speaker's name


class Batch(NamedTuple):
    """Row r of `replies` answers row r of `history`."""

    history: History
    replies: Replies
    distractors: Replies  # true replies from other dialogues
    pool: Replies  # [POOL_SIZE, T] true replies from anywhere, the same for every replica
    seeds: tf.Tensor  # [R] all that is random about a row comes from its seed
    total_tokens: tf.Tensor  # [] in the replies of all replicas; losses are divided by this or by
    total_replies: tf.Tensor  # [] this, so that they add up across replicas
    details: Details
    read_tokens: tf.Tensor  # [] in all turns of all replicas, each counted once


class Batcher:
    """Cuts dialogues into windows of `max_turns` replies, and fills batches of `size` rows with whole windows.

    A batch so holds at most `size * (max_tokens + 1)` reply tokens. With `padded`, all batches have one shape.
    With `streamed`, for a generator that reads each window as one text, a batch also stays within `token_capacity`,
    and its windows are of like length.
    """

    def __init__(
        self,
        corpus: Corpus,
        size: int,
        max_turns: int,
        max_tokens: int,
        *,
        seed: int = 0,
        padded: bool = False,
        streamed: bool = False,
    ) -> None:
        self._corpus, self._size, self._width, self._seed, self._padded = corpus, size, max_tokens + 1, seed, padded
        self._capacity = token_capacity(size, max_tokens) if streamed else None
        self._turn_ends = np.cumsum(corpus.turn_lengths, dtype=np.int64)
        self._dialogue_ends = np.cumsum(corpus.dialogue_lengths, dtype=np.int64)
        self._targets, self._roles = np.flatnonzero(corpus.learned), corpus.sides()

        span, pairs = min(max_turns, size), corpus.dialogue_lengths.astype(np.int64) - 1
        dialogues, nth = _enumerate(-(-pairs // span))
        firsts = self._dialogue_ends[dialogues] - pairs[dialogues] + nth * span
        counts = np.minimum(span, pairs[dialogues] - nth * span)
        if streamed:
            spent = np.cumsum(np.append(0, np.minimum(corpus.turn_lengths, self._width) + OPENING))
            window, nth = _enumerate(counts)
            turns = firsts[window] + nth
            parts = (spent[turns] - spent[firsts[window]]) // _WINDOW_TOKENS
            starts = np.flatnonzero((nth == 0) | (np.diff(parts, prepend=0) != 0))
            firsts, counts = turns[starts], np.diff(starts, append=len(turns))
        useful = np.searchsorted(self._targets, firsts + counts) > np.searchsorted(self._targets, firsts)
        self._firsts, self._counts = firsts[useful], counts[useful]  # each window's first reply, and its size
        if streamed:
            self._costs = spent[self._firsts + self._counts] - spent[self._firsts - 1]

    def epoch(self, number: int = 0) -> Iterator[Batch]:
        """Every reply once."""
        for step, windows in enumerate(self._plan(number)):
            yield self._batch(windows, step, 0, 1)

    def stream(self, first_step: int = 0, shard: int = 0, shards: int = 1) -> Iterator[Batch]:
        """One replica's share of each step's batch, epoch after epoch."""
        plans = itertools.chain.from_iterable(map(self._plan, itertools.count()))
        for step, windows in itertools.islice(enumerate(plans), first_step, None):
            yield self._batch(windows, step, shard, shards)

    def dataset(self, first_step: int = 0, own: Sequence[int] = (0,), shards: int = 1) -> tf.data.Dataset:
        """An endless dataset for `model.fit`. For each step, it has the shares of the `own` replicas in turn."""

        def shares() -> Iterator[Batch]:
            streams = (self.stream(first_step, shard, shards) for shard in own)
            return itertools.chain.from_iterable(zip(*streams, strict=True))

        endless = tf.data.experimental.assert_cardinality(tf.data.INFINITE_CARDINALITY)
        return tf.data.Dataset.from_generator(shares, output_signature=self.spec).apply(endless).prefetch(2)

    @property
    def spec(self) -> Batch:
        rows = self._size if self._padded else None
        tokens, lengths = tf.TensorSpec([rows, self._width], tf.int32), tf.TensorSpec([rows], tf.int32)
        replies, total = Replies(tokens, lengths), tf.TensorSpec([], tf.float32)
        pool = Replies(tf.TensorSpec([POOL_SIZE, self._width], tf.int32), tf.TensorSpec([POOL_SIZE], tf.int32))
        keys, pairs = tf.TensorSpec([rows], tf.int64), tf.TensorSpec([rows, 2], tf.int32)
        history, details = History(tokens, lengths, lengths, pairs), Details(keys, tf.TensorSpec([rows, 2], tf.int64))
        return Batch(history, replies, replies, pool, keys, total, total, details, total)

    def _plan(self, epoch: int) -> Iterator[np.ndarray]:
        random = np.random.default_rng([self._seed, 0, epoch])
        order = random.permutation(len(self._counts))
        if not self._capacity:
            yield from _fill(order, (self._counts, self._size))
            return
        for part in np.array_split(order, -(-len(order) // _SORTED_AT_ONCE)):
            part = part[np.argsort(self._costs[part], kind="stable")]
            batches = list(_fill(part, (self._counts, self._size), (self._costs, self._capacity)))
            yield from (batches[i] for i in random.permutation(len(batches)))

    def _batch(self, windows: np.ndarray, step: int, shard: int, shards: int) -> Batch:
        random = np.random.default_rng([self._seed, 1, step])
        window, nth = _enumerate(self._counts[windows])
        turns = self._firsts[windows][window] + nth
        learned = self._corpus.learned[turns]
        replies = self._read(turns, learned)
        own = window % shards == shard
        rows = self._size if self._padded else max(1, own.sum())

        def share(column: np.ndarray) -> np.ndarray:
            return _pad(column[own], rows)

        sizes = self._counts[windows][shard::shards].astype(np.int32)
        queries, lengths = map(share, self._read(turns - 1, np.ones_like(learned), latest=True))
        both = turns[:, None] + [-1, 0]
        roles = share(self._roles[both].astype(np.int32))
        pool = np.random.default_rng([self._seed, 2, step]).choice(self._targets, POOL_SIZE)
        return Batch(
            History(queries, lengths, _pad(sizes, self._size if self._padded else max(1, len(sizes))), roles),
            Replies(*map(share, replies)),
            Replies(*map(share, self._read(self._elsewhere(turns, random), learned))),
            Replies(*self._read(pool, np.ones(POOL_SIZE, bool))),
            share(random.integers(2**62, size=len(turns))),
            np.float32(replies[1].sum()),
            np.float32(learned.sum()),
            Details(*map(share, self._details(both))),
            np.float32(np.minimum(self._corpus.turn_lengths[np.unique(both)], self._width).sum()),
        )

    def _details(self, both: np.ndarray) -> Details:
        return Details(
            self._corpus.ids[self._dialogue_ends.searchsorted(both[:, 1], "right")], self._corpus.speakers[both]
        )

    def _elsewhere(self, turns: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """For each turn, a reply drawn from all other dialogues (from its own, if there is no other)."""
        dialogue = self._dialogue_ends.searchsorted(turns, "right")
        ends = self._dialogue_ends[dialogue]
        first, last = self._targets.searchsorted([ends - self._corpus.dialogue_lengths[dialogue], ends])
        others = np.maximum(1, len(self._targets) - (last - first))
        return self._targets[(last + random.integers(others)) % len(self._targets)]

    def _read(self, turns: np.ndarray, wanted: np.ndarray, *, latest: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Tokens and lengths. A long reply keeps its start, and a long turn that is answered its `latest` tokens."""
        whole = self._corpus.turn_lengths[turns]
        lengths = np.minimum(whole, self._width) * wanted
        starts = self._turn_ends[turns] - (lengths if latest else whole)
        return self._cut(self._corpus.tokens, starts, lengths), lengths

    def _cut(self, tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """[...] -> [..., T], padded with 0."""
        steps, cut = np.arange(self._width), np.zeros((*starts.shape, self._width), np.int32)
        real = steps < lengths[..., None]
        cut[real] = tokens[(starts[..., None] + steps)[real]]
        return cut


def token_capacity(rows: int, max_tokens: int) -> int:
    """The most tokens in a streamed batch. Any one window fits."""
    return max(rows * _TOKENS_A_ROW, min(_WINDOW_TOKENS, (rows - 1) * (max_tokens + 3)) + 2 * (max_tokens + 3))


def _fill(order: np.ndarray, *limits: tuple[np.ndarray, int]) -> Iterator[np.ndarray]:
    """Cuts `order` into runs, in each of which every limit's amounts add up to no more than it allows."""
    filled, start = [(np.cumsum(np.append(0, amounts[order])), most) for amounts, most in limits], 0
    while start < len(order):
        end = min(int(total.searchsorted(total[start] + most, "right")) - 1 for total, most in filled)
        yield order[start:end]
        start = end


def _enumerate(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[2, 3] -> [0, 0, 1, 1, 1], [0, 1, 0, 1, 2]"""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]


def _pad(column: np.ndarray, rows: int) -> np.ndarray:
    return np.concatenate([column, np.zeros((rows - len(column), *column.shape[1:]), column.dtype)])
