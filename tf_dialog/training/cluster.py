"""One device, several GPUs, or several machines, behind one small interface."""

import os
from typing import Any

import tensorflow as tf

from tf_dialog.data.batches import Batcher
from tf_dialog.errors import UserError


class Cluster:
    """MultiWorkerMirroredStrategy if `TF_CONFIG` is set, MirroredStrategy on several GPUs, and else no strategy."""

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        self.strategy = strategy or _strategy()
        self.alone = self.strategy.num_replicas_in_sync == 1
        self.is_chief = self.alone or self.strategy.extended.should_checkpoint
        self._has_peers = isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy)
        self._gather = tf.function(lambda x: self.strategy.gather(self.strategy.run(tf.identity, (x[None],)), 0))

    def agree(self, *numbers: float) -> list[float]:
        """The chief's numbers. Every worker waits here for the others."""
        return self._gather(tf.constant(numbers, tf.float64)).numpy()[0].tolist() if self._has_peers else list(numbers)

    def dataset(self, batcher: Batcher, first_step: int) -> Any:
        """For `fit`. Each worker builds only its own replicas' shares of each step's batch."""
        if self.alone:
            return batcher.dataset(first_step)

        def shares(context: tf.distribute.InputContext) -> tf.data.Dataset:
            replicas, worker = context.num_replicas_in_sync, context.input_pipeline_id
            local = replicas // context.num_input_pipelines
            return batcher.dataset(first_step, range(worker * local, (worker + 1) * local), replicas)

        return self.strategy.distribute_datasets_from_function(shares)


def _strategy() -> tf.distribute.Strategy:
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"TF_CONFIG does not describe a cluster and this worker's task in it: {error}") from None
    several = len(tf.config.get_visible_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()
