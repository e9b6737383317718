"""Text <-> tokens inside the graph, by the rules of `text/tokenizer.py`. No text can make these ops fail."""

import tensorflow as tf
import tensorflow_text

from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.spacing import BLANK, SPACES, Rewrites
from tf_dialog.text.tokenizer import EOS, MASK, UNK, Tokenizer

BYTES_A_TOKEN = 16  # Text is cut to this many bytes for each token that can be used, before any work is done on it.


class GraphTokenizer(tf.Module):
    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._pieces = tensorflow_text.SentencepieceTokenizer(tokenizer.model, add_eos=True)
        self._spacing = tokenizer.spacing

    def history(self, contexts: tf.Tensor, max_turns: int, max_tokens: int) -> tuple[History, tf.Tensor]:
        """The latest tokens of the latest turns of `contexts [B]`, which `latest` gave, and those turns' text."""
        places, turns, _ = tf.raw_ops.StringSplitV2(input=contexts, sep="\n")
        owners, positions = tf.unstack(tf.cast(places, tf.int32), axis=1)
        counts = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, tf.size(contexts))
        turns = tf.gather(turns, tf.where(positions >= tf.gather(counts, owners) - max_turns)[:, 0])
        tokens = self._encode(rewrite(turns, self._spacing.tidying), max_tokens + 1, from_end=True)
        return History(*tokens, tf.minimum(counts, max_turns)), turns

    def replies(self, texts: tf.Tensor, max_tokens: int) -> Replies:
        """The first tokens of `texts [B]`."""
        return self._encode(rewrite(earliest(texts, max_tokens), self._spacing.tidying), max_tokens + 1)

    def keywords(self, texts: tf.Tensor, limits: tf.Tensor, max_tokens: int) -> tuple[Replies, tf.Tensor]:
        """The tokens of `texts [n]`, and their tidied text. Both are empty unless it can be spelled within `limits`."""
        tidy = rewrite(valid := earliest(texts, max_tokens), SPACES)
        tokens, lengths = self._encode(tidy, max_tokens + 2)
        usable = (valid == texts) & (self.text(tokens) == tidy) & (lengths - 1 <= limits)
        usable &= ~tf.reduce_any(tokens == UNK, 1) & ~tf.strings.regex_full_match(tidy, f".*{MASK}.*")
        return Replies(tokens, tf.where(usable, lengths - 1, 0)), tf.where(usable, tidy, "")

    def text(self, tokens: tf.Tensor) -> tf.Tensor:
        """[n, T] -> [n]. Padding and end marks spell nothing."""
        splits = tf.cast(tf.range(tf.shape(tokens)[0] + 1) * tf.shape(tokens)[1], tf.int64)
        rows = tf.RaggedTensor.from_row_splits(tf.reshape(tokens, [-1]), splits, validate=False)
        return rewrite(self._pieces.detokenize(rows), self._spacing.reading)

    def _encode(self, texts: tf.Tensor, most: int, *, from_end: bool = False) -> Replies:
        rows = self._pieces.tokenize(rewrite(texts, self._spacing.spelling))
        splits = tf.cast(rows.row_splits, tf.int32)
        lengths = tf.minimum(splits[1:] - splits[:-1], most)
        starts, steps = splits[1:] - lengths if from_end else splits[:-1], tf.range(tf.reduce_max(lengths))
        real = steps < lengths[:, None]
        return Replies(tf.where(real, tf.gather(rows.values, tf.where(real, starts[:, None] + steps, 0)), EOS), lengths)


def latest(contexts: tf.Tensor, tokens: int) -> tf.Tensor:
    """As much of the end of each context as so many tokens can hold. Blank lines are no turns."""
    most = tokens * BYTES_A_TOKEN
    starts = tf.maximum(tf.strings.length(contexts) - most, 0)
    ends = _valid(tf.strings.substr(contexts, starts, tf.fill(tf.shape(contexts), most)))
    return rewrite(ends, [(f"^{BLANK}+|{BLANK}+$", ""), (f"{BLANK}*\n{BLANK}*", "\n")])


def earliest(texts: tf.Tensor, tokens: int) -> tf.Tensor:
    """As much of the start of each text as so many tokens can hold."""
    return _valid(tf.strings.substr(texts, 0, tokens * BYTES_A_TOKEN))


def rewrite(texts: tf.Tensor, rules: Rewrites) -> tf.Tensor:
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def _valid(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
