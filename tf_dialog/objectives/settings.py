"""How a generator is trained."""

import dataclasses

from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.settings import setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class ObjectiveSettings(GeneratorSettings):
    """The objective"""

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
