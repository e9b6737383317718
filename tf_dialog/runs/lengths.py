"""How many tokens of a turn a run reads and learns, unless it is told."""

import math

import numpy as np

from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import FACT

_FEWEST, _MOST, _STEP = 48, 256, 8


def fit_turn_tokens(corpus: Corpus) -> int:
    """Enough for 99% of the learned replies, and of any facts among the turns, to be whole."""
    kinds = (corpus.turn_lengths[own] for own in (corpus.learned, corpus.roles == ord(FACT)) if own.any())
    longest = max(np.percentile(lengths - 1, 99, method="higher") for lengths in kinds)  # less the end mark
    return min(max(_STEP * math.ceil(longest / _STEP), _FEWEST), _MOST)
