"""Counts the steps that were not finite, and gives up on a run that takes no others."""

from typing import Any

import keras

from tf_dialog.errors import UserError
from tf_dialog.training.state import State

_MOST_SKIPPED_IN_A_ROW = 20


class DivergenceGuard(keras.callbacks.Callback):
    """Later callbacks get no figures for a step that the optimizers skipped."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        state, skipped = self._state, max(int(own.skipped.numpy()) for own in self.model.optimizers.values())
        state.skipped, state.skipped_in_a_row = skipped, state.skipped_in_a_row + 1 if skipped > state.skipped else 0
        if state.skipped_in_a_row >= _MOST_SKIPPED_IN_A_ROW:
            raise UserError(
                f"the last {state.skipped_in_a_row} steps were not finite, so training stopped at step {state.step}. "
                "Run it again with a lower --learning_rate or --clip_norm, or with --precision=float32."
            )
        if state.skipped_in_a_row:
            logs.clear()
