"""The replies that every system is asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_dialog.data.dialogue import Dialogue

_MOST_TURNS = 64  # An export reads fewer; this keeps memory linear in a long dialogue's length.


class Example(NamedTuple):
    context: list[str]  # oldest turn first
    reply: str
    dialogue: int  # Replies from one dialogue are not independent.


def choose_examples(dialogues: Sequence[Dialogue], most: int = 0, seed: int = 0) -> list[Example]:
    """Every learned reply, in order; or the `most` replies of dialogues drawn at random."""
    examples = [
        Example(turns[max(0, i - _MOST_TURNS) : i], turns[i], number)
        for number, (turns, learned, *_) in enumerate(dialogues)
        for i in range(1, len(turns))
        if learned[i]
    ]
    lots = np.random.default_rng(seed).permutation(len(dialogues))[[example.dialogue for example in examples]]
    return [examples[i] for i in np.sort(np.argsort(lots, kind="stable")[: most or None])]
