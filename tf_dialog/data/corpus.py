"""One split's token ids, in flat files that are mapped into memory."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.text.tokenizer import EOS, Tokenizer

_COLUMNS = {"tokens": "<i4", "turn_lengths": "<i4", "learned": "?", "dialogue_lengths": "<i4"}


@dataclasses.dataclass(frozen=True)
class Corpus:
    tokens: np.ndarray  # [tokens] every turn, each closed by EOS
    turn_lengths: np.ndarray  # [turns] in tokens
    learned: np.ndarray  # [turns] whether the turn is a target
    dialogue_lengths: np.ndarray  # [dialogues] in turns

    @classmethod
    def open(cls, directory: Path) -> Corpus:
        return cls(*(np.asarray(np.memmap(directory / name, dtype, "r")) for name, dtype in _COLUMNS.items()))

    @classmethod
    def encode(cls, dialogues: list[Dialogue], tokenizer: Tokenizer) -> Corpus:
        """A corpus held in memory."""
        turns = [[*ids, EOS] for ids in tokenizer.encode(turn for dialogue in dialogues for turn in dialogue.turns)]
        columns = (
            itertools.chain.from_iterable(turns),
            map(len, turns),
            (flag for dialogue in dialogues for flag in dialogue.learned),
            (len(dialogue.turns) for dialogue in dialogues),
        )
        return cls(*(np.fromiter(column, dtype) for column, dtype in zip(columns, _COLUMNS.values(), strict=True)))

    @classmethod
    def write(cls, directory: Path, dialogues: Iterable[Dialogue], tokenizer: Tokenizer) -> np.ndarray:
        """Streams `dialogues` to disk, and returns how often each token occurred."""
        directory.mkdir(parents=True, exist_ok=True)
        counts, remaining = np.zeros(tokenizer.size, np.int64), iter(dialogues)
        with contextlib.ExitStack() as stack:
            files = {name: stack.enter_context((directory / name).open("wb")) for name in _COLUMNS}
            while chunk := list(itertools.islice(remaining, 2000)):
                part = cls.encode(chunk, tokenizer)
                counts += np.bincount(part.tokens, minlength=tokenizer.size)
                for name, file in files.items():
                    file.write(getattr(part, name).tobytes())
        return counts
