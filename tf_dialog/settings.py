"""Settings are frozen dataclasses that check themselves. Each field is also a flag of the same name."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

from tf_dialog.errors import UserError


def setting[T](
    default: T, help: str, *, choices: Sequence[str] = (), least: float = -math.inf, most: float = math.inf
) -> T:
    """Declares a field of type bool, int, float, str or tuple[str, ...] (a comma-separated flag)."""
    return dataclasses.field(default=default, metadata={"help": help, "choices": choices, "range": (least, most)})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of all settings. A subclass's first docstring line heads its part of `--help`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, choices, (least, most) = (
                getattr(self, field.name),
                field.metadata["choices"],
                field.metadata["range"],
            )
            if choices and value not in choices:
                raise UserError(f"--{field.name}={value}: choose from {', '.join(choices)}.")
            if isinstance(value, int | float) and not (least <= value <= most and abs(value) < 2**63):
                bounds = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"
                raise UserError(f"--{field.name}={value}: give a number {bounds}.")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Takes this class's fields from `values`, which may hold others too. Missing ones keep their defaults."""
        own = {field.name: values[field.name] for field in dataclasses.fields(cls) if field.name in values}
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in own.items()})
