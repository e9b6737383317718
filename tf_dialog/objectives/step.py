"""What an objective is given for one step of training."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.loop import Request
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.generators.generator import Cache, Generator
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.softmax_samples import SoftmaxSamples
from tf_dialog.text.sequences import History, Replies


class TrainingStep(NamedTuple):
    """A batch, with what is random about one step on it."""

    batch: Batch
    noise: Noise
    samples: SoftmaxSamples | None  # None: the full softmax
    progress: tf.Tensor  # [] how much of the run is over, for losses with a schedule
    untaped: Callable[[], contextlib.AbstractContextManager] = contextlib.nullcontext  # for work with no gradient

    def read(self, generator: Generator, history: History | None = None) -> Cache:
        """The generator's cache of the batch's contexts, or of another `history`."""
        return generator.vary(generator.prefill(history or self.batch.history, self.noise), self.noise)

    def nll(self, passes: list[Pass]) -> tf.Tensor:
        """The passes' negative log-likelihood, per true token."""
        return sum(tf.reduce_sum(run.losses(self.samples)) for run in passes) / self.batch.total_tokens

    def roll_out(self, generator: Generator, cache: Cache, sampler: Sampler) -> Replies:
        """A free-running reply for each row that has a true one."""
        true = self.batch.replies
        width, wanted = true.tokens.shape[1], tf.sign(true.lengths)
        limits = tf.maximum(wanted * width, 1)
        with self.untaped():
            drafts = generator.write(
                cache, Request(sampler, self.noise, width, limits, static=generator.config.layout.static)
            )
        return Replies(drafts.tokens, drafts.lengths * wanted)
