"""Text <-> tokens inside the graph, by the rules of `text/tokenizer.py`. No text can make these ops fail."""

import tensorflow as tf
import tensorflow_text

from tf_dialog.text import tokenizer as python
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import BLANK, EOS, MASK, NATURAL_SPACING, SPACES, UNK, Rules, Tokenizer

BYTES_A_TOKEN = 16  # Text is cut to this many bytes for each token that can be used, before any work is done on it.


class GraphTokenizer(tf.Module):
    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._pieces = tensorflow_text.SentencepieceTokenizer(tokenizer.model, add_eos=True)
        self._kind = tokenizer.kind

    def history(self, contexts: tf.Tensor, max_turns: int, max_tokens: int) -> tuple[History, tf.Tensor]:
        """The latest tokens of the latest turns of `contexts [B]`, and those turns' text. Blank lines are no turns."""
        most = max_turns * max_tokens * BYTES_A_TOKEN
        latest = tf.strings.substr(
            contexts, tf.maximum(tf.strings.length(contexts) - most, 0), tf.fill(tf.shape(contexts), most)
        )
        tidy = rewrite(_valid(latest), [(f"^{BLANK}+|{BLANK}+$", ""), (f"{BLANK}*\n{BLANK}*", "\n")])
        places, turns, _ = tf.raw_ops.StringSplitV2(input=tidy, sep="\n")
        owners, positions = tf.unstack(tf.cast(places, tf.int32), axis=1)
        counts = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, tf.size(contexts))
        turns = tf.gather(turns, tf.where(positions >= tf.gather(counts, owners) - max_turns)[:, 0])
        tokens = self._encode(rewrite(turns, [*SPACES, *NATURAL_SPACING]), max_tokens + 1, latest=True)
        return History(*tokens, tf.minimum(counts, max_turns)), turns

    def replies(self, texts: tf.Tensor, max_tokens: int) -> Replies:
        """The first tokens of `texts [B]`."""
        first = _valid(tf.strings.substr(texts, 0, max_tokens * BYTES_A_TOKEN))
        return self._encode(rewrite(first, [*SPACES, *NATURAL_SPACING]), max_tokens + 1)

    def keywords(self, texts: tf.Tensor, limits: tf.Tensor, max_tokens: int) -> tuple[Replies, tf.Tensor]:
        """The tokens of `texts [n]`, and their tidied text. Both are empty unless it can be spelled within `limits`."""
        first = tf.strings.substr(texts, 0, max_tokens * BYTES_A_TOKEN)
        tidy = rewrite(valid := _valid(first), SPACES)
        tokens, lengths = self._encode(tidy, max_tokens + 2)
        usable = (valid == texts) & (self.text(tokens) == tidy) & (lengths - 1 <= limits)
        usable &= ~tf.reduce_any(tokens == UNK, 1) & ~tf.strings.regex_full_match(tidy, f".*{MASK}.*")
        return Replies(tokens, tf.where(usable, lengths - 1, 0)), tf.where(usable, tidy, "")

    def text(self, tokens: tf.Tensor) -> tf.Tensor:
        """[n, T] -> [n]. Padding and end marks spell nothing."""
        splits = tf.cast(tf.range(tf.shape(tokens)[0] + 1) * tf.shape(tokens)[1], tf.int64)
        rows = tf.RaggedTensor.from_row_splits(tf.reshape(tokens, [-1]), splits, validate=False)
        return rewrite(self._pieces.detokenize(rows), python.reading_rules(self._kind))

    def _encode(self, texts: tf.Tensor, most: int, *, latest: bool = False) -> Replies:
        rows = self._pieces.tokenize(rewrite(texts, python.spelling_rules(self._kind)))
        splits = tf.cast(rows.row_splits, tf.int32)
        lengths = tf.minimum(splits[1:] - splits[:-1], most)
        starts, steps = splits[1:] - lengths if latest else splits[:-1], tf.range(tf.reduce_max(lengths))
        real = steps < lengths[:, None]
        return Replies(tf.where(real, tf.gather(rows.values, tf.where(real, starts[:, None] + steps, 0)), EOS), lengths)


def rewrite(texts: tf.Tensor, rules: Rules) -> tf.Tensor:
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def _valid(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
