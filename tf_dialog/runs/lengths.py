"""How many tokens of a turn a run reads and learns, unless it is told."""

import math

import numpy as np

from tf_dialog.data.corpus import Corpus

_FEWEST, _MOST, _STEP = 48, 256, 8


def fit_turn_tokens(corpus: Corpus) -> int:
    """Enough for 99% of the learned replies to be learned whole."""
    longest = np.percentile(corpus.turn_lengths[corpus.learned] - 1, 99, method="higher")  # less the end mark
    return min(max(_STEP * math.ceil(longest / _STEP), _FEWEST), _MOST)
