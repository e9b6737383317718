"""Every figure of one system, for all the examples and for resampled ones."""

from collections.abc import Sequence

import numpy as np

from tf_dialog.evaluation.answers import Answers
from tf_dialog.evaluation.background import Background
from tf_dialog.evaluation.examples import Example
from tf_dialog.text.metrics import NgramCounts, words

_DRAWS, _DRAWS_AT_ONCE = 1000, 100
_FEWEST_DIALOGUES = 10


class Figures:
    """`values` by name, and in `errors` how each moves in the bootstrap's draws.

    This is the half-sample bootstrap, over dialogues. Drawing with replacement would repeat replies, and so
    spoil the figures that count distinct ones. Systems with the same `seed` get the same draws: they are paired.
    """

    def __init__(self, examples: Sequence[Example], answers: Answers, background: Background, seed: int) -> None:
        self._tally = NgramCounts(answers.replies, [e.reply for e in examples], [e.context[-1] for e in examples])
        self._means = {name: np.array(rows, float) for name, rows in _means(examples, answers, background).items()}
        whole = self._of(np.ones((1, len(examples)), np.float32))
        self.values = {name: float(value[0]) for name, value in whole.items() if not np.isnan(value[0])}
        self.errors: dict[str, np.ndarray] = {}
        dialogues, owner = np.unique([example.dialogue for example in examples], return_inverse=True)
        if len(dialogues) >= _FEWEST_DIALOGUES:
            random = np.random.default_rng(seed)
            half = np.tile(np.arange(len(dialogues), dtype=np.float32) % 2, (_DRAWS_AT_ONCE, 1))
            parts = [self._of(random.permuted(half, axis=1)[:, owner]) for _ in range(_DRAWS // _DRAWS_AT_ONCE)]
            draws = {name: np.concatenate([part[name] for part in parts]) for name in self.values}
            self.errors = {name: drawn - np.nanmean(drawn) for name, drawn in draws.items()}

    @property
    def intervals(self) -> dict[str, list[float]]:
        return {name: interval(value, self.errors[name]) for name, value in self.values.items() if name in self.errors}

    def _of(self, subsets: np.ndarray) -> dict[str, np.ndarray]:
        figures = self._tally.figures(subsets)
        for name, rows in self._means.items():
            total, count = (subsets @ rows).T
            figures[name] = total / np.where(count > 0, count, np.nan)
        if "perplexity" in figures:
            figures["perplexity"] = np.exp(figures["perplexity"].clip(max=100))
        return figures


def interval(value: float, errors: np.ndarray) -> list[float]:
    """The 95% interval."""
    return (value + np.nanpercentile(errors, [2.5, 97.5])).tolist()


def _means(examples: Sequence[Example], answers: Answers, background: Background) -> dict[str, list[tuple[float, int]]]:
    """The figures that are a total over a count, with each example's part of both."""
    replies = list(map(words, answers.replies))
    means = {"entropy": [(background.bits(reply), len(reply)) for reply in replies]}
    if any(answers.keywords):
        keyword = means["keyword_entropy"] = [(background.bits(k), len(k)) for k in map(words, answers.keywords)]
        means["other_entropy"] = [(a - b, m - n) for (a, m), (b, n) in zip(means["entropy"], keyword, strict=True)]
    if answers.log_probs:
        means["perplexity"] = [(-p, len(words(e.reply)) + 1) for p, e in zip(answers.log_probs, examples, strict=True)]
    for judge, credits in answers.picks.items():
        means[f"pick_by_{judge}"] = [(credit or 0, credit is not None) for credit in credits]
    return means
