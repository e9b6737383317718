"""Which held-out dialogues are copies or near-copies of training dialogues."""

import itertools
from collections.abc import Iterable, Sequence

from tf_dialog.data.dialogue import Dialogue


def leaked(train: Iterable[Dialogue], held_out: Sequence[Dialogue]) -> list[bool]:
    """For each of `held_out`, whether it overlaps with `train`."""
    seen = {pair for dialogue in train for pair in itertools.pairwise(dialogue.turns)}
    return [sum(pair in seen for pair in itertools.pairwise(d.turns)) > (len(d.turns) - 1) / 5 for d in held_out]
