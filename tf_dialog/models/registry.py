"""Builds a model by name. Importing this also lets `keras.saving.load_model` open a saved one."""

from tf_dialog.models.model import DialogueModel
from tf_dialog.models.settings import DeviceSettings, ModelSettings
from tf_dialog.pretrained.base import FROM_SCRATCH, Bases
from tf_dialog.text.tokenizer import Vocabulary


def build_model(
    settings: ModelSettings, vocabulary: Vocabulary, device: DeviceSettings | None = None, bases: Bases = FROM_SCRATCH
) -> DialogueModel:
    """For training on the hardware at hand."""
    return DialogueModel(settings, vocabulary, device or DeviceSettings(), bases)


def build_served_model(settings: ModelSettings, vocabulary: Vocabulary, bases: Bases = FROM_SCRATCH) -> DialogueModel:
    """The same model as any server runs it well. It waits for trained weights."""
    return DialogueModel(settings, vocabulary, None, bases)
