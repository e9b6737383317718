"""What to evaluate, on what, and how."""

import dataclasses

from tf_dialog.data.settings import ReadSettings
from tf_dialog.settings import Settings, setting

TRUTH = "true_replies"
BASELINES = (TRUTH, "retrieval", "repeat")  # The systems that join every comparison.


@dataclasses.dataclass(frozen=True)
class EvaluationSettings(Settings):
    """Evaluation"""

    run_dir: tuple[str, ...] = setting(
        (), "Run directories, separated by commas. The others are compared to the first."
    )
    split: str = setting("test", "The split of the first run, or of a --data folder.", choices=("test", "validation"))
    max_replies: int = setting(
        0,
        "The most replies to evaluate, from dialogues drawn at random. 0: all, or 200 if a run is pretrained.",
        least=0,
    )
    keep_leaks: bool = setting(False, "Keep the dialogues that overlap with a run's training data.")
    decoding: str = setting(
        "serving_default",
        "How replies are written: as deployed, or alike for every run.",
        choices=("serving_default", "greedy", "sample", "beam"),
    )
    top_k: int = setting(10, "How many of the likeliest tokens --decoding=sample draws from.", least=1, most=1e6)
    ranked_replies: int = setting(500, "How many true replies `score` has to pick out of ten.", least=0)
    seed: int = setting(0, "Seeds every random choice.", least=0)


@dataclasses.dataclass(frozen=True)
class HeldOutSettings(ReadSettings):
    """Other dialogues to evaluate on"""

    data: str = setting("", "A file, a folder or a glob in quotes, in place of the first run's own split.")


@dataclasses.dataclass(frozen=True)
class RatingSettings(Settings):
    """Blind ratings"""

    rating_dir: str = setting("", "The folder for the sheets and their key.")
    comparison: str = setting("", "To write sheets: the --output_dir of `evaluate`.")
    systems: tuple[str, ...] = setting(
        (), "Whose replies to rate; by default the runs and the true replies. The first is paired with each other one."
    )
    conversations: int = setting(100, "How many conversations to draw for each sheet.", least=1)
    seed: int = setting(0, "Seeds the draw and the shuffling.", least=0)
    filled: tuple[str, ...] = setting((), "To score: the raters' sheets, as CSV files or folders of them.")


@dataclasses.dataclass(frozen=True)
class PrintSettings(Settings):
    """Output"""

    json: bool = setting(False, "Print one JSON object in place of the tables.")


@dataclasses.dataclass(frozen=True)
class OutputSettings(PrintSettings):
    """Output"""

    output_dir: str = setting("", "A folder to write the replies, the plot and all the figures to.")
