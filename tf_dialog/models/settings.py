"""What a model is, and how it learns."""

import dataclasses

from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.settings import Settings, setting

MODELS = ("aboots", "seq2bf", "aboots_bf", "hred", "vhred", "hredgan", "daim", "transformer", "seq2seq")
KEYWORD_MODELS = ("seq2bf", "aboots_bf")


@dataclasses.dataclass(frozen=True)
class ModelSettings(GeneratorSettings):
    """The model"""

    model: str = setting("aboots", "What to train.", choices=MODELS)
    softmax_samples: int = setting(1024, "Tokens that stand in for the vocabulary in a training step.", least=8)

    discrimination: str = setting("word", "aBoots: what the discriminator scores.", choices=("word", "utterance"))
    sampling: str = setting(
        "categorical", "aBoots: how replies are drawn in training.", choices=("categorical", "uniform", "gaussian")
    )
    discriminator_bootstrapping: bool = setting(True, "aBoots: also train the discriminator on drawn replies (eq. 5).")
    sampling_top_k: int = setting(10, "aBoots: how many tokens are drawn from in training.", least=1, most=256)
    alpha: float = setting(1.0, "aBoots: weight of drawn replies.", least=0, most=100)
    beta: float = setting(1.0, "aBoots: weight of true replies, and the discriminator's target.", least=0, most=1)
    tau: float = setting(1.0, "aBoots: temperature of drawn replies.", least=0.01, most=100)
    reward_baseline: bool = setting(True, "aBoots: reward drawn replies for beating the batch's mean Q, not for Q.")
    noise_level: str = setting("word", "hredGAN: how often noise is drawn.", choices=("word", "utterance"))
    matching: bool = setting(True, "aBoots: add a judge of relevance to the discriminator. The paper has none.")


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
