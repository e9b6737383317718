"""Settings are frozen dataclasses that check themselves. Each field is also a flag of the same name."""

import dataclasses
import math
import os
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
            value = _with_home(getattr(self, field.name))
            object.__setattr__(self, field.name, value)
            choices, (least, most) = field.metadata["choices"], field.metadata["range"]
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


def _with_home(value: Any) -> Any:
    """Expands a leading `~`, which a shell leaves alone after `=` and in a flagfile. In a list, `~` alone is a word."""
    if isinstance(value, tuple):
        return tuple(_with_home(item) if "/" in str(item) else item for item in value)
    return os.path.expanduser(value) if isinstance(value, str) else value  # noqa: PTH111 (Path's raises for ~nobody)
