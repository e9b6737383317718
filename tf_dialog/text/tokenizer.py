"""Text <-> token ids. `text/graph.py` applies the same rules and the same SentencePiece model in the graph."""

import dataclasses
import functools
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sentencepiece

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting

PAD, UNK, BOS, EOS = range(4)
MASK = "█"  # Stands for an e-mail address or a long number. No token that holds it is ever generated.
CJK = "\u3040-\u30ff\u3400-\u9fff"
_CONTRACTIONS = ["'s", "'t", "'m", "'d", "'re", "'ve", "'ll"]

# (pattern, replacement) pairs that mean the same to Python's `re` and to TensorFlow's RE2.
Rules = Sequence[tuple[str, str]]
_ODD_BLANK = "[\\x00-\\x1f\x7f-\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u2581\u3000\ufeff]"
BLANK = f"(?: |{_ODD_BLANK})"
SPACES: Rules = [(_ODD_BLANK, " "), ("  +", " "), ("^ | $", "")]
NATURAL_SPACING: Rules = [
    (r" ?’ ?(s|t|m|d|re|ve|ll)\b", r"'\1"),
    (r" ([,.!?;:]+)( |$)", r"\1\2"),
]
_WORD_SPACING: Rules = [(r"([,.!?;:]+)( |$)", r" \1\2"), (r'(["()])', r" \1 "), *SPACES]
_CLOSE_BRACKETS: Rules = [(r'" ([^"]*) "', r'"\1"'), (r"\( ", "("), (r" \)", ")")]
# A word looks the same first in a turn as later, so that a keyword can fall anywhere. Chinese has no spaces.
_LEADING_SPACE: Rules = [(f"^([^{CJK}])", r" \1")]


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

    def __init__(self, model: bytes, kind: str) -> None:
        self.model, self.kind = model, kind
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.size: int = self._processor.get_piece_size()

    @classmethod
    def train(cls, turns: Iterable[str], settings: TokenizerSettings) -> Tokenizer:
        """Learns from all of `turns`, which are held in memory: give a sample of a large corpus."""
        model, kind = io.BytesIO(), settings.tokenizer
        rules = [*SPACES, *NATURAL_SPACING, *spelling_rules(kind)]
        sentencepiece.set_min_log_level(2)
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(rewrite(turn[:1000], rules) for turn in turns),
                model_writer=model,
                model_type={"subword": "bpe", "word": "word", "character": "char"}[kind],
                vocab_size=settings.vocab_size,
                hard_vocab_limit=False,
                byte_fallback=kind == "subword",
                user_defined_symbols=_CONTRACTIONS if kind == "subword" else [],
                character_coverage=0.9995 if kind == "subword" else 1.0,
                # No NFKC: it would turn Chinese punctuation into ASCII. With no rule at all, loading logs a line.
                normalizer=sentencepiece.SentencePieceNormalizer(norm_map=[("\t", " ")], escape_whitespaces=True),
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
        return cls(model.getvalue(), kind)

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """Token ids, without end marks."""
        rules = [*SPACES, *NATURAL_SPACING, *spelling_rules(self.kind)]
        return self._processor.encode([rewrite(text, rules) for text in texts])

    def decode(self, ids: Iterable[int]) -> str:
        return rewrite(self._processor.decode([int(i) for i in ids]), reading_rules(self.kind))

    def can_spell(self, term: str) -> bool:
        return MASK not in term and self.decode(self.encode([term])[0]) == term

    def pieces(self) -> list[str]:
        """Each token's text, with `▁` for a space. Control and byte tokens are empty."""
        return [
            "" if i <= EOS or self._processor.is_byte(i) else self._processor.id_to_piece(i) for i in range(self.size)
        ]

    def vocabulary(self, counts: np.ndarray) -> Vocabulary:
        breaks = np.array([bool(re.match(rf"[{CJK}]|[^\w'’-]", piece)) for piece in self.pieces()])
        breaks[EOS] = True
        breaks[UNK] = self.kind != "subword"
        return Vocabulary(counts, breaks)


def spelling_rules(kind: str) -> Rules:
    """From tidy text to what SentencePiece is given."""
    return [*_WORD_SPACING, ("^(.)", r" \1")] if kind == "word" else _LEADING_SPACE


def reading_rules(kind: str) -> Rules:
    """From what SentencePiece gives back to natural text."""
    return [*SPACES, *_CLOSE_BRACKETS, *NATURAL_SPACING] if kind == "word" else SPACES


def rewrite(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = _compiled(pattern).sub(replacement, text)
    return text


_compiled = functools.cache(functools.partial(re.compile, flags=re.ASCII))
