"""What an objective is given for one step of training."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.loop import Request
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.generator import Cache, Generator, RollOut
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.softmax_samples import SoftmaxSamples
from tf_dialog.text.sequences import History


class TrainingStep(NamedTuple):
    """A batch, with what is random about one step on it."""

    batch: Batch
    noise: Noise
    samples: SoftmaxSamples | None  # None: the full softmax
    progress: tf.Tensor  # [] how much of the run is over, for losses with a schedule
    untaped: Callable[[], contextlib.AbstractContextManager] = contextlib.nullcontext  # for work with no gradient
    # Adds a tensor up over all replicas, with no gradient. What it is given must not depend on an earlier total.
    total: Callable[[tf.Tensor], tf.Tensor] = tf.stop_gradient

    def read(self, generator: Generator, history: History | None = None) -> Cache:
        """The generator's cache of the batch's contexts, or of another `history`."""
        return generator.vary(generator.prefill(history or self.batch.history, self.noise), self.noise)

    def teach(self, generator: Generator) -> tuple[Cache, list[Pass]]:
        """The generator's cache of the batch's contexts, and its runs over the true replies."""
        return generator.teach(self.batch.history, self.batch.replies, self.noise)

    def nll(self, passes: list[Pass]) -> tf.Tensor:
        """The passes' negative log-likelihood, per true token."""
        return sum(tf.reduce_sum(run.losses(self.samples)) for run in passes) / self.batch.total_tokens

    def mean(self, values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """The weighted mean over all replicas, with no gradient."""
        total = self.total(tf.stack([tf.reduce_sum(values * weights), tf.reduce_sum(weights)]))
        return tf.math.divide_no_nan(total[0], total[1])

    def roll_out(self, generator: Generator, cache: Cache, sampler: Sampler) -> tuple[RollOut, list[Pass]]:
        """A free-running reply for each row that has a true one, and the runs that drew it: they had no dropout."""
        true, static = self.batch.replies, generator.config.layout.static
        width, wanted = true.tokens.shape[1], tf.sign(true.lengths)
        request = Request(sampler, self.noise, width, tf.maximum(wanted * width, 1), static=static, remember=True)
        with self.untaped():
            drawn = generator.roll_out(cache, request)
        drawn = drawn._replace(replies=drawn.replies._replace(lengths=drawn.replies.lengths * wanted))
        return drawn, generator.retrace(cache, drawn, self.noise._replace(dropout=0.0))
