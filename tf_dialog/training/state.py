"""All that training remembers, besides the weights and the optimizers. The callbacks share it; checkpoints store it."""

import dataclasses

from tf_dialog.models.schedule import ScheduleState


@dataclasses.dataclass
class State(ScheduleState):
    validated_step: int = 0
    figures: dict[str, float] = dataclasses.field(default_factory=dict)  # of the latest validation
    best_step: int | None = None
    best_merit: float = 0.0
    skipped: int = 0  # steps that were not finite
    skipped_in_a_row: int = 0
    timed: dict[str, float] = dataclasses.field(default_factory=dict)  # seconds, tokens and sampled tokens
    reading: tuple[float, float] = (0.0, 0.0)  # all tokens read, and seconds, in timed steps before any adversarial one

    @property
    def tokens_per_s(self) -> float | None:
        return self.timed["tokens"] / self.timed["seconds"] if self.timed else None
