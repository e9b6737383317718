"""What a model is, and how it learns."""

import dataclasses

from tf_dialog.objectives.settings import ObjectiveSettings
from tf_dialog.settings import Settings, setting

# Each model, with its highest learning rate unless another is given. `benchmarks/learning_rates.py` compares rates.
LEARNING_RATES = {
    "aboots": 0.006,
    "seq2bf": 0.006,
    "aboots_bf": 0.006,
    "hred": 0.006,
    "vhred": 0.006,
    "hredgan": 0.006,
    "daim": 0.006,
    "transformer": 0.0015,
    "seq2seq": 0.006,
}
MODELS = tuple(LEARNING_RATES)
KEYWORD_MODELS = ("seq2bf", "aboots_bf")


@dataclasses.dataclass(frozen=True)
class ModelSettings(ObjectiveSettings):
    """The model"""

    model: str = setting("aboots", "What to train.", choices=MODELS)


@dataclasses.dataclass(frozen=True)
class OptimizerSettings(Settings):
    """The optimizer"""

    optimizer: str = setting(
        "adam", "With rmsprop, embeddings use SGD, as in seq2BF.", choices=("adam", "sgd", "rmsprop")
    )
    learning_rate: float = setting(
        0.006, "The highest learning rate. If not given, the model's own.", least=0, most=100
    )
    clip_norm: float = setting(5.0, "Gradients are scaled down to this global norm.", least=1e-6)
    weight_decay: float = setting(0.06, "Adam shrinks matrices by this times the learning rate.", least=0, most=10)


@dataclasses.dataclass(frozen=True)
class DeviceSettings(Settings):
    """How it is computed (these can change when a run resumes)"""

    layout: str = setting(
        "auto", "auto: padded and compiled on a GPU, else packed.", choices=("auto", "packed", "padded")
    )
    precision: str = setting(
        "auto", "Of matrix products. auto: bfloat16 where the hardware has it.", choices=("auto", "float32", "bfloat16")
    )
