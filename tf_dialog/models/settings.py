"""What a model is, and how it learns."""

import dataclasses

from tf_dialog.objectives.settings import ObjectiveSettings
from tf_dialog.settings import Settings, setting

MODELS = ("aboots", "seq2bf", "aboots_bf", "hred", "vhred", "hredgan", "daim", "transformer", "seq2seq")
KEYWORD_MODELS = ("seq2bf", "aboots_bf")
DIALOGUE_MODELS = ("aboots", "aboots_bf", "hred", "vhred", "hredgan")  # They read turn by turn, and so can read facts.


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
    learning_rate: float = setting(0.006, "The highest learning rate.", least=0, most=100)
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
