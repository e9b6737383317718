"""One device, several GPUs, or several machines, behind one small interface."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch, Batcher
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

    def batches(self, batcher: Batcher, first_step: int) -> Iterator[Any]:
        """Each step's batch. Each replica builds only its own share of it."""
        if self.alone:
            return batcher.stream(first_step)
        streams = self.strategy.experimental_distribute_values_from_function(
            lambda context: np.int32(context.replica_id_in_sync_group)
        )
        shards = [int(shard) for shard in self.strategy.experimental_local_results(streams)]
        return zip(
            *(batcher.stream(first_step, shard, self.strategy.num_replicas_in_sync) for shard in shards), strict=True
        )

    def compile(self, step: Callable[[Batch], dict], spec: Batch, *, xla: bool) -> Callable[[Any], dict]:
        """`step` on every replica. It is traced once."""
        if self.alone:
            return tf.function(step, input_signature=[spec], jit_compile=xla, autograph=False)
        local = len(self.strategy.extended.worker_devices)

        def on_replicas(shares: tuple[Batch, ...]) -> dict:
            batch = self.strategy.experimental_distribute_values_from_function(
                lambda context: shares[context.replica_id_in_sync_group % local]
            )
            return {
                name: self.strategy.reduce("mean", x, None) for name, x in self.strategy.run(step, (batch,)).items()
            }

        return tf.function(on_replicas, input_signature=[(spec,) * local], autograph=False)


def _strategy() -> tf.distribute.Strategy:
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"TF_CONFIG does not describe a cluster and this worker's task in it: {error}") from None
    several = len(tf.config.get_visible_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()
