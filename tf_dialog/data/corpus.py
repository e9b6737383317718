"""One split's token ids, in flat files that are mapped into memory."""

import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tf_dialog.data.dialogue import FACT, Dialogue
from tf_dialog.text.roles import LETTERS, Role
from tf_dialog.text.tokenizer import EOS, Tokenizer

_TEXT = {"tokens": "<i4", "turn_lengths": "<i4", "learned": "?", "dialogue_lengths": "<i4"}
_DETAILS = {"ids": "<i8", "speakers": "<i8", "roles": "u1", "fact_tokens": "<i4", "fact_lengths": "<i4"}
_COLUMNS = _TEXT | _DETAILS


def key(name: str) -> int:
    """The number that stands for an id or a speaker's name in a tensor. 0 stands for none."""
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) if name else 0


@dataclasses.dataclass(frozen=True)
class Corpus:
    tokens: np.ndarray  # [tokens] every turn, each closed by EOS
    turn_lengths: np.ndarray  # [turns] in tokens
    learned: np.ndarray  # [turns] whether the turn is a target
    dialogue_lengths: np.ndarray  # [dialogues] in turns
    ids: np.ndarray  # [dialogues] the `key` of each one's id
    speakers: np.ndarray  # [turns] the `key` of each one's speaker
    roles: np.ndarray  # [turns] the code of the role's letter, or 0
    fact_tokens: np.ndarray  # [fact tokens] every fact that a turn follows, each closed by EOS
    fact_lengths: np.ndarray  # [turns] how many of those lie between the turn and the one before

    @classmethod
    def of_text(
        cls, tokens: np.ndarray, turn_lengths: np.ndarray, learned: np.ndarray, dialogue_lengths: np.ndarray
    ) -> Corpus:
        """With no ids, speakers, roles or facts."""
        sizes = {"ids": len(dialogue_lengths), "fact_tokens": 0}
        details = {name: np.zeros(sizes.get(name, len(learned)), dtype) for name, dtype in _DETAILS.items()}
        return cls(tokens, turn_lengths, learned, dialogue_lengths, **details)

    @classmethod
    def open(cls, directory: Path) -> Corpus:
        if not (directory / "ids").exists():  # Older runs stored the text alone.
            return cls.of_text(**_map(directory, _TEXT))
        return cls(**_map(directory, _COLUMNS))

    @classmethod
    def encode(cls, dialogues: list[Dialogue], tokenizer: Tokenizer) -> Corpus:
        """A corpus held in memory."""
        turns = _closed(tokenizer, (turn for dialogue in dialogues for turn in dialogue.turns))
        places, facts, start = [], [], 0
        for dialogue in dialogues:
            for before, fact in sorted(dialogue.facts, key=lambda fact: fact[0]):
                if before < len(dialogue.turns):
                    places.append(start + before)
                    facts.append(fact)
            start += len(dialogue.turns)
        told = _closed(tokenizer, facts)
        columns: tuple[Iterable[int], ...] = (
            itertools.chain.from_iterable(turns),
            map(len, turns),
            (flag for dialogue in dialogues for flag in dialogue.learned),
            (len(dialogue.turns) for dialogue in dialogues),
            (key(dialogue.id) for dialogue in dialogues),
            (key(name) for dialogue in dialogues for name in _each_turn(dialogue, dialogue.speakers, "")),
            (ord(role) for dialogue in dialogues for role in _each_turn(dialogue, dialogue.roles, "\0")),
            itertools.chain.from_iterable(told),
            np.bincount(np.array(places, int), [len(fact) for fact in told], len(turns)),
        )
        return cls(*(np.fromiter(column, dtype) for column, dtype in zip(columns, _COLUMNS.values(), strict=True)))

    @classmethod
    def write(cls, directory: Path, dialogues: Iterable[Dialogue], tokenizer: Tokenizer) -> np.ndarray:
        """Streams `dialogues` to disk, and returns how often each token occurred in their turns."""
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

    def with_facts(self) -> Corpus:
        """With each fact as a turn that is not learned. It is held in memory, unless there are none."""
        if not self.fact_tokens.size:
            return self
        ends = np.flatnonzero(self.fact_tokens == EOS) + 1
        lengths, before = np.diff(ends, prepend=0), np.cumsum(self.fact_lengths).searchsorted(ends)
        starts, dialogues = np.cumsum(self.turn_lengths) - self.turn_lengths, np.cumsum(self.dialogue_lengths)
        return Corpus(
            np.insert(self.tokens, np.repeat(starts[before], lengths), self.fact_tokens),
            np.insert(self.turn_lengths, before, lengths),
            np.insert(self.learned, before, False),
            self.dialogue_lengths + np.bincount(dialogues.searchsorted(before, "right"), minlength=len(dialogues)),
            self.ids,
            np.insert(self.speakers, before, 0),
            np.insert(self.roles, before, ord(FACT)),
            self.fact_tokens[:0],
            np.zeros(len(self.learned) + len(ends), np.int32),
        )

    def sides(self) -> np.ndarray:
        """[turns] the `Role` of each. Where the data has none, the assistant is who is learned, or speaks last."""
        dialogues, said = np.repeat(np.arange(len(self.ids)), self.dialogue_lengths), self.roles != ord(FACT)
        turns, learned = (np.bincount(dialogues, x, len(self.ids)).astype(int) for x in (said, self.learned))
        later = np.cumsum(turns)[dialogues] - np.cumsum(said)
        guessed = np.where((learned == turns - 1)[dialogues], later % 2 == 0, self.learned)
        return np.select([self.roles == ord(letter) for letter in LETTERS], list(Role), guessed).astype(np.int8)


def _closed(tokenizer: Tokenizer, texts: Iterable[str]) -> list[list[int]]:
    return [[*ids, EOS] for ids in tokenizer.encode(texts)]


def _each_turn(dialogue: Dialogue, column: Sequence[str], unknown: str) -> Sequence[str]:
    return column if len(column) == len(dialogue.turns) else [unknown] * len(dialogue.turns)


def _map(directory: Path, columns: dict[str, str]) -> dict[str, np.ndarray]:
    def read(path: Path, dtype: str) -> np.ndarray:
        no_facts = path.name == "fact_tokens" and not path.stat().st_size  # An empty file cannot be mapped.
        return np.zeros(0, dtype) if no_facts else np.asarray(np.memmap(path, dtype, "r"))

    return {name: read(directory / name, dtype) for name, dtype in columns.items()}
