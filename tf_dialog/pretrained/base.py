"""A pretrained model in a folder of a run. Nothing in it is pickled, and none of it is code."""

import dataclasses
import json
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16.
import numpy as np
import safetensors.numpy

CONFIG, TOKENIZER, SOURCE = "config.json", "tokenizer.json", "source.json"


@dataclasses.dataclass(frozen=True)
class Base:
    config: dict[str, Any]  # its config.json
    folder: Path | None = None  # None in a model that Keras has saved, which holds the weights itself

    @classmethod
    def open(cls, folder: Path) -> Base:
        return cls(json.loads((folder / CONFIG).read_bytes()), folder)

    @property
    def source(self) -> dict[str, str]:
        """The `name` that it was fetched by, and its `revision` on the hub."""
        return self._json(SOURCE)

    @property
    def tokenizer(self) -> dict[str, Any]:
        return self._json(TOKENIZER)

    def weights(self) -> dict[str, np.ndarray]:
        """By name, less the prefix that a task's head adds."""
        assert self.folder
        parts = map(safetensors.numpy.load_file, sorted(self.folder.glob("*.safetensors")))
        return {name.removeprefix("model.").removeprefix("bert."): x for part in parts for name, x in part.items()}

    def _json(self, name: str) -> dict[str, Any]:
        assert self.folder
        return json.loads((self.folder / name).read_bytes())


class Bases(NamedTuple):
    """Where a model's parts start. None is from scratch."""

    generator: Base | None = None
    encoder: Base | None = None


FROM_SCRATCH = Bases()
