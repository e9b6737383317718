"""Runs side by side, with the systems that need no training. The result is plain data, ready for JSON."""

import dataclasses
import math
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tf_dialog
from tf_dialog.data.leaks import leaked
from tf_dialog.data.preparation import Prepared
from tf_dialog.data.privacy.masking import Masker
from tf_dialog.data.reading import read_dialogues
from tf_dialog.errors import UserError
from tf_dialog.evaluation.answers import Answers, answer, suggestions
from tf_dialog.evaluation.background import Background
from tf_dialog.evaluation.examples import Example, choose_examples
from tf_dialog.evaluation.figures import Figures, interval
from tf_dialog.evaluation.settings import BASELINES, TRUTH, EvaluationSettings, HeldOutSettings
from tf_dialog.evaluation.suggestions import measure_suggestions
from tf_dialog.exporting.versions import find_versions
from tf_dialog.runs.run import RECORD, Run, source_files

_PRETRAINED_REPLIES = 200  # Each takes seconds.
_SUGGESTED_REPLIES = 500


def compare(settings: EvaluationSettings, held_out: HeldOutSettings | None = None) -> dict[str, Any]:
    """Evaluates the newest export of each run. docs/evaluation.md describes the result."""
    paths = _named(settings.run_dir)
    runs = [Run.open(path) for path in paths.values()]
    corpora, exports = [run.data for run in runs], {name: find_versions(path)[-1] for name, path in paths.items()}
    if any(run.bases.generator for run in runs) and not settings.max_replies:
        settings = dataclasses.replace(settings, max_replies=_PRETRAINED_REPLIES)
    examples, leaks = find_examples(corpora, settings, held_out)
    background, answers = Background(corpora[0].dialogues("train")), {}
    asked = examples[:: math.ceil(len(examples) / _SUGGESTED_REPLIES)]
    offers = {"retrieval": background.offer([example.context[-1] for example in asked], 3)}
    for name, export in exports.items():
        with tf_dialog.load(export) as model:
            answers[name] = answer(model, examples, settings)
            offers |= {name: suggestions(model, asked)} if "suggest" in model.signatures else {}
    return {
        "decoding": settings.decoding,
        "leaked_dialogues": leaks,
        "leaks_kept": settings.keep_leaks,
        "suggestions": {name: measure_suggestions(asked, own) for name, own in offers.items()},
    } | summarise(examples, answers, background, settings.seed)


def sources(settings: EvaluationSettings, held_out: HeldOutSettings) -> list[Path]:
    """The files whose text a comparison may hold."""
    return [*(path / RECORD for path in _named(settings.run_dir).values()), *source_files(held_out.data)]


def find_examples(
    corpora: Sequence[Prepared], settings: EvaluationSettings, held_out: HeldOutSettings | None = None
) -> tuple[list[Example], int]:
    """The examples to evaluate on, and how many dialogues overlap with the training data of any of `corpora`."""
    if held_out and held_out.data:
        dialogues = list(read_dialogues(held_out, split=settings.split))
        if held_out.mask and (public := corpora[0].public):
            dialogues = list(map(Masker(public), dialogues))
    else:
        dialogues = list(corpora[0].dialogues(settings.split))
    if not dialogues:
        raise UserError(f"the first run has no {settings.split} dialogues. Name some with --data.")
    distinct = {_digest(corpus): corpus for corpus in corpora} if len(corpora) > 1 else {0: corpora[0]}
    leaks = list(map(any, zip(*(leaked(c.dialogues("train"), dialogues) for c in distinct.values()), strict=True)))
    kept = [dialogue for dialogue, leak in zip(dialogues, leaks, strict=True) if settings.keep_leaks or not leak]
    if not kept:
        raise UserError("every dialogue overlaps with the training data. Give other --data, or add --keep_leaks.")
    return choose_examples(kept, settings.max_replies, settings.seed), sum(leaks)


def summarise(
    examples: Sequence[Example], answers: Mapping[str, Answers], background: Background, seed: int = 0
) -> dict[str, Any]:
    """Adds the baselines to `answers`, and gives each system's figures and its differences from the first's."""
    free_answers, free_figures = baselines(examples, background, seed)
    figures = {name: Figures(examples, own, background, seed) for name, own in answers.items()} | free_figures
    answers = {**answers, **free_answers}
    first = next(iter(figures.values()))
    return {
        "dialogues": len({example.dialogue for example in examples}),
        "replies": len(examples),
        "systems": {name: _describe(own, first) for name, own in figures.items()},
        "contexts": [example.context for example in examples],
        "answers": {name: dataclasses.asdict(own) for name, own in answers.items()},
    }


def baselines(
    examples: Sequence[Example], background: Background, seed: int
) -> tuple[dict[str, Answers], dict[str, Figures]]:
    """The systems that need no training."""
    queries = [example.context[-1] for example in examples]
    replies = [example.reply for example in examples], background.retrieve(queries), queries
    answers = dict(zip(BASELINES, map(Answers, replies), strict=True))
    figures = {name: Figures(examples, own, background, seed) for name, own in answers.items()}
    for name in ("bleu2", "rouge2"):  # Against themselves, the true replies would set a mark that means nothing.
        del figures[TRUTH].values[name]
    return answers, figures


def _describe(own: Figures, first: Figures) -> dict[str, Any]:
    return own.values | {
        "intervals": own.intervals,
        "differences": {
            name: interval(own.values[name] - first.values[name], own.errors[name] - first.errors[name])
            for name in own.intervals
            if own is not first and name in first.values
        },
    }


def _named(run_dirs: Sequence[str]) -> dict[str, Path]:
    """Each run by the name of its folder, or by its whole path where that name is taken."""
    paths = list(dict.fromkeys(Path(run_dir).resolve() for run_dir in run_dirs if run_dir))
    if not paths:
        raise UserError("give --run_dir: the folder that `train` wrote, or several with commas between them.")
    names = [*BASELINES, *(path.name for path in paths)]
    return {path.name if names.count(path.name) == 1 else str(path): path for path in paths}


def _digest(corpus: Prepared) -> int:
    """Lets runs on the same training data share one search for leaks."""
    return sum(zlib.crc32("\n".join(dialogue.turns).encode()) for dialogue in corpus.dialogues("train"))
