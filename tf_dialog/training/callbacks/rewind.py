"""Starts the adversarial stretch from the best weights."""

from typing import Any

import keras

from tf_dialog.models.weights import assign, named_weights
from tf_dialog.runs.checkpoints import Checkpoints
from tf_dialog.training.state import State


class RewindToBest(keras.callbacks.Callback):
    """The best checkpoint must have a trained discriminator, so earlier ones are then out of the running."""

    def __init__(self, state: State, checkpoints: Checkpoints) -> None:
        super().__init__()
        self._state, self._checkpoints, self._adversarial = state, checkpoints, state.adversarial

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        state = self._state
        if state.adversarial and not self._adversarial:
            if state.stale:  # The generator has begun to overfit.
                assign(named_weights(self.model), self._checkpoints.best().arrays)
            self._adversarial, state.best_step, state.stale = True, None, 0
