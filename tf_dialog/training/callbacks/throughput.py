"""Measures tokens a second."""

import time
from typing import Any

import keras

from tf_dialog.training.state import State

_UNTIMED_STEPS = 3  # The first calls of a step function trace it and warm its kernels.


class Throughput(keras.callbacks.Callback):
    """Adds up the steps of the run's latest stretch, input included."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._adversarial, self._calls = state, state.adversarial, 0

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._adversarial != self._state.adversarial:
            self._adversarial, self._calls, self._state.timed = self._state.adversarial, 0, {}
        self._started = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._calls += 1
        if logs and self._calls > _UNTIMED_STEPS:
            tokens, seconds = logs["tokens"], time.perf_counter() - self._started
            measured = {
                "seconds": seconds,
                "tokens": tokens,
                "sampled": tokens * logs.get("sample_length_ratio", 0),
            }
            self._state.timed = {name: self._state.timed.get(name, 0) + value for name, value in measured.items()}
            if not self._adversarial:
                self._state.reading = self._state.reading[0] + logs["read_tokens"], self._state.reading[1] + seconds
            logs["tokens_per_s"] = tokens / seconds
