"""Ends `fit` when the schedule does, or after Ctrl-C or SIGTERM, on every worker at the same step."""

import signal
from typing import Any, Self

import keras

from tf_dialog.models.schedule import Schedule
from tf_dialog.training.cluster import Cluster
from tf_dialog.training.state import State


class Stopping(keras.callbacks.Callback):
    """Inside its `with` block the signals are only noted, so that the step can end and be saved."""

    def __init__(self, schedule: Schedule, state: State, cluster: Cluster) -> None:
        super().__init__()
        self._schedule, self._state, self._cluster = schedule, state, cluster
        self.signal = 0  # the number of the one that came, if any

    def __enter__(self) -> Self:
        self._handlers = {kind: signal.signal(kind, self._note) for kind in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for kind, handler in self._handlers.items():
            signal.signal(kind, handler)

    def finished(self, model: Any) -> bool:
        """However short its run, an adversarial model takes one step of that stretch."""
        return self._schedule.finished(self._state) and self._state.adversarial == model.objective.adversarial

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        state = self._state
        state.seconds, stale, stop = self._cluster.agree(state.seconds, state.stale, self.signal)
        state.stale = int(stale)
        if stop:
            self.signal = int(stop)
        if stop or self.finished(self.model):
            self.model.stop_training = True

    def _note(self, number: int, _: object) -> None:
        self.signal = number
