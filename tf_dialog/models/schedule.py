"""How far a run has come, and the learning rates there."""

import dataclasses
import math

from tf_dialog.settings import Settings, setting

_DEFAULT_MINUTES = 30
_FEWEST_STEPS = 300  # However small the data, --max_epochs leaves this many.
_WARM_UP, _DISCRIMINATOR_WARM_UP = 0.03, 0.1  # shares of the run, and of its adversarial stretch
_DECAY = 0.99


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScheduleSettings(Settings):
    """The schedule"""

    max_steps: int = setting(0, "Stop after this many steps. Schedules fit themselves to it if it is given.", least=0)
    max_minutes: float = setting(0.0, "Stop after this much training. 0: 30, unless --max_steps is given.", least=0)
    max_epochs: int = setting(10, "Without --max_steps, small data stops after this many passes.", least=1)
    batch_size: int = setting(64, "Replies in a step, over all replicas.", least=1, most=65536)
    likelihood_share: float = setting(
        0.9, "The part of an adversarial model's run that comes first and uses likelihood alone.", least=0, most=0.99
    )
    schedule: str = setting(
        "linear",
        "The learning rate. linear: a short rise, then down to 0. on_rise: times 0.99 when the loss rises twice.",
        choices=("linear", "on_rise", "constant"),
    )
    rise_steps: int = setting(50, "on_rise: how many steps each loss is averaged over.", least=1)
    patience: int = setting(0, "Stop after this many validations without a new best. 0: never.", least=0)


@dataclasses.dataclass
class ScheduleState:
    """Where a run is on its schedule."""

    step: int = 0
    seconds: float = 0.0
    stale: int = 0  # validations since the best
    rises: int = 0  # how often `on_rise` has lowered the rate
    losses: list[float] = dataclasses.field(default_factory=lambda: [0.0])  # sums over the latest `rise_steps`
    adversarial: bool = False  # whether the stretch of likelihood alone is over
    adversarial_from: dict = dataclasses.field(default_factory=dict)  # the step, seconds and rises at that point


class Schedule:
    def __init__(self, settings: ScheduleSettings, replies: int = 0) -> None:
        """`replies` is the number in the training data. It matters only without `max_steps`."""
        self._settings = settings
        self._steps = settings.max_steps or max(_FEWEST_STEPS, settings.max_epochs * replies // settings.batch_size)
        self._seconds = 60 * (settings.max_minutes or (math.inf if settings.max_steps else _DEFAULT_MINUTES))

    def spent(self, state: ScheduleState) -> float:
        """The share of the steps or of the time, whichever is further on."""
        return max(state.step / self._steps, state.seconds / self._seconds)

    def progress(self, state: ScheduleState) -> float:
        """What schedules follow. With `--max_steps` it ignores the clock, so that a run can be repeated exactly."""
        return state.step / self._steps if self._settings.max_steps else min(self.spent(state), 1)

    def warmed_up(self, state: ScheduleState) -> bool:
        """Whether the next step lies past the stretch of likelihood alone."""
        spent = self.spent(ScheduleState(state.step + 1, state.seconds))
        return spent > self._settings.likelihood_share or self.finished(state)

    def finished(self, state: ScheduleState) -> bool:
        return self.spent(state) >= 1 or 0 < self._settings.patience <= state.stale

    def rate(self, state: ScheduleState) -> float:
        """The share of `--learning_rate` for the weights that learn from the first step."""
        return self._rate(self.progress(state), state.rises, _WARM_UP)

    def discriminator_rate(self, state: ScheduleState) -> float:
        """The discriminator joins late, and goes through a whole schedule of its own in what is left."""
        start = ScheduleState(**state.adversarial_from)
        done, left = self.progress(state) - self.progress(start), 1 - self.progress(start)
        return self._rate(done / left if left > 0 else 0, state.rises - start.rises, _DISCRIMINATOR_WARM_UP)

    def observe(self, state: ScheduleState, loss: float) -> None:
        """aBoots' rule: decay whenever the generator's loss has risen over two iterations."""
        if self._settings.schedule == "on_rise" and math.isfinite(loss):
            state.losses[-1] += loss
            if state.step % self._settings.rise_steps == 0:
                state.rises += len(state.losses) == 3 and state.losses[0] < state.losses[1] < state.losses[2]
                state.losses = [*state.losses[-2:], 0.0]

    def _rate(self, progress: float, rises: int, warm_up: float) -> float:
        if self._settings.schedule == "linear":
            return max(0, min(0.1 + progress / warm_up, (1 - progress) / (1 - warm_up), 1))
        return _DECAY**rises
