"""Reads, splits and tokenizes a corpus into a directory, once."""

import contextlib
import dataclasses
import itertools
import json
import math
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog.cli import printable
from tf_dialog.data import spool
from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import LINE_BREAK, Dialogue
from tf_dialog.data.exclusion import without
from tf_dialog.data.leaks import leaked
from tf_dialog.data.privacy.masking import masking
from tf_dialog.data.privacy.settings import PrivacySettings
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.data.sources import find
from tf_dialog.data.splitting import choose_splits
from tf_dialog.data.tally import Tally, listed
from tf_dialog.errors import UserError
from tf_dialog.text.byte_level import BYTES, ByteTokenizer
from tf_dialog.text.dictionary import is_english
from tf_dialog.text.public import PublicValues
from tf_dialog.text.tokenizer import Tokenizer, TokenizerSettings

SPLITS = ("train", "validation", "test")
REPLAY = "replay"  # while a run is updated, the mix of new and old dialogues that it learns from
PUBLIC_FILE = "public.json"
_TOKENIZER_SAMPLE_BYTES = 16_000_000


class Prepared:
    """A directory that `prepare` made."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.summary: dict[str, Any] = json.loads((directory / "summary.json").read_bytes())
        model = (directory / "tokenizer.model").read_bytes()
        self.tokenizer = _restore(model, self.summary["tokenizer"], self.summary.get("line_breaks", False))
        self.counts: np.ndarray = np.load(directory / "counts.npy")  # of each token in train

    @property
    def public(self) -> PublicValues | None:
        """None if the text holds no placeholders."""
        path = self.directory / PUBLIC_FILE
        return PublicValues.load(path) if path.exists() else None

    def corpus(self, split: str) -> Corpus:
        if not self.summary["dialogues"].get(split, 1):  # An empty file cannot be mapped.
            return Corpus.encode([], self.tokenizer)
        return Corpus.open(self.directory / split)

    def to_learn(self) -> Corpus:
        return self.corpus(REPLAY if (self.directory / REPLAY).exists() else "train")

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
    privacy: PrivacySettings | None = None,
    choose: Callable[[bool], Tokenizer | None] = lambda english: None,
    excluded: Collection[int] = (),
) -> Prepared:
    """Makes `directory`, whole or not at all, unless it is there.

    It learns a tokenizer unless it is given one, or `choose` gives one when told whether the data is English.
    """
    if not (directory / "summary.json").exists():
        with preparing(directory) as draft:
            summary = write_text(draft, read, split, privacy or PrivacySettings(), excluded)
            tokenizer = choose(_is_english(draft / "train.jsonl")) or tokenizer
            write_tokens(draft, summary | {"excluded": sorted(excluded)}, tokens, tokenizer)
            if tokenizer and not tokenizer.fits(np.load(draft / "counts.npy")):
                raise UserError(
                    f"the tokens of --init_from cannot spell {read.data}, which may be in another language."
                    " Leave --init_from out, or first train one run on both sets of data."
                )
    return Prepared(directory)


@contextlib.contextmanager
def preparing(directory: Path) -> Iterator[Path]:
    """Yields an empty folder, which becomes `directory` unless there is an error."""
    draft = directory.with_name(f"{directory.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        draft.rename(directory)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(
    draft: Path,
    read: ReadSettings,
    split: SplitSettings,
    privacy: PrivacySettings,
    excluded: Collection[int] = (),
    known: PublicValues | None = None,
) -> dict[str, Any]:
    """Each split's masked dialogues. Returns what there is to tell of reading them."""
    tally, in_folder = Tally(), find(read.data)
    paths = {name: draft / f"{name}.jsonl" for name in SPLITS}
    flags = {"validation": split.validation_data, "test": split.test_data}
    given = {name: source or read.data for name, source in flags.items() if source or name in in_folder}
    held_out = {
        name: [*without(read_dialogues(dataclasses.replace(read, data=data), tally, name), excluded)]
        for name, data in given.items()
    }
    with masking(without(read_dialogues(read, tally), excluded), privacy, read.mask, known) as (masker, dialogues):
        spool.write(paths["train"], dialogues)
    for name, own in held_out.items():
        spool.write(paths[name], map(masker, own) if masker else own)
    if masker:
        masker.public.save(draft / PUBLIC_FILE)
    unchecked = list(given)
    if "validation" not in given:
        splits, apart = choose_splits(paths["train"], with_test="test" not in given)
        if len(splits) <= 1:
            raise UserError(f"{read.data}: one dialogue is too few to split. Add more, or give --validation_data.")
        unchecked += [] if apart else ["validation"]
        everything = paths["train"].rename(draft / "all.jsonl")
        for number, name in enumerate(SPLITS):
            if name not in given:
                spool.copy(everything, paths[name], splits == number)
        everything.unlink()
    paths["test"].touch()
    held_out = {name: list(spool.read(paths[name])) for name in unchecked}
    leaks = iter(leaked(spool.read(paths["train"]), [*itertools.chain(*held_out.values())]))
    overlap = {name: sum(itertools.islice(leaks, len(dialogues))) for name, dialogues in held_out.items()}
    return tally.summary() | {"overlap": overlap, "masked_turns": masker.masked_turns if masker else 0}


def _is_english(train: Path) -> bool:
    turns = (turn[:1000] for dialogue in spool.read(train) for turn in dialogue.turns)
    words = re.findall(r"[^\W\d_]+", " ".join(itertools.islice(turns, 20_000)).lower())
    return is_english(words) and sum(len(word) for word in words if word.isascii()) > 0.9 * sum(map(len, words))


def _restore(model: bytes, kind: str, lines: bool) -> Tokenizer:
    return (ByteTokenizer if kind == BYTES else Tokenizer)(model, kind, lines)


def _fit_tokenizer(train: Path, settings: TokenizerSettings, given: Tokenizer | None) -> Tokenizer:
    stride = math.ceil(train.stat().st_size / _TOKENIZER_SAMPLE_BYTES)
    sample = spool.read(train, (i % stride == 0 for i in itertools.count()))
    turns = (text for dialogue in sample for text in (*dialogue.turns, *(fact for _, fact in dialogue.facts)))
    if given:
        return _restore(given.model, given.kind, given.lines or any(LINE_BREAK in turn for turn in turns))
    return Tokenizer.train(turns, settings)


def write_tokens(draft: Path, summary: Mapping[str, Any], settings: TokenizerSettings, given: Tokenizer | None) -> None:
    """Of the dialogues in `draft`. The `summary` is written last, with their counts."""
    if empty := [name for name in SPLITS[:2] if not (draft / f"{name}.jsonl").stat().st_size]:
        raise UserError(f"--exclude leaves no {empty[0]} dialogue. List fewer, or train a new run on more data.")
    tokenizer = _fit_tokenizer(draft / "train.jsonl", settings, given)
    (draft / "tokenizer.model").write_bytes(tokenizer.model)
    counts = {name: Corpus.write(draft / name, spool.read(draft / f"{name}.jsonl"), tokenizer) for name in SPLITS}
    np.save(draft / "counts.npy", counts["train"])
    corpora = {name: Corpus.open(draft / name) if counts[name].any() else None for name in SPLITS}
    counted = {
        "tokenizer": tokenizer.kind,
        "line_breaks": tokenizer.lines,
        "dialogues": {name: len(corpus.dialogue_lengths) if corpus else 0 for name, corpus in corpora.items()},
        "replies": {name: int(corpus.learned.sum()) if corpus else 0 for name, corpus in corpora.items()},
    }
    (draft / "summary.json").write_text(json.dumps({**summary, **counted}, indent=2))
