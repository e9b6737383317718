"""Saves after each validation, and when training stops."""

import dataclasses
from typing import Any

import keras

from tf_dialog.models.weights import named_variables
from tf_dialog.runs.checkpoints import Checkpoints
from tf_dialog.training.state import State


class Checkpointing(keras.callbacks.Callback):
    def __init__(self, state: State, checkpoints: Checkpoints) -> None:
        super().__init__()
        self._state, self._checkpoints, self._saved_step = state, checkpoints, state.step

    def on_test_end(self, logs: Any = None) -> None:
        self._save()

    def on_train_end(self, logs: Any = None) -> None:
        if self._saved_step != self._state.step:
            self._save()

    def _save(self) -> None:
        self._checkpoints.save(dataclasses.asdict(self._state), named_variables(self.model))
        self._saved_step = self._state.step
