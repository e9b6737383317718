"""The replies that every system is asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_dialog.data.dialogue import MOST_TURNS, Context, Dialogue


class Example(NamedTuple):
    context: list[str]  # oldest turn first
    reply: str
    dialogue: int  # Replies from one dialogue are not independent.
    messages: Context = Context("", "")  # the context with its roles and facts


def choose_examples(dialogues: Sequence[Dialogue], most: int = 0, seed: int = 0) -> list[Example]:
    """Every learned reply, in order; or the `most` replies of dialogues drawn at random."""
    examples = [
        Example(d.turns[max(0, i - MOST_TURNS) : i], d.turns[i], number, d.context(i))
        for number, d in enumerate(dialogues)
        for i in range(1, len(d.turns))
        if d.learned[i]
    ]
    lots = np.random.default_rng(seed).permutation(len(dialogues))[[example.dialogue for example in examples]]
    return [examples[i] for i in np.sort(np.argsort(lots, kind="stable")[: most or None])]
