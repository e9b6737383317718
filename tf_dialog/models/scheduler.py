"""The Keras callback that takes a model through its schedule."""

import time
from typing import Any

import keras

from tf_dialog.models.schedule import Schedule, ScheduleState


class Scheduler(keras.callbacks.Callback):
    """Counts steps and seconds. Before each step it sets the stretch, the progress and each group's learning rate."""

    def __init__(self, schedule: Schedule, learning_rate: float, state: ScheduleState | None = None) -> None:
        """`learning_rate` is the highest. A run that resumes gives its `state`."""
        super().__init__()
        self._schedule, self._learning_rate, self._state = schedule, learning_rate, state or ScheduleState()

    def on_train_begin(self, logs: Any = None) -> None:
        self._started = time.monotonic() - self._state.seconds

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        model, schedule, state = self.model, self._schedule, self._state
        if model.objective.adversarial and not state.adversarial and schedule.warmed_up(state):
            state.adversarial = True
            state.adversarial_from = {"step": state.step, "seconds": state.seconds, "rises": state.rises}
        model.warming_up = model.objective.adversarial and not state.adversarial
        model.progress.assign(schedule.progress(state))
        self._rates = {"learning_rate": self._learning_rate * schedule.rate(state)}
        if state.adversarial:
            self._rates["discriminator_learning_rate"] = self._learning_rate * schedule.discriminator_rate(state)
        for group, optimizer in model.optimizers.items():
            optimizer.learning_rate.assign(self._rates.get(f"{group}_learning_rate", self._rates["learning_rate"]))

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._state.step += 1
        self._state.seconds = time.monotonic() - self._started
        self._schedule.observe(self._state, logs["generator_loss"])
        logs |= self._rates

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs |= self._rates
