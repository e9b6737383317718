"""How a run of an earlier format opens: as the stored settings of the model that it was trained as."""

from collections.abc import Mapping
from typing import Any

import numpy as np

FORMAT = 4
# The flags that each format added, with the values that runs before it were trained by.
_ADDED_BY_FORMAT: dict[int, dict[str, Any]] = {
    2: {"recall": 0, "matching": False, "weight_decay": 0.0},
    3: {
        "halves": "asynchronous",
        "score_halves": False,
        "embedding_scale": 1.0,
        "normalize_turns": False,
        "subtract_input": False,
    },
    4: {"pretrained": "none", "encoder": "none", "read_facts": False},
}


def migrate(flags: Mapping[str, Any], format: int) -> dict[str, Any]:
    """The flags that a run of this `format` stored, and those that it implied."""
    later = (added for number, added in _ADDED_BY_FORMAT.items() if number > format)
    return {name: value for added in later for name, value in added.items()} | dict(flags)


def migrate_arrays(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A checkpoint's arrays by today's names. In format 2, the matcher shared the discriminator's optimizer."""
    shared, own = "discriminator_loss/", "matcher_loss/"
    moments = {name for name in arrays if name.startswith(f"{shared}discriminator.matcher")}
    counters = ("iteration", "learning_rate", "skipped") if moments else ()
    renamed = {name.replace(shared, own) if name in moments else name: array for name, array in arrays.items()}
    return renamed | {own + name: arrays[shared + name] for name in counters}
