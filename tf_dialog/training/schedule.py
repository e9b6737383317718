"""How far a run has come, and the learning rate there."""

import dataclasses

from tf_dialog.runs.settings import TrainingSettings

_CHECKPOINT_STEPS = 500
_VALIDATIONS, _FEWEST_STEPS_BETWEEN = 10, 20  # A small run overfits long before its 500th step.
_WARM_UP = 0.03
_DECAY = 0.99


@dataclasses.dataclass
class State:
    """All that the training loop remembers, besides the weights and the optimizers."""

    step: int = 0
    seconds: float = 0.0
    adversarial: bool = False  # whether the stretch of likelihood alone is over
    validated_step: int = 0
    figures: dict[str, float] = dataclasses.field(default_factory=dict)  # of the latest validation
    best_step: int | None = None
    best_merit: float = 0.0
    stale: int = 0  # validations since the best
    rises: int = 0  # how often `on_rise` has lowered the rate
    losses: list[float] = dataclasses.field(default_factory=lambda: [0.0])  # sums over the latest `rise_steps`
    skipped: int = 0  # steps that were not finite
    skipped_in_a_row: int = 0
    timed: dict[str, float] = dataclasses.field(default_factory=dict)  # seconds, tokens and sampled tokens


class Schedule:
    def __init__(self, settings: TrainingSettings, replies: int) -> None:
        self._settings, self._replies = settings, replies

    def spent(self, state: State) -> float:
        return self._settings.spent(state.step, state.seconds, self._replies)

    def progress(self, state: State) -> float:
        """What schedules follow. With `--max_steps` it ignores the clock, so that a run can be repeated exactly."""
        return state.step / self._settings.max_steps if self._settings.max_steps else min(self.spent(state), 1)

    def warmed_up(self, state: State) -> bool:
        """Whether the next step lies past the stretch of likelihood alone."""
        spent = self.spent(dataclasses.replace(state, step=state.step + 1))
        return spent > self._settings.likelihood_share or self.finished(state)

    def finished(self, state: State) -> bool:
        return self.spent(state) >= 1 or self._settings.out_of_patience(state.stale)

    def validation_due(self, state: State, progress_before: float) -> bool:
        """Whether to validate after the step that began at `progress_before`."""
        if state.step % (self._settings.checkpoint_steps or _CHECKPOINT_STEPS) == 0:
            return True
        crossed = int(_VALIDATIONS * self.progress(state)) > int(_VALIDATIONS * progress_before)
        rested = state.step - state.validated_step >= _FEWEST_STEPS_BETWEEN
        return crossed and rested and not self._settings.checkpoint_steps

    def rate(self, state: State) -> float:
        """The share of `--learning_rate` to use now."""
        if self._settings.schedule == "linear":
            progress = self.progress(state)
            return min(0.1 + progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP), 1)
        return _DECAY**state.rises

    def observe(self, state: State, loss: float) -> None:
        """aBoots' rule: decay whenever the generator's loss has risen over two iterations."""
        if self._settings.schedule == "on_rise":
            state.losses[-1] += loss
            if state.step % self._settings.rise_steps == 0:
                state.rises += len(state.losses) == 3 and state.losses[0] < state.losses[1] < state.losses[2]
                state.losses = [*state.losses[-2:], 0.0]
