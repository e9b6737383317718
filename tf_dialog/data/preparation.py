"""Reads, splits and tokenizes a corpus into a directory, once."""

import dataclasses
import json
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.data.tokenizer import Tokenizer, TokenizerSettings

SPLITS = ("train", "validation", "test")


class Prepared:
    """A directory that `prepare` made."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.summary: dict[str, Any] = json.loads((directory / "summary.json").read_bytes())
        self.tokenizer = Tokenizer((directory / "tokenizer.model").read_bytes(), self.summary["tokenizer"])
        self.counts: np.ndarray = np.load(directory / "counts.npy")

    def corpus(self, split: str) -> Corpus:
        return (
            Corpus.open(self.directory / split)
            if self.summary["dialogues"][split]
            else Corpus.encode([], self.tokenizer)
        )

    def dialogues(self, split: str) -> Iterator[Dialogue]:
        with (self.directory / f"{split}.jsonl").open(encoding="utf-8") as lines:
            yield from (Dialogue(*json.loads(line)) for line in lines)

    def describe(self) -> str:
        return "Dialogues: " + ", ".join(f"{n:,} {split}" for split, n in self.summary["dialogues"].items())


def prepare(
    directory: Path,
    read: ReadSettings,
    split: SplitSettings,
    tokens: TokenizerSettings,
    tokenizer: Tokenizer | None = None,
) -> Prepared:
    """Fills `directory`, unless that has been done."""
    if not directory.exists():
        draft = directory.with_name(directory.name + ".partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        train = sorted(read_dialogues(read), key=lambda d: zlib.crc32(str(d).encode()))
        n = max(1, len(train) // 20)
        parts = {"train": train[2 * n :], "validation": train[:n], "test": train[n : 2 * n]}
        if split.validation_data:
            given = {"validation": split.validation_data, "test": split.test_data}
            parts = {"train": train} | {
                name: list(read_dialogues(dataclasses.replace(read, data=path))) if path else []
                for name, path in given.items()
            }
        tokenizer = tokenizer or Tokenizer.train((t for d in parts["train"][:20000] for t in d.turns), tokens)
        (draft / "tokenizer.model").write_bytes(tokenizer.model)
        for name, dialogues in parts.items():
            (draft / f"{name}.jsonl").write_text("".join(json.dumps(d) + "\n" for d in dialogues))
            counts = Corpus.write(draft / name, dialogues, tokenizer)
            if name == "train":
                np.save(draft / "counts.npy", counts)
        summary = {
            "tokenizer": tokenizer.kind,
            "dialogues": {name: len(part) for name, part in parts.items()},
            "replies": {name: sum(sum(d.learned) for d in part) for name, part in parts.items()},
        }
        (draft / "summary.json").write_text(json.dumps(summary))
        draft.rename(directory)
    return Prepared(directory)
