"""How long and by what schedule a model trains."""

import dataclasses
import math

from tf_dialog.settings import Settings, setting

_DEFAULT_MINUTES = 30
_FEWEST_STEPS = 300  # However small the data, --max_epochs leaves this many.


@dataclasses.dataclass(frozen=True)
class TrainingSettings(Settings):
    """Training"""

    run_dir: str = setting("runs/default", "Holds all that the run makes. The same command again resumes it.")
    init_from: str = setting("", "Another run, whose tokenizer and best weights this one starts from.")
    seed: int = setting(
        0, "Decides the first weights, the order of the data and all sampling.", least=0, most=2**31 - 1
    )
    batch_size: int = setting(64, "Replies in a step, over all replicas.", least=1, most=65536)
    max_steps: int = setting(0, "Stop after this many steps. Schedules fit themselves to it if it is given.", least=0)
    max_minutes: float = setting(0.0, "Stop after this much training. 0: 30, unless --max_steps is given.", least=0)
    max_epochs: int = setting(10, "Without --max_steps, small data stops after this many passes.", least=1)
    likelihood_share: float = setting(
        0.9, "The part of an adversarial model's run that comes first and uses likelihood alone.", least=0, most=0.99
    )
    schedule: str = setting(
        "linear",
        "The learning rate. linear: a short rise, then down to 0. on_rise: times 0.99 when the loss rises twice.",
        choices=("linear", "on_rise", "constant"),
    )
    rise_steps: int = setting(50, "on_rise: how many steps each loss is averaged over.", least=1)
    checkpoint_steps: int = setting(
        0, "Validate and save this often. 0: every 500 steps, and after each tenth of the run.", least=0
    )
    validation_replies: int = setting(
        2000, "Replies that perplexity is measured on; an eighth are also answered.", least=1
    )
    select_by: str = setting("perplexity", "What makes a checkpoint the best.", choices=("perplexity", "bleu2"))
    patience: int = setting(0, "Stop after this many validations without a new best. 0: never.", least=0)
    profile: bool = setting(False, "Record steps 10 to 14 for TensorBoard's profiler.")

    def spent(self, step: int, seconds: float, replies: int) -> float:
        """The share of the steps or of the time, whichever is further on, for data of so many `replies`."""
        steps = self.max_steps or max(_FEWEST_STEPS, self.max_epochs * replies // self.batch_size)
        minutes = self.max_minutes or (math.inf if self.max_steps else _DEFAULT_MINUTES)
        return max(step / steps, seconds / 60 / minutes)

    def out_of_patience(self, stale: int) -> bool:
        return 0 < self.patience <= stale
