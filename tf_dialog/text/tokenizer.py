"""Text <-> token ids. `text/graph.py` applies the same rules and the same SentencePiece model in the graph."""

import dataclasses
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import sentencepiece

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting
from tf_dialog.text.placeholders import PLACEHOLDER
from tf_dialog.text.spacing import CJK, LINE_BREAK, Spacing, rewrite

PAD, UNK, BOS, EOS = range(4)
MASK = "█"  # Runs of formats 1 and 2 learned it in place of private values. It is never generated.
_CONTRACTIONS = ["'s", "'t", "'m", "'d", "'re", "'ve", "'ll"]
_MOST_BYTES = _MOST_UNKNOWN_WORDS = 0.2  # of the tokens, for a tokenizer to fit a text


@dataclasses.dataclass(frozen=True)
class TokenizerSettings(Settings):
    """Tokens"""

    tokenizer: str = setting("subword", "What a token is.", choices=("subword", "word", "character"))
    vocab_size: int = setting(8000, "The most tokens to learn; small data gives fewer.", least=16, most=1_000_000)


class Vocabulary(NamedTuple):
    """What a model needs to know about its tokens, each `[V]`."""

    counts: np.ndarray  # occurrences in the training turns
    breaks: np.ndarray  # whether a word is complete when this token comes next


class Tokenizer:
    """A SentencePiece model that keeps case, accents and punctuation as they were written."""

    def __init__(self, model: bytes, kind: str, lines: bool = False) -> None:
        """With `lines` it keeps line breaks too."""
        self.model, self.kind, self.lines, self.spacing = model, kind, lines, Spacing.of(kind, lines)
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.size: int = self._processor.get_piece_size()

    @classmethod
    def train(cls, turns: Iterable[str], settings: TokenizerSettings) -> Tokenizer:
        """Learns from all of `turns`, which are held in memory: give a sample of a large corpus."""
        model, kind = io.BytesIO(), settings.tokenizer
        turns = [turn[:1000] for turn in turns]
        lines = any(LINE_BREAK in turn for turn in turns)
        tidying, spelling, _ = Spacing.of(kind, lines)
        # A placeholder is one token, so that it is copied whole. Only those that the text uses take up a place.
        found = (match for turn in turns if "[" in turn for match in re.findall(f" ?{PLACEHOLDER.pattern}", f" {turn}"))
        symbols = [*sorted({symbol.replace(" ", "▁") for symbol in found}), *LINE_BREAK * lines]
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(rewrite(turn, [*tidying, *spelling]) for turn in turns),
                model_writer=model,
                model_type={"subword": "bpe", "word": "word", "character": "char"}[kind],
                vocab_size=settings.vocab_size,
                hard_vocab_limit=False,
                byte_fallback=kind == "subword",
                split_digits=kind == "subword",  # Or "$56;" would be a token, and could not be copied as "$56,".
                user_defined_symbols={"subword": _CONTRACTIONS + symbols, "word": [], "character": symbols}[kind],
                character_coverage=0.9995 if kind == "subword" else 1.0,
                normalizer=plain_normalizer(spaces=not lines),
                max_sentence_length=8192,
                pad_id=PAD,
                unk_id=UNK,
                bos_id=BOS,
                eos_id=EOS,
            )
        except RuntimeError as error:
            if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
                raise UserError(f"--vocab_size={settings.vocab_size}: this text needs {needed[1]} or more.") from None
            raise
        return cls(model.getvalue(), kind, lines)

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """Token ids, without end marks."""
        rules = [*self.spacing.tidying, *self.spacing.spelling]
        return self._processor.encode([rewrite(text, rules) for text in texts])

    def decode(self, ids: Iterable[int]) -> str:
        return rewrite(self._processor.decode([int(i) for i in ids]), self.spacing.reading)

    def can_spell(self, term: str) -> bool:
        return MASK not in term and self.decode(self.encode([term])[0]) == term

    def fits(self, counts: np.ndarray) -> bool:
        """Whether a text in which each token occurs so often is of a kind that this tokenizer was made for."""
        if self.kind == "subword":
            return counts[list(map(self._processor.is_byte, range(self.size)))].sum() <= _MOST_BYTES * counts.sum()
        return counts[UNK] <= (_MOST_UNKNOWN_WORDS * counts.sum() if self.kind == "word" else 0)

    def pieces(self) -> list[str]:
        """Each token's text, with `▁` for a space. Control tokens are empty, and a byte is its Latin-1 character."""
        pieces = self._processor.id_to_piece(list(range(self.size)))
        spelled = [chr(int(piece[1:-1], 16)) if self._processor.is_byte(i) else piece for i, piece in enumerate(pieces)]
        return [""] * (EOS + 1) + spelled[EOS + 1 :]

    def vocabulary(self, counts: np.ndarray) -> Vocabulary:
        breaks = np.array([bool(re.match(rf"[{CJK}]|[^\w'’-]", piece)) for piece in self.pieces()])
        breaks[list(map(self._processor.is_byte, range(self.size)))] = False
        breaks[EOS] = True
        breaks[UNK] = self.kind != "subword"
        return Vocabulary(counts, breaks)


def plain_normalizer(*, spaces: bool) -> sentencepiece.SentencePieceNormalizer:
    """No NFKC: it would turn Chinese punctuation into ASCII. With no rule at all, loading logs a line."""
    sentencepiece.set_min_log_level(2)
    return sentencepiece.SentencePieceNormalizer(
        norm_map=[("\t", " ")], escape_whitespaces=True, add_dummy_prefix=spaces, remove_extra_whitespaces=spaces
    )
