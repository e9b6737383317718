"""What the papers claim, and what this project adds, as differences that the results can bear out or not."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.field import CORPORA, PUBLISHED, SEEDS, VARIANTS, Entry
from tf_dialog.evaluation.figures import Figures, interval


class Claim(NamedTuple):
    """That `figure` is higher for the `better` entries than for the `worse` ones, on average."""

    text: str
    figure: str
    better: Sequence[Entry]
    worse: Sequence[Entry]

    def difference(self, figures: Mapping[Entry, Figures]) -> tuple[float, list[float]]:
        """With its paired 95% interval."""

        def gap(of: str) -> np.ndarray:
            better, worse = ([getattr(figures[e], of)[self.figure] for e in side] for side in (self.better, self.worse))
            return np.mean(better, 0) - np.mean(worse, 0)

        return float(gap("values")), interval(float(gap("values")), gap("errors"))


def verdict(intervals: Sequence[Sequence[float]]) -> str:
    """From the interval under each decoding."""
    signs = {int(low > 0) - int(high < 0) for low, high in intervals}
    if signs >= {1, -1}:
        return "Depends on the decoding"
    plain = {1: "Held", 0: "No clear difference", -1: "Reversed"}[sum(signs)]
    return plain if len(signs) == 1 else f"{plain} under one decoding"


def _both(text: str, better: Sequence[Entry], worse: Sequence[Entry]) -> list[Claim]:
    qualities = {"bleu2": "more relevant", "dist2": "more diverse"}
    return [Claim(text.format(quality), figure, better, worse) for figure, quality in qualities.items()]


def _each_corpus(text: str, better: str, worse: str) -> list[Claim]:
    claims = []
    for corpus in CORPORA:
        seeds = SEEDS if corpus == CORPORA[0] else SEEDS[:1]
        sides = ([Entry(corpus, system, seed) for seed in seeds] for system in (better, worse))
        claims += _both(f"{text} on `{corpus}`", *sides)
    return claims


def _these(*systems: str) -> list[Entry]:
    return [Entry(CORPORA[0], system) for system in systems]


def _variants(*parts: str) -> list[Entry]:
    return _these(*(name for name in VARIANTS if set(parts) & set(name.split("_"))))


_BOOTSTRAPPED = [entry for entry in _these(*VARIANTS) if entry not in _variants("g")]
OF_THE_PAPERS = [
    *_each_corpus("aBoots is {} than HRED", PUBLISHED, "hred"),
    *(
        claim
        for rival in ("vhred", "hredgan_w", "daim", "transformer")
        for claim in _both(f"aBoots is {{}} than `{rival}`", _these(PUBLISHED), _these(rival))
    ),
    *_both("Word-level discrimination is {} than utterance-level", _variants("w"), _variants("u")),
    *_both("Top-k sampling is {} than Gaussian noise", _variants("cat", "uni"), _variants("gau")),
    Claim("Categorical sampling is more relevant than uniform", "bleu2", _variants("cat"), _variants("uni")),
    Claim("Uniform sampling is more diverse than categorical", "dist2", _variants("uni"), _variants("cat")),
    *_both("Bootstrapping the discriminator too is {}", _BOOTSTRAPPED, _variants("g")),
    Claim("seq2BF has more entropy than seq2seq", "entropy", _these("seq2bf"), _these("seq2seq")),
]
OF_THIS_PROJECT = [
    *_each_corpus("`recommended` is {} than published aBoots", "recommended", PUBLISHED),
    *_each_corpus("`recommended` is {} than HRED", "recommended", "hred"),
    *_both("`aboots_bf` is {} than `recommended`", _these("aboots_bf"), _these("recommended")),
]
