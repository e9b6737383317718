"""Where a run is kept, and how it is watched."""

import dataclasses

from tf_dialog.models.schedule import ScheduleSettings
from tf_dialog.settings import setting


@dataclasses.dataclass(frozen=True)
class TrainingSettings(ScheduleSettings):
    """Training"""

    run_dir: str = setting("runs/default", "Holds all that the run makes. The same command again resumes it.")
    init_from: str = setting("", "Another run, whose tokenizer and best weights this one starts from.")
    update: str = setting("", "New conversations for a finished run. It publishes a version if that is better.")
    exclude: str = setting(
        "", "A file of conversation ids or speaker names to leave out. A run that has them is trained again without."
    )
    seed: int = setting(
        0, "Decides the first weights, the order of the data and all sampling.", least=0, most=2**31 - 1
    )
    checkpoint_steps: int = setting(
        0, "Validate and save this often. 0: every 500 steps, and after each tenth of the run.", least=0
    )
    validation_replies: int = setting(
        2000, "Replies that perplexity is measured on; an eighth are also answered.", least=1
    )
    select_by: str = setting("perplexity", "What makes a checkpoint the best.", choices=("perplexity", "bleu2"))
    profile: bool = setting(False, "Record steps 10 to 14 for TensorBoard's profiler.")
