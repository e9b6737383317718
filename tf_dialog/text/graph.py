"""Text <-> tokens inside the graph, by the rules of `text/tokenizer.py`. No text can make these ops fail."""

import tensorflow as tf
import tensorflow_text

from tf_dialog.text.byte_level import DIVIDER_TOKEN, WORD_RULES, ByteTokenizer
from tf_dialog.text.sequences import Replies
from tf_dialog.text.spacing import SPACES, Rewrites
from tf_dialog.text.tokenizer import EOS, MASK, UNK, Tokenizer

BYTES_A_TOKEN = 16  # Text is cut to this many bytes for each token that can be used, before any work is done on it.


class GraphTokenizer(tf.Module):
    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._pieces = tensorflow_text.SentencepieceTokenizer(tokenizer.model, add_eos=True)
        self._spacing = tokenizer.spacing

    def turns(self, texts: tf.Tensor, max_tokens: int) -> Replies:
        """The latest tokens of `texts [N]`."""
        return self._encode(rewrite(texts, self._spacing.tidying), max_tokens + 1, from_end=True)

    def replies(self, texts: tf.Tensor, max_tokens: int) -> Replies:
        """The first tokens of `texts [B]`."""
        return self._encode(rewrite(earliest(texts, max_tokens), self._spacing.tidying), max_tokens + 1)

    def keywords(self, texts: tf.Tensor, limits: tf.Tensor, max_tokens: int) -> tuple[Replies, tf.Tensor]:
        """The tokens of `texts [n]`, and their tidied text. Both are empty unless it can be spelled within `limits`."""
        tidy = rewrite(whole := earliest(texts, max_tokens), SPACES)
        tokens, lengths = self._encode(tidy, max_tokens + 2)
        usable = (whole == texts) & (self.text(tokens) == tidy) & (lengths - 1 <= limits)
        usable &= ~tf.reduce_any(tokens == UNK, 1) & ~tf.strings.regex_full_match(tidy, f".*{MASK}.*")
        return Replies(tokens, tf.where(usable, lengths - 1, 0)), tf.where(usable, tidy, "")

    def text(self, tokens: tf.Tensor) -> tf.Tensor:
        """[n, T] -> [n]. Padding and end marks spell nothing."""
        splits = tf.cast(tf.range(tf.shape(tokens)[0] + 1) * tf.shape(tokens)[1], tf.int64)
        rows = tf.RaggedTensor.from_row_splits(tf.reshape(tokens, [-1]), splits, validate=False)
        return rewrite(self._pieces.detokenize(rows), self._spacing.reading)

    def _encode(self, texts: tf.Tensor, most: int, *, from_end: bool = False) -> Replies:
        tokens, splits = self._tokenize(rewrite(texts, self._spacing.spelling))
        lengths = tf.minimum(splits[1:] - splits[:-1], most)
        starts, steps = splits[1:] - lengths if from_end else splits[:-1], tf.range(tf.reduce_max(lengths))
        real = steps < lengths[:, None]
        return Replies(tf.where(real, tf.gather(tokens, tf.where(real, starts[:, None] + steps, 0)), EOS), lengths)

    def _tokenize(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """All the texts' tokens, and where each text's start and end among them."""
        rows = self._pieces.tokenize(texts)
        return rows.values, tf.cast(rows.row_splits, tf.int32)


class ByteGraphTokenizer(GraphTokenizer):
    """By the rules of `text/byte_level.py`."""

    def __init__(self, tokenizer: ByteTokenizer) -> None:
        super().__init__(tokenizer)
        self._bytes = tf.constant(tokenizer.bytes)

    def text(self, tokens: tf.Tensor) -> tf.Tensor:
        return rewrite(valid(tf.strings.reduce_join(tf.gather(self._bytes, tokens), 1)), self._spacing.reading)

    def _tokenize(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        divided = rewrite(texts, [(pattern, new.replace(r"\g<0>", r"\0")) for pattern, new in WORD_RULES])
        tokens, splits = super()._tokenize(tf.strings.unicode_transcode(divided, "ISO-8859-1", "UTF-8"))
        kept = tokens != DIVIDER_TOKEN
        return tf.gather_nd(tokens, tf.where(kept)), tf.gather(
            tf.pad(tf.cumsum(tf.cast(kept, tf.int32)), [[1, 0]]), splits
        )


def graph_tokenizer(tokenizer: Tokenizer) -> GraphTokenizer:
    return ByteGraphTokenizer(tokenizer) if isinstance(tokenizer, ByteTokenizer) else GraphTokenizer(tokenizer)


def earliest(texts: tf.Tensor, tokens: int) -> tf.Tensor:
    """As much of the start of each text as so many tokens can hold."""
    return valid(tf.strings.substr(texts, 0, tokens * BYTES_A_TOKEN))


def rewrite(texts: tf.Tensor, rules: Rewrites) -> tf.Tensor:
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def valid(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
