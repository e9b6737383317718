"""Records a few steps for TensorBoard's profiler."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

_FIRST, _LAST = 10, 14  # counted from 1, in this sitting


class Profiler(keras.callbacks.Callback):
    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory, self._recording = directory, False

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch + 1 == _FIRST:
            tf.profiler.experimental.start(str(self._directory))
            self._recording = True

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if batch + 1 == _LAST:
            self.on_train_end()

    def on_train_end(self, logs: Any = None) -> None:
        if self._recording:
            tf.profiler.experimental.stop()
            self._recording = False
