"""Fills results_page.md with the finished entries' figures."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import claims
from benchmarks.field import CORPORA, MAIN, PUBLISHED, SEEDS, SYSTEMS, Entry, Field, entries
from tf_dialog.evaluation.background import Background
from tf_dialog.evaluation.comparison import baselines, find_examples
from tf_dialog.evaluation.examples import Example
from tf_dialog.evaluation.figures import Figures
from tf_dialog.evaluation.plot import plot
from tf_dialog.evaluation.settings import EvaluationSettings
from tf_dialog.evaluation.tables import INFORMATION, JUDGEMENT, OVERLAP, figure_table, table
from tf_dialog.runs.run import Run
from tf_dialog.text.metrics import words

_TEXT = OVERLAP | {"entropy": INFORMATION["entropy"]}
_ALIKE = "greedy", "sample"
_LABELS = {"greedy": "greedy", "sample": "sampled", "serving_default": "ranked"}


class _Corpus(NamedTuple):
    examples: list[Example]
    background: Background
    free: dict[str, Figures]


class _Results:
    def __init__(self, field: Field) -> None:
        self.answers = {entry: field.answers(entry) or {} for entry in entries()}
        self.corpora = {name: _read(Run.open(field.folder(Entry(name, MAIN[0])))) for name in CORPORA}
        self.figures: dict[str, dict[Entry, Figures]] = {decoding: {} for decoding in _LABELS}
        for entry, found in self.answers.items():
            examples, background, _ = self.corpora[entry.corpus]
            for decoding, answers in found.items():
                self.figures[decoding][entry] = Figures(examples, answers, background, 0)

    def everyone(self, decoding: str) -> dict[str, Figures]:
        return {system: self.figures[decoding][Entry(CORPORA[0], system)] for system in SYSTEMS}

    def main_systems(self, corpus: str) -> dict[str, Figures]:
        return {
            f"{system}, {label}": self.figures[decoding][Entry(corpus, system)]
            for decoding, label in _LABELS.items()
            for system in MAIN
            if Entry(corpus, system) in self.figures[decoding]
        } | self.corpora[corpus].free

    def verdicts(self, tested: Sequence[claims.Claim]) -> str:
        rows = []
        for claim in tested:
            gaps = [claim.difference(self.figures[decoding]) for decoding in _ALIKE]
            cells = (f"{gap:+.3f} ({low:+.3f} to {high:+.3f})" for gap, (low, high) in gaps)
            rows.append([claim.text, claims.verdict([bounds for _, bounds in gaps]), _TEXT[claim.figure][0], *cells])
        return table(["Claim", "Verdict", "By", "Greedy", "Sampled"], rows)

    def seeds(self) -> str:
        def spread(system: str, decoding: str, figure: str) -> str:
            values = (self.figures[decoding][Entry(CORPORA[0], system, seed)].values[figure] for seed in SEEDS)
            return ", ".join(f"{value:.3f}" for value in values)

        columns = [(decoding, figure) for decoding in _ALIKE for figure in ("bleu2", "dist2")]
        headings = ["System", *(f"{_TEXT[figure][0]}, {_LABELS[decoding]}" for decoding, figure in columns)]
        return table(headings, ([system, *(spread(system, *column) for column in columns)] for system in MAIN))

    def replies(self) -> str:
        examples, background, _ = self.corpora[CORPORA[0]]
        shown = [("hred", "greedy"), (PUBLISHED, "greedy"), ("recommended", "serving_default")]
        columns = [self.answers[Entry(CORPORA[0], system)][decoding].replies for system, decoding in shown]
        rows = []
        for i in np.sort(np.random.default_rng(0).choice(len(examples), 10, replace=False)):
            context, dialogue = examples[i].context, examples[i].dialogue
            rarest = sorted(dict.fromkeys(words(context[-1])), key=lambda word: -background.bits([word]))[:4]
            texts = " ".join(rarest), *(column[i] for column in columns)
            rows.append([f"{dialogue + 1}, {len(context)}", *map(_literal, texts)])
        headings = (f"{system}, {_LABELS[decoding]}" for system, decoding in shown)
        return table(["Dialogue, turn", "Its rarest words", *headings], rows)


def write(field: Field, page: Path) -> None:
    results = _Results(field)
    ranked = {name: own for name, own in results.main_systems(CORPORA[0]).items() if name.endswith("ranked")}
    plotted = results.everyone("greedy") | ranked | results.corpora[CORPORA[0]].free
    plot({name: own.values | {"intervals": own.intervals} for name, own in plotted.items()}, page.with_suffix(".svg"))
    sizes = (f"`{name}` {len(corpus.examples):,}" for name, corpus in results.corpora.items())
    text = Path(__file__).with_suffix(".md").read_text("utf-8")
    text = text.format(
        steps=field.steps,
        sizes=", ".join(sizes),
        plot=page.with_suffix(".svg").name,
        papers=results.verdicts(claims.OF_THE_PAPERS),
        project=results.verdicts(claims.OF_THIS_PROJECT),
        seeds=results.seeds(),
        replies=results.replies(),
        judgement=_table(results.everyone("greedy"), JUDGEMENT),
        **{decoding: _table(results.everyone(decoding), _TEXT) for decoding in _ALIKE},
        **{corpus: _table(results.main_systems(corpus), _TEXT) for corpus in CORPORA},
    )
    page.write_text(text, "utf-8")


def _read(run: Run) -> _Corpus:
    (examples, _), background = find_examples([run.data], EvaluationSettings()), Background(run.data.dialogues("train"))
    return _Corpus(examples, background, baselines(examples, background, 0)[1])


def _table(systems: dict[str, Figures], columns: dict[str, tuple[str, int]]) -> str:
    return figure_table({name: own.values for name, own in systems.items()}, columns)


_literal = functools.partial(re.sub, r"[\\`*_<>\[\]&$~]", r"\\\g<0>")  # What Markdown would read as markup.
