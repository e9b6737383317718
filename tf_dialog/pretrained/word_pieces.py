"""Lets a pretrained encoder read another model's tokens, so that a training step needs no text."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from scipy import sparse

from tf_dialog.errors import UserError
from tf_dialog.text.tokenizer import BOS, EOS

# For each kind of vocabulary: what marks a word's first piece and its later ones, and the tokens around a sentence.
_MARKS = {"WordPiece": ("", "##", "[CLS]", "[SEP]"), "Unigram": ("▁", "", "<s>", "</s>")}


def translation(pieces: Sequence[str], tokenizer: Mapping[str, Any], size: int) -> sparse.csr_array:
    """[len(pieces), size]: each row averages the tokens of the encoder's `tokenizer` that spell one of `pieces`."""
    model, normalizer = tokenizer["model"], tokenizer.get("normalizer") or {}
    kind = model.get("type", "WordPiece")
    if kind not in _MARKS:
        raise UserError(f"--encoder: its tokenizer is {kind}, and only {' and '.join(_MARKS)} are supported.")
    first, later, start, end = _MARKS[kind]
    ids = model["vocab"] if kind == "WordPiece" else {piece: i for i, (piece, _) in enumerate(model["vocab"])}

    def spell(piece: str) -> list[int]:
        """By the longest match, as WordPiece does."""
        text, found, marks = piece.replace("▁", ""), [], (first, later) if piece.startswith("▁") else (later, first)
        if normalizer.get("lowercase"):
            text = "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
        while text:
            order = marks if text[0].isalnum() else ("", first)
            options = ((mark + text[:n], n) for mark in order for n in range(len(text), 0, -1))
            token, length = next((option for option in options if option[0] in ids), (None, 1))
            found += [ids[token]] if token else []
            text, marks = text[length:], (later, first)
        return found

    spelled = list(map(spell, pieces))
    spelled[BOS], spelled[EOS] = [ids[start]], [ids[end]]
    shares, rows, columns = zip(*((1 / len(own), row, i) for row, own in enumerate(spelled) for i in own), strict=True)
    return sparse.csr_array((shares, (rows, columns)), shape=(len(pieces), size), dtype="float32")
