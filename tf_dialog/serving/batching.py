"""Splits a call of any size into calls that a batching server takes."""

from collections.abc import Callable

import numpy as np

from tf_dialog.exporting.defaults import MAX_ROWS

type Columns = dict[str, np.ndarray]


def run_in_batches(run: Callable[[Columns], Columns], inputs: Columns) -> Columns:
    """Rows never affect each other, so the outputs are those of one call."""
    starts = range(0, max(map(len, inputs.values())), MAX_ROWS)
    parts = [run({name: column[start : start + MAX_ROWS] for name, column in inputs.items()}) for start in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
