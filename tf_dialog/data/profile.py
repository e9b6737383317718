"""Figures about a stream of dialogues: counts, lengths, the commonest replies, and entropy by position."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.errors import UserError
from tf_dialog.text.spacing import CJK

_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+(?:'\w+)?")
_POSITIONS = 40
_REPLIES_KEPT = 500_000  # Past twice this many, the rarest are forgotten.


class Profile:
    def __init__(self, examples: int, plot: str = "") -> None:
        if plot and Path(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise UserError(f"--entropy_plot={plot}: give a name that ends in .png, .svg or .pdf.")
        self._wanted, self._plot = examples, plot
        self._examples: list[Dialogue] = []
        self._dialogue_turns: Counter[int] = Counter()
        self._turn_words: Counter[int] = Counter()
        self._replies: Counter[str] = Counter()
        self._reply_count = 0
        self._words_at: list[Counter[str]] = [Counter() for _ in range(_POSITIONS if plot else 0)]

    def add(self, dialogue: Dialogue) -> None:
        if len(self._examples) < self._wanted:
            self._examples.append(dialogue)
        self._dialogue_turns[len(dialogue.turns)] += 1
        for turn, learned in zip(dialogue.turns, dialogue.learned, strict=True):
            words = _WORD.findall(turn)
            self._turn_words[len(words)] += 1
            if learned:
                self._reply_count += 1
                self._replies[turn[:200]] += 1
                for counts, word in zip(self._words_at, words, strict=False):
                    counts[word.lower()] += 1
        if len(self._replies) > 2 * _REPLIES_KEPT:
            self._replies = Counter(dict(self._replies.most_common(_REPLIES_KEPT)))

    def summary(self) -> dict[str, Any]:
        return {
            "dialogues": self._dialogue_turns.total(),
            "turns": self._turn_words.total(),
            "replies": self._reply_count,
            "dialogue_turns": _spread(self._dialogue_turns),
            "turn_words": _spread(self._turn_words),
            "commonest_replies": dict(self._replies.most_common(5)),
            "examples": [{"turns": dialogue.turns, "learned": dialogue.learned} for dialogue in self._examples],
        } | ({"entropy": self.entropy()} if self._plot else {})

    def entropy(self) -> list[float]:
        """In bits, of the replies' first words, second words, and so on."""
        shares = (np.array(list(counts.values())) / counts.total() for counts in self._words_at if counts)
        return [round(float(p @ np.log2(1 / p)), 4) for p in shares]

    def plot_entropy(self) -> None:
        """Figure 1 of the adversarial bootstrapping paper."""
        from matplotlib.figure import Figure  # Slow to import.

        entropy, figure = self.entropy(), Figure(figsize=(6, 3.5), layout="constrained")
        axes = figure.add_subplot(xlabel="Position of the word in the reply", ylabel="Entropy (bits)")
        axes.plot(range(1, len(entropy) + 1), entropy, marker=".")
        axes.grid(alpha=0.3)
        figure.savefig(self._plot, dpi=150)


def _spread(counts: Counter[int]) -> dict[str, int]:
    values = list(counts)
    quantiles = np.quantile(values, [0.5, 0.95, 1], weights=list(counts.values()), method="inverted_cdf")
    return dict(zip(("median", "p95", "max"), map(int, quantiles), strict=True))
