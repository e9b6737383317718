"""A pretrained model's byte-level BPE, rebuilt as a SentencePiece model so that stock TensorFlow Serving can run it.

SentencePiece is given each byte as its Latin-1 character, with a `DIVIDER` between words, across which nothing merges.
"""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import regex
from sentencepiece import sentencepiece_model_pb2

from tf_dialog.errors import UserError
from tf_dialog.text.spacing import rewrite
from tf_dialog.text.tokenizer import BOS, EOS, PAD, UNK, Tokenizer, Vocabulary, plain_normalizer

BYTES = "bytes"  # its `kind`
DIVIDER, DIVIDER_TOKEN = "\x01", EOS + 1
KEYWORD_MARK = DIVIDER_TOKEN  # No text holds a divider, so it can stand in for the colon before a keyword.
FIRST_ROLE = DIVIDER_TOKEN + 1  # then the others, in the order of `Role`
# A message is read as `A: text\n`. The model's own tokens follow these, and no text can spell one of these.
_READ_AS = {PAD: ":", UNK: ":", BOS: ":", EOS: "\n", KEYWORD_MARK: "#"} | dict(enumerate("ABN", FIRST_ROLE))
RESERVED = len(_READ_AS)
# GPT-2's words. Its pattern leaves the last of several spaces to the next word by looking ahead, which RE2 cannot.
WORD_RULES = [
    (" ( [^ ])", rf" {DIVIDER}\1"),
    (rf"'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^ \pL\pN{DIVIDER}]+| +", rf"\g<0>{DIVIDER}"),
]

_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
# tokenizer.json writes each other byte as one of the letters from U+0100 on.
_TO_LATIN_1 = dict(zip(itertools.count(256), (b for b in range(256) if b not in _VISIBLE), strict=False))
_Model: Any = sentencepiece_model_pb2.ModelProto  # type: ignore[attr-defined]
_Piece = _Model.SentencePiece


class ByteTokenizer(Tokenizer):
    def __init__(self, model: bytes, kind: str = BYTES, lines: bool = False) -> None:
        super().__init__(model, kind, lines)
        pieces = _Model.FromString(model).pieces
        said = (i >= RESERVED and piece.type == _Piece.NORMAL for i, piece in enumerate(pieces))
        self.bytes = [piece.piece.encode("latin-1") if own else b"" for piece, own in zip(pieces, said, strict=True)]

    @classmethod
    def convert(cls, source: Mapping[str, Any]) -> ByteTokenizer:
        """`source` is what tokenizer.json holds."""
        _check(source)
        merges = (pair.split(" ") if isinstance(pair, str) else pair for pair in source["model"]["merges"])
        ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(merges)))}
        special, model = {token["id"] for token in source["added_tokens"]}, _Model()
        for _ in range(RESERVED + 1 + max([*source["model"]["vocab"].values(), *special])):
            model.pieces.add(piece=f"\u0100{len(model.pieces)}", type=_Piece.CONTROL)
        model.pieces[UNK].type = _Piece.UNKNOWN
        model.pieces[DIVIDER_TOKEN].CopyFrom(_Piece(piece=DIVIDER))
        for token, i in source["model"]["vocab"].items():
            if i not in special and min(text := token.translate(_TO_LATIN_1)) >= " ":
                model.pieces[RESERVED + i].CopyFrom(_Piece(piece=text, score=-ranks.get(token, len(ranks))))
        trainer, normalizer = model.trainer_spec, model.normalizer_spec
        normalizer.ParseFromString(plain_normalizer(spaces=False).serialized_normalizer_spec())
        trainer.model_type, trainer.eos_piece, trainer.unk_id = trainer.BPE, model.pieces[EOS].piece, UNK
        normalizer.add_dummy_prefix = normalizer.remove_extra_whitespaces = normalizer.escape_whitespaces = False
        return cls(model.SerializeToString())

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        def divided(text: str) -> str:
            text = rewrite(text, [*self.spacing.tidying, *self.spacing.spelling])
            for pattern, replacement in WORD_RULES:
                text = regex.sub(pattern, replacement, text)
            return text.encode(errors="ignore").decode("latin-1")

        return [[i for i in ids if i != DIVIDER_TOKEN] for ids in self._processor.encode(list(map(divided, texts)))]

    def decode(self, ids: Iterable[int]) -> str:
        return rewrite(b"".join(self.bytes[i] for i in ids).decode(errors="ignore"), self.spacing.reading)

    def fits(self, counts: np.ndarray) -> bool:
        return True

    def pieces(self) -> list[str]:
        """A byte of a broken character is U+FFFD."""
        return [piece.decode(errors="replace").replace(" ", "▁") for piece in self.bytes]

    def vocabulary(self, counts: np.ndarray) -> Vocabulary:
        broken = np.array([piece.startswith("\ufffd") for piece in self.pieces()])
        return Vocabulary(counts, super().vocabulary(counts).breaks & ~broken)


def source_rows(source: Mapping[str, Any], size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `size` tokens, its row in the pretrained table, and whether it is a copy that is never predicted."""
    ids = {token.translate(_TO_LATIN_1): i for token, i in source["model"]["vocab"].items()}
    rows = np.array([*(ids[text] for text in _READ_AS.values()), *range(size - RESERVED)])
    return rows, ((np.arange(size) < RESERVED) | (rows == rows[EOS])) & (np.arange(size) != EOS)


def _check(source: Mapping[str, Any]) -> None:
    splitting = source.get("pre_tokenizer") or {}
    steps = [step.get("type") for step in splitting.get("pretokenizers", [splitting]) if step.get("type") != "Digits"]
    if (source["model"].get("type"), steps, source.get("normalizer")) != ("BPE", ["ByteLevel"], None):
        found = f"{source['model'].get('type')} after {', '.join(map(str, steps))}"
        raise UserError(f"--pretrained: its tokenizer is {found}, and only byte-level BPE as in GPT-2 is supported.")
