"""Validates the model as it would be served, and notes the best step."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import keras

from tf_dialog.exporting.inference import InferenceModel
from tf_dialog.models.schedule import Schedule
from tf_dialog.models.weights import named_weights
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import Run
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.training.state import State

_USUAL_STEPS = 500
_VALIDATIONS, _FEWEST_STEPS_BETWEEN = 10, 20  # A small run overfits long before its 500th step.


class Validation(keras.callbacks.Callback):
    """Each of the `listeners` then gets `on_test_end`, with the figures and some `conversations`."""

    def __init__(
        self, run: Run, schedule: Schedule, state: State, listeners: Sequence[keras.callbacks.Callback]
    ) -> None:
        super().__init__()
        self._run, self._schedule, self._state, self._listeners = run, schedule, state, listeners
        self._settings, self._progress = run.settings(TrainingSettings), schedule.progress(state)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        before, self._progress = self._progress, self._schedule.progress(self._state)
        if is_due(self._state, self._settings.checkpoint_steps, before, self._progress):
            self._validate()

    def on_train_end(self, logs: Any = None) -> None:
        if self._schedule.finished(self._state) and self._state.validated_step != self._state.step:
            self._validate()

    @functools.cached_property
    def _served(self) -> InferenceModel:
        return InferenceModel(self._run, DecodingSettings.from_dict(self._run.decoding_flags()))

    def _validate(self) -> None:
        state, settings = self._state, self._settings
        self._served.load({name: weight.value for name, weight in named_weights(self.model).items()})
        state.figures, conversations = self._served.validate(settings.validation_replies)
        merit = state.figures["bleu2"] if settings.select_by == "bleu2" else -math.log(state.figures["perplexity"])
        state.validated_step, state.stale = state.step, state.stale + 1
        if state.best_step is None or merit > state.best_merit:
            state.best_step, state.best_merit, state.stale = state.step, merit, 0
        for listener in self._listeners:
            listener.on_test_end({**state.figures, "conversations": conversations})


def is_due(state: State, checkpoint_steps: int, before: float, after: float) -> bool:
    """Whether to validate after a step that took the run's progress from `before` to `after`."""
    if checkpoint_steps:
        return state.step % checkpoint_steps == 0
    crossed = int(_VALIDATIONS * after) > int(_VALIDATIONS * before)
    return state.step % _USUAL_STEPS == 0 or (crossed and state.step - state.validated_step >= _FEWEST_STEPS_BETWEEN)
