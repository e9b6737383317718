"""What a model asks of a way to train its generator."""

import abc

import keras
import tensorflow as tf

from tf_dialog.generators.generator import Generator
from tf_dialog.layers.base import BaseLayer
from tf_dialog.objectives.settings import ObjectiveSettings
from tf_dialog.objectives.step import TrainingStep
from tf_dialog.scorers.scorer import Scorer
from tf_dialog.text.tokenizer import Vocabulary

Logs = dict[str, tf.Tensor]  # Each figure is this replica's share: the replicas' figures add up.


class Objective(BaseLayer, abc.ABC):
    """It owns whatever training needs beside the generator, and sorts all weights into groups.

    Each group has its own optimizer, and is changed by the loss called `<group>_loss` alone.
    """

    adversarial = False  # whether a run should begin with `warm_up_losses`

    def __init__(self, generator: Generator, settings: ObjectiveSettings, vocabulary: Vocabulary) -> None:
        super().__init__("objective", generator.config)
        self.generator, self.settings = generator, settings

    @property
    def scorer(self) -> Scorer | None:
        """What it trains that can rank replies. An export holds this and the generator, and nothing else."""
        return None

    @property
    def groups(self) -> dict[str, list[keras.layers.Layer]]:
        """The layers of each group. A weight that several share belongs to the first."""
        return {"generator": [self.generator]}

    @abc.abstractmethod
    def losses(self, step: TrainingStep) -> Logs:
        """The groups' losses, and other figures worth watching. A group with no loss sits the step out."""

    def warm_up_losses(self, step: TrainingStep) -> Logs:
        """As `losses`, while the generator is too young to draw replies worth judging."""
        return self.losses(step)
