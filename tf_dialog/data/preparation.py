"""Reads, splits and tokenizes a corpus into a directory, once."""

import dataclasses
import itertools
import json
import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog.cli import printable
from tf_dialog.data import spool
from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.leaks import leaked
from tf_dialog.data.masking import masked
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.data.sources import find
from tf_dialog.data.splitting import TRAIN, VALIDATION, choose_splits
from tf_dialog.data.tally import Tally, listed
from tf_dialog.errors import UserError
from tf_dialog.text.tokenizer import Tokenizer, TokenizerSettings

SPLITS = ("train", "validation", "test")
_TOKENIZER_SAMPLE_BYTES = 16_000_000


class Prepared:
    """A directory that `prepare` made."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.summary: dict[str, Any] = json.loads((directory / "summary.json").read_bytes())
        self.tokenizer = Tokenizer((directory / "tokenizer.model").read_bytes(), self.summary["tokenizer"])
        self.counts: np.ndarray = np.load(directory / "counts.npy")  # of each token in train

    def corpus(self, split: str) -> Corpus:
        if not self.summary["dialogues"][split]:  # An empty file cannot be mapped.
            return Corpus.encode([], self.tokenizer)
        return Corpus.open(self.directory / split)

    def dialogues(self, split: str) -> Iterator[Dialogue]:
        return spool.read(self.directory / f"{split}.jsonl")

    def describe(self) -> str:
        """Up to four lines: what there is, who is learned, what was left out, and what leaks."""
        summary = self.summary
        counts = f"{listed(summary['dialogues'])} dialogues, {summary['replies']['train']:,} replies to learn"
        lines = [f"Data ({summary['format']}): {counts}, a vocabulary of {self.tokenizer.size:,}."]
        if learned := summary.get("learned"):
            lines.append(f"Learning {printable(learned)}.")
        if dropped := summary["dropped"]:
            lines.append(f"Dropped: {listed(dropped)}.")
        if overlap := {split: count for split, count in summary["overlap"].items() if count}:
            lines.append(f"Warning: {listed(overlap)} dialogues overlap with training, which flatters their scores.")
        return "\n".join(lines)


def prepare(
    directory: Path,
    read: ReadSettings,
    split: SplitSettings,
    tokens: TokenizerSettings,
    tokenizer: Tokenizer | None = None,
) -> Prepared:
    """Makes `directory`, whole or not at all, unless it is there. Learns a tokenizer unless given one."""
    if not (directory / "summary.json").exists():
        draft = directory.with_name(f"{directory.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            summary = _write_text(draft, read, split)
            summary |= _write_tokens(draft, tokenizer or _learn_tokenizer(draft / "train.jsonl", tokens))
            (draft / "summary.json").write_text(json.dumps(summary, indent=2))
            draft.rename(directory)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return Prepared(directory)


def _write_text(draft: Path, read: ReadSettings, split: SplitSettings) -> dict[str, Any]:
    tally, in_folder = Tally(), find(read.data)
    paths = {name: draft / f"{name}.jsonl" for name in SPLITS}
    flags = {"validation": split.validation_data, "test": split.test_data}
    given = {name: source or read.data for name, source in flags.items() if source or name in in_folder}
    for name, source in (given | {"train": read.data}).items():
        spool.write(
            paths[name], masked(read_dialogues(dataclasses.replace(read, data=source), tally, name), read, tally)
        )
    unchecked = list(given)
    if "validation" not in given:
        splits = choose_splits(paths["train"], with_test="test" not in given)
        if splits is None:
            splits = _any_split(paths["train"], read.data)
            unchecked.append("validation")
        everything = paths["train"].rename(draft / "all.jsonl")
        for number, name in enumerate(SPLITS):
            if name not in given:
                spool.copy(everything, paths[name], splits == number)
        everything.unlink()
    paths["test"].touch()
    held_out = {name: list(spool.read(paths[name])) for name in unchecked}
    leaks = iter(leaked(spool.read(paths["train"]), [*itertools.chain(*held_out.values())]))
    overlap = {name: sum(itertools.islice(leaks, len(dialogues))) for name, dialogues in held_out.items()}
    return tally.summary() | {"overlap": overlap}


def _any_split(path: Path, source: str) -> np.ndarray:
    """For dialogues too alike to split without a leak: some to watch training by, and none to test on."""
    count = sum(1 for _ in spool.read(path))
    if count == 1:
        raise UserError(f"{source}: one dialogue is too few to split. Add more, or give --validation_data.")
    return np.where(np.arange(count) % 20, TRAIN, VALIDATION)


def _learn_tokenizer(train: Path, settings: TokenizerSettings) -> Tokenizer:
    stride = math.ceil(train.stat().st_size / _TOKENIZER_SAMPLE_BYTES)
    sample = spool.read(train, (i % stride == 0 for i in itertools.count()))
    return Tokenizer.train((turn for dialogue in sample for turn in dialogue.turns), settings)


def _write_tokens(draft: Path, tokenizer: Tokenizer) -> dict[str, Any]:
    (draft / "tokenizer.model").write_bytes(tokenizer.model)
    counts = {name: Corpus.write(draft / name, spool.read(draft / f"{name}.jsonl"), tokenizer) for name in SPLITS}
    np.save(draft / "counts.npy", counts["train"])
    corpora = {name: Corpus.open(draft / name) if counts[name].any() else None for name in SPLITS}
    return {
        "tokenizer": tokenizer.kind,
        "dialogues": {name: len(corpus.dialogue_lengths) if corpus else 0 for name, corpus in corpora.items()},
        "replies": {name: int(corpus.learned.sum()) if corpus else 0 for name, corpus in corpora.items()},
    }
