"""From a signature's `context` and `roles` to what the generator, the scorer and the guards know of a conversation."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_dialog.data.batches import OPENING
from tf_dialog.data.preparation import Prepared
from tf_dialog.decoding.loop import take
from tf_dialog.generators.generator import Cache
from tf_dialog.layers.noise import Noise
from tf_dialog.models.model import DialogueModel
from tf_dialog.replying.guards import Conversations
from tf_dialog.replying.options import TEXT
from tf_dialog.replying.settings import MOST_TOKENS
from tf_dialog.text.graph import earliest, graph_tokenizer, rewrite
from tf_dialog.text.graph_masking import GraphMasker, Unmasked, hashed
from tf_dialog.text.messages import Messages
from tf_dialog.text.roles import Role
from tf_dialog.text.sequences import History, Replies

_MESSAGES_REMEMBERED = 32  # by the guards, even where the model reads fewer
_TURNS_COMPARED = 8  # with each candidate


class Contexts(NamedTuple):
    """B conversations, as the signatures take them."""

    texts: tf.Tensor  # [B] a message a line
    roles: tf.Tensor  # [B] a letter a line, or none
    typed: tf.Tensor  # [B] what the reply is to start with

    @classmethod
    def of(cls, texts: tf.Tensor, roles: tf.Tensor | None = None, typed: tf.Tensor | None = None) -> Contexts:
        return cls(texts, *(tf.fill(tf.shape(texts), "") if given is None else given for given in (roles, typed)))


CONTEXT_SPECS = Contexts(TEXT, TEXT, TEXT)


class Reading(NamedTuple):
    """B contexts, encoded."""

    cache: Cache
    encoding: Any  # the scorer's
    conversations: Conversations
    seeds: tf.Tensor  # [B] a hash of the last turn, so that contexts do not share their luck
    typed: tf.Tensor  # [B] masked


class Reader:
    def __init__(self, model: DialogueModel, data: Prepared) -> None:
        self.model, self.tokenizer = model, graph_tokenizer(data.tokenizer)
        self.masker = GraphMasker(public) if (public := data.public) else Unmasked()
        # Each is traced once, however many signatures call it.
        self.read = tf.function(self._read, input_signature=[CONTEXT_SPECS], autograph=False)
        self._messages = tf.function(self._parse, input_signature=[CONTEXT_SPECS], autograph=False)

    def select(self, reading: Reading, rows: tf.Tensor) -> Reading:
        return Reading(self.model.generator.select(reading.cache, rows), *take(reading[1:], rows))

    def tokens(self, contexts: Contexts, replies: tf.Tensor) -> Replies:
        """Of `replies [B]`, each masked as the next turn of its context."""
        replies = rewrite(earliest(replies, MOST_TOKENS), [("\n", " ")])
        return self.tokenizer.replies(self.masker.mask_replies(self._messages(contexts).joined(), replies), MOST_TOKENS)

    def last_turns(self, contexts: Contexts) -> tf.Tensor:
        messages = self._messages(contexts)
        return messages.rewritten(self.masker.mask(messages.joined())[0]).turns(1)[:, 0]

    def _parse(self, contexts: Contexts) -> Messages:
        messages = Messages.parse(contexts.texts, contexts.roles)
        recent = messages.ages() < max(self.model.generator.turns_read, _MESSAGES_REMEMBERED)
        return messages.cut(recent).shortened(2 * self.model.settings.max_turn_tokens)

    def _read(self, contexts: Contexts) -> Reading:
        messages, generator, scorer = self._messages(contexts), self.model.generator, self.model.scorer
        # Half a word would be taken for a name, so the last that was typed is not masked.
        words, unfinished = rewrite(contexts.typed, [("[^ ]+$", "")]), rewrite(contexts.typed, [("^.* ", "")])
        masked, values = self.masker.mask(messages.joined() + "\n" + words)
        masked += unfinished
        messages = messages.rewritten(rewrite(masked, [("\n.*$", "")]))
        turns, history = messages.turns(_TURNS_COMPARED), self._history(messages)
        noise, last = Noise(hashed(turns[:, 0])), tf.cumsum(history.dialogue_lengths) - 1
        cache = generator.prefill(history, noise)
        encoding = take(scorer.encode(history, generator.encoding(cache)), last) if scorer else ()
        conversations, typed = Conversations(turns, masked, values), rewrite(masked, [(".*\n", "")])
        return Reading(generator.select(cache, last), encoding, conversations, noise.seeds, typed)

    def _history(self, messages: Messages) -> History:
        generator, settings = self.model.generator, self.model.settings
        if not settings.read_facts:
            messages = messages.keep(~messages.facts)
        messages = messages.cut(messages.ages() < generator.turns_read)
        if generator.tokens_read:
            lengths = self.tokenizer.turns(messages.texts, settings.max_turn_tokens).lengths + OPENING
            messages = messages.cut(messages.ages(lengths) < generator.tokens_read)
        following = tf.where(
            messages.ages() == 0, int(Role.ASSISTANT), tf.concat([messages.roles[1:], messages.roles[:1]], 0)
        )
        roles = tf.stack([messages.roles, following], 1)
        return History(*self.tokenizer.turns(messages.texts, settings.max_turn_tokens), messages.counts, roles)
