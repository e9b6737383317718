"""How a batch of sequences lies in one flat `[N, ...]` tensor, step after step. Models know only `Layout`."""

import abc
import warnings

import tensorflow as tf

# The gradient of a gather from activations is meant to become dense.
warnings.filterwarnings("ignore", "Converting sparse IndexedSlices")


class Layout(abc.ABC):
    """R sequences of at most T steps in N slots. An empty sequence still has a slot, of weight 0."""

    static: bool  # whether every shape is known when tracing, as XLA needs

    def __init__(self, lengths: tf.Tensor, width: int) -> None:
        self.lengths = lengths  # [R]
        self.count = tf.size(lengths)  # R
        self.order, live = self._arrange(width)  # [R] the sequences as each step holds them; [T, R] which it holds
        self.width = tf.shape(live)[0]  # T
        self.sizes = tf.reduce_sum(tf.cast(live, tf.int32), 1)  # [T] slots of each step
        self.starts = tf.cumsum(self.sizes, exclusive=True)  # [T]
        self.steps, ranks = self._slots(live)  # [N] each slot's position in its sequence
        self.rows = tf.gather(self.order, ranks)  # [N] each slot's sequence
        self.ranks = tf.math.invert_permutation(self.order)  # [R]
        self._slot_lengths = tf.gather(lengths, self.rows)
        self.weights = tf.cast(self.steps < self._slot_lengths, tf.float32)  # [N] 1 for a real token

    @abc.abstractmethod
    def _arrange(self, width: int) -> tuple[tf.Tensor, tf.Tensor]: ...

    @abc.abstractmethod
    def _slots(self, live: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]: ...

    def pack(self, padded: tf.Tensor) -> tf.Tensor:
        """[R, T, ...] -> [N, ...]"""
        return tf.gather_nd(padded, tf.stack([self.rows, self.steps], 1))

    def at(self, flat: tf.Tensor, rows: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
        """What `flat [N, ...]` holds at these steps of these sequences."""
        return tf.gather(flat, tf.gather(self.starts, steps) + tf.gather(self.ranks, rows))

    def unpack(self, flat: tf.Tensor) -> tf.Tensor:
        """[N, ...] -> [R, T, ...]. Past its end, a sequence repeats its last value."""
        steps = tf.minimum(tf.range(self.width), self._last_steps[:, None])
        return tf.gather(flat, tf.gather(self.starts, steps) + self.ranks[:, None])

    def reverse(self, flat: tf.Tensor) -> tf.Tensor:
        """Turns each sequence round."""
        return self.at(flat, self.rows, tf.maximum(self._slot_lengths - 1 - self.steps, 0))

    def last(self, flat: tf.Tensor) -> tf.Tensor:
        """[N, ...] -> [R, ...]"""
        return tf.gather(flat, tf.gather(self.starts, self._last_steps) + self.ranks)

    def spread(self, per_row: tf.Tensor) -> tf.Tensor:
        """[R, ...] -> [N, ...]"""
        return tf.gather(per_row, self.rows)

    def sum(self, flat: tf.Tensor) -> tf.Tensor:
        """[N, ...] -> [R, ...], over real tokens."""
        return tf.math.unsorted_segment_sum(flat, tf.where(self.weights > 0, self.rows, -1), self.count)

    def mean(self, flat: tf.Tensor) -> tf.Tensor:
        lengths = tf.cast(tf.maximum(self.lengths, 1), tf.float32)
        return self.sum(flat) / (lengths if flat.shape.rank == 1 else lengths[:, None])

    @property
    def _last_steps(self) -> tf.Tensor:
        return tf.maximum(self.lengths - 1, 0)


class Packed(Layout):
    """For CPUs. Longest sequence first, so that a step holds only those still running: no work goes to padding."""

    static = False

    def _arrange(self, width: int) -> tuple[tf.Tensor, tf.Tensor]:
        lengths, order = tf.math.top_k(tf.maximum(self.lengths, 1), self.count)
        return order, tf.range(tf.reduce_max(lengths))[:, None] < lengths

    def _slots(self, live: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tuple(tf.unstack(tf.cast(tf.where(live), tf.int32), axis=1))


class Padded(Layout):
    """For GPUs. Every step holds every sequence, so shapes are fixed."""

    static = True

    def _arrange(self, width: int) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.range(self.count), tf.ones([width, self.count], tf.bool)

    def _slots(self, live: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        slots = tf.range(tf.size(live))
        return slots // self.count, slots % self.count
