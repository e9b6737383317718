"""Moves weights, by name, between models and checkpoints."""

from collections.abc import Mapping
from typing import Any

import keras

from tf_dialog.models.model import DialogueModel


def named_weights(model: DialogueModel) -> dict[str, keras.Variable]:
    return {weight.path: weight for weight in model.trainable_weights}


def named_variables(model: DialogueModel) -> dict[str, keras.Variable]:
    """The weights, and the optimizers' state."""
    groups = model.optimizers.items()
    return named_weights(model) | {f"{group}_loss/{v.name}": v for group, own in groups for v in own.variables}


def fitting(variables: Mapping[str, keras.Variable], values: Mapping[str, Any]) -> dict[str, keras.Variable]:
    """The variables for which there is a value of the same name and shape."""
    return {name: x for name, x in variables.items() if name in values and values[name].shape == x.shape}


def assign(variables: Mapping[str, keras.Variable], values: Mapping[str, Any]) -> None:
    for name, variable in variables.items():
        variable.assign(values[name])
