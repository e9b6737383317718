"""How far a run has come, and the learning rate there."""

import dataclasses
import math

from tf_dialog.runs.settings import TrainingSettings

_DEFAULT_MINUTES = 30
_FEWEST_STEPS = 300  # However small the data, --max_epochs leaves this many.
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
        self._settings = settings
        self._steps = settings.max_steps or max(_FEWEST_STEPS, settings.max_epochs * replies // settings.batch_size)
        self._seconds = 60 * (settings.max_minutes or (math.inf if settings.max_steps else _DEFAULT_MINUTES))

    def spent(self, state: State) -> float:
        """The share of the steps or of the time, whichever is further on."""
        return max(state.step / self._steps, state.seconds / self._seconds)

    def progress(self, state: State) -> float:
        """What schedules follow. With `--max_steps` it ignores the clock, so that a run can be repeated exactly."""
        return state.step / self._steps if self._settings.max_steps else min(self.spent(state), 1)

    def warmed_up(self, state: State) -> bool:
        """Whether the next step lies past the stretch of likelihood alone."""
        spent = self.spent(dataclasses.replace(state, step=state.step + 1))
        return spent > self._settings.likelihood_share or self.finished(state)

    def finished(self, state: State) -> bool:
        return self.spent(state) >= 1 or 0 < self._settings.patience <= state.stale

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
