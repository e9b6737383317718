import itertools

import numpy as np
import tensorflow as tf
import tiny
from hypothesis import given
from hypothesis import strategies as st

from tf_dialog.data.batches import Batcher
from tf_dialog.data.corpus import Corpus, key
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.text.tokenizer import EOS


def numbered(dialogues):
    """Turn t of dialogue d is the tokens [d + 10, t + 10, EOS]."""
    tokens = [[d + 10, t + 10, EOS] for d, learned in enumerate(dialogues) for t in range(len(learned) + 1)]
    learned = [flag for flags in dialogues for flag in (False, *flags)]
    return Corpus.of_text(
        np.int32(tokens).ravel(),
        np.full(len(tokens), 3, np.int32),
        np.array(learned),
        np.int32([len(d) + 1 for d in dialogues]),
    )


@given(
    st.lists(st.lists(st.booleans(), max_size=12).map(lambda flags: [*flags, True]), min_size=2, max_size=9),
    st.integers(1, 8),
)
def test_an_epoch_holds_each_learned_reply_once_after_the_turn_it_answers(dialogues, size):
    seen = []
    for batch in Batcher(numbered(dialogues), size, max_turns=3, max_tokens=4).epoch():
        learned = batch.replies.lengths > 0
        replies = batch.replies.tokens[learned]
        assert batch.history.dialogue_lengths.sum() == len(learned) <= size
        assert (batch.history.turns[learned] + [0, 1, 0, 0, 0] == replies).all()
        assert (batch.distractors.tokens[learned][:, 0] != replies[:, 0]).all()
        assert (batch.total_replies, batch.total_tokens) == (len(replies), 3 * len(replies))
        seen += (replies[:, :2] - 10).tolist()
    assert sorted(seen) == [[d, t + 1] for d, flags in enumerate(dialogues) for t, flag in enumerate(flags) if flag]


def test_a_long_reply_keeps_its_start_and_a_long_query_its_end():
    batch = next(Batcher(numbered([[True]]), 4, max_turns=3, max_tokens=1).epoch())
    assert (batch.history.turns.tolist(), batch.replies.tokens.tolist()) == ([[10, EOS]], [[10, 11]])


def test_a_row_carries_its_dialogues_id_speakers_roles_and_facts():
    turns, facts = ["I am cold.", "Ask Bo.", "Thank you!"], [(0, "Good luck."), (1, "the blanket")]
    dialogue = Dialogue(turns, [False, True, False], "t7", ["Ada", "Cy", "Ada"], "uau", facts)
    corpus = Corpus.encode([dialogue], tiny.tokenizer()).with_facts()
    history, replies, *_, details, _ = next(Batcher(corpus, 4, max_turns=4, max_tokens=9).epoch())
    assert details.ids.tolist() == [key("t7")] * 4
    assert details.speakers[:, 1].tolist() == [key("Ada"), 0, key("Cy"), key("Ada")]
    assert ["uaf"[own] + "uaf"[then] for own, then in history.roles] == ["fu", "uf", "fa", "au"]
    assert list(map(tiny.tokenizer().decode, history.turns)) == ["Good luck.", "I am cold.", "the blanket", "Ask Bo."]
    assert list(map(tiny.tokenizer().decode, replies.tokens)) == ["", "", "Ask Bo.", ""]


def test_a_stream_resumes_at_any_step_and_shards_share_out_its_rows():
    batcher = tiny.batcher()
    whole = next(itertools.islice(batcher.stream(), 17, None))
    tf.nest.map_structure(np.testing.assert_array_equal, next(batcher.stream(17)), whole)
    shards = [next(batcher.stream(17, shard, 2)) for shard in range(2)]
    assert sorted(np.concatenate([shard.seeds for shard in shards])) == sorted(whole.seeds)
    assert {shard.total_tokens for shard in shards} == {whole.total_tokens}
