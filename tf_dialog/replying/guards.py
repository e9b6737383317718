"""What every candidate must pass, as text, whichever generator and tokenizer wrote it."""

import enum
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.data.preparation import Prepared
from tf_dialog.replying.censor import censor
from tf_dialog.replying.figures import FigureGuard
from tf_dialog.replying.lexicon import Lexicon
from tf_dialog.replying.profanity import unused_profanity
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.replying.words import Words
from tf_dialog.text.dictionary import english_words
from tf_dialog.text.graph import rewrite
from tf_dialog.text.graph_masking import Unmasked
from tf_dialog.text.placeholders import BLANK_TO_FILL
from tf_dialog.text.spacing import BLANK

_SURE = math.log(0.2)  # A reply as likely as this may repeat an earlier turn, as "Bye." does.
_CLOSE_GAPS = [
    (r"(\S) {2,}", r"\1 "),
    (r" ([,.!?;:])( |$)", r"\1\2"),
    (r"^[ ,;:]+| $", ""),
    (rf"^(?:\pP|{BLANK})*$", "…"),
]


class Fault(enum.IntEnum):
    """A candidate loses to all that have a lesser fault, whatever their scores."""

    NONE = 0
    REPEATS_A_TURN = 1
    HAS_A_BLANK = 2
    LOST_A_WORD = 3  # one that is banned, or unknown
    CUT_OFF = 4


class Conversations(NamedTuple):
    """What the guards know of B contexts."""

    turns: tf.Tensor  # [B, F] the latest first, masked; "" where there are no more
    texts: tf.Tensor  # [B] masked, with the facts and whatever the reply is to start with
    values: tf.Tensor  # [B, P] what each placeholder stands for


class Unchecked(NamedTuple):
    """K candidates for each context, as the model wrote them. Each is `[B * K]`."""

    texts: tf.Tensor
    keywords: tf.Tensor
    finished: tf.Tensor
    log_probs: tf.Tensor


class Checked(NamedTuple):
    texts: tf.Tensor  # [B * K] as they are shown
    faults: tf.Tensor  # [B * K]
    words: Words  # of the candidates, as written
    heard: Words  # of the turns


class Guards(tf.Module):
    def __init__(self, masker: Unmasked, lexicon: Lexicon, figures: FigureGuard, banned_words: Sequence[str]) -> None:
        super().__init__()
        self.masker, self._lexicon, self._figures, self._banned_words = masker, lexicon, figures, tuple(banned_words)

    @classmethod
    def fit(cls, masker: Unmasked, data: Prepared, settings: DecodingSettings, *, pretrained: bool) -> Guards:
        """A `pretrained` generator knows more words than the training data does, good and bad."""
        texts = (text for d in data.dialogues("train") for text in (*d.turns, *(fact for _, fact in d.facts)))
        replies = (turn for d in data.dialogues("train") for turn in itertools.compress(d.turns, d.learned))
        banned = [*settings.banned_words, *(unused_profanity(replies) if pretrained and settings.ban_profanity else ())]
        lexicon = Lexicon(itertools.chain(english_words() if pretrained else (), texts))
        return cls(masker, lexicon, FigureGuard(data.dialogues("train")), banned)

    def bans(self, texts: tf.Tensor) -> tf.Tensor:
        return censor(texts, self._banned_words) != texts

    def check(self, written: Unchecked, rows: tf.Tensor, conversations: Conversations, steered: tf.Tensor) -> Checked:
        """`rows [B * K]` gives each candidate's context, and `steered` whether the caller chose its keyword."""
        words, heard, asked = Words.of(written.texts), Words.of(conversations.turns), Words.of(written.keywords)
        told = Words.of(conversations.texts)
        owners = tf.concat([told.rows, tf.gather(rows, asked.rows)], 0)
        given = Words(owners, owners, tf.concat([told.hashes, asked.hashes], 0))
        known = self._lexicon.cut_unknown(written.texts, words, rows, given)
        steering = tf.strings.unsorted_segment_join(
            tf.where(steered, written.keywords, ""), rows, tf.size(conversations.texts), " "
        )
        decent = censor(known, self._banned_words)  # before a banned word can be taken for a name
        supported = self._figures.blank(decent, rows, conversations.texts + " " + steering)
        restored = self.masker.restore(supported, conversations.values, rows, steered)
        allowed = censor(restored, self._banned_words)
        cut = (decent != written.texts) | (allowed != restored) | (allowed == "")  # Half a character is none.
        said_before = tf.reduce_any(
            _letters(written.texts)[:, None] == tf.gather(_letters(conversations.turns), rows), 1
        )
        found = {
            Fault.REPEATS_A_TURN: said_before & (written.log_probs < _SURE),
            Fault.HAS_A_BLANK: tf.strings.regex_full_match(restored, f"(?s).*{BLANK_TO_FILL}.*"),
            Fault.LOST_A_WORD: cut,
            Fault.CUT_OFF: ~written.finished,
        }
        faults = tf.reduce_max([int(fault) * tf.cast(has, tf.int32) for fault, has in found.items()], 0)
        closed = rewrite(tf.where(cut, allowed, ""), _CLOSE_GAPS)
        cut &= ~tf.strings.regex_full_match(written.keywords, ".* [,.!?;:].*")  # Its own gap must stay.
        return Checked(tf.where(cut, closed, allowed), faults, words, heard)


def _letters(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(rewrite(texts, [(r"[\pP\s]+", "")]), "utf-8")
