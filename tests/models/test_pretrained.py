"""The pretrained parts, with tiny random weights, against NumPy."""

import functools
import math

import keras
import numpy as np
import pytest
import regex
import tensorflow as tf
import tiny_pretrained
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import special

from tf_dialog.data.batches import Batcher, token_capacity
from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.decoding.loop import Request
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.layers.likeliest import Question
from tf_dialog.layers.noise import Noise
from tf_dialog.models.registry import build_served_model
from tf_dialog.models.weights import assign, named_weights
from tf_dialog.pretrained.word_pieces import translation
from tf_dialog.scorers.scorer import Pairs
from tf_dialog.text.byte_level import RESERVED
from tf_dialog.text.graph import graph_tokenizer
from tf_dialog.text.sequences import Replies
from tf_dialog.text.spacing import rewrite
from tf_dialog.text.tokenizer import BOS, EOS

SOURCE, TOKENIZER = tiny_pretrained.byte_level_bpe(), tiny_pretrained.tokenizer()
DIALOGUES = [
    Dialogue(
        ["I am cold.", "Ask Bo.", "Thank you!", "Good luck."], [False, True, False, True], "", (), "uaua", [(1, "bed")]
    ),
    Dialogue(["I am sick.", "doctor would help", "Where?"], [False, True, True]),
]
TRANSCRIPTS = [  # each learned reply after all that it may see
    ("A: I am cold.\nN: bed\nB:", " Ask Bo.\n"),
    ("A: I am cold.\nN: bed\nB: Ask Bo.\nA: Thank you!\nB:", " Good luck.\n"),
    ("B: I am sick.\nA:", " doctor would help\n"),
    ("B: I am sick.\nA: doctor would help\nB:", " Where?\n"),
]


def gpt2_tokens(text):
    """But U+2028 is a sign, and not white space."""
    found = []
    for word in regex.findall(r"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^ \n\pL\pN]+|[ \n]+(?![^ \n])|[ \n]+", text):
        letters = tuple(map(tiny_pretrained.LETTERS.get, word.encode()))
        found += functools.reduce(tiny_pretrained.merge, SOURCE["model"]["merges"], letters)
    return [SOURCE["model"]["vocab"][token] for token in found]


def attend(q, k, v, causal):
    scores = np.einsum("thd,shd->hts", q, k) / math.sqrt(q.shape[2]) - causal * 1e9 * (1 - np.tri(len(q)))
    return np.einsum("hts,shd->thd", special.softmax(scores, 2), v).reshape(len(q), -1)


def llama_log_probs(w, tokens):
    def norm(x, name):
        return x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-5) * w[f"{name}.weight"]

    def rotate(x):
        turned = (x[..., :4] + 1j * x[..., 4:]) * np.exp(
            1j * np.arange(len(x))[:, None, None] / 100 ** (np.arange(4) / 4)
        )
        return np.concatenate([turned.real, turned.imag], 2)

    x = w["embed_tokens.weight"][tokens]
    for block in (f"layers.{i}" for i in range(3)):
        y = norm(x, f"{block}.input_layernorm")
        q, k, v = ((y @ w[f"{block}.self_attn.{name}_proj.weight"].T).reshape(len(x), -1, 8) for name in "qkv")
        x = (
            x
            + attend(rotate(q), rotate(k).repeat(2, 1), v.repeat(2, 1), True) @ w[f"{block}.self_attn.o_proj.weight"].T
        )
        gate, up = (
            norm(x, f"{block}.post_attention_layernorm") @ w[f"{block}.mlp.{n}_proj.weight"].T for n in ("gate", "up")
        )
        x = x + (gate * special.expit(gate) * up) @ w[f"{block}.mlp.down_proj.weight"].T
    return special.log_softmax(norm(x, "norm") @ w.get("lm_head.weight", w["embed_tokens.weight"]).T, 1)


def batch_of(model, dialogues=DIALOGUES):
    return tf.nest.map_structure(tf.constant, next(model.batcher(Corpus.encode(dialogues, TOKENIZER), 8).epoch()))


def learned(batch, values):
    return sorted(values[batch.replies.lengths > 0].numpy())


@given(st.text(st.sampled_from("abdet I'sm .!9é中😀\u2028<|>"), max_size=30))
@example("<|end|> I'm the\u2028    bed  2")
def test_tokens_are_gpt2s_in_python_and_in_the_graph(text):
    tokenizer = type(TOKENIZER)(TOKENIZER.model, lines=True)
    tidy = rewrite(text, tokenizer.spacing.tidying)
    (tokens,), graph = tokenizer.encode([text]), graph_tokenizer(tokenizer)
    assert [token - RESERVED for token in tokens] == gpt2_tokens(rewrite(tidy, tokenizer.spacing.spelling))
    assert graph.replies(tf.constant([text]), 200).tokens[0].numpy().tolist() == [*tokens, EOS]
    assert graph.text(tf.constant([[*tokens, EOS]]))[0].numpy().decode() == tokenizer.decode(tokens) == tidy


@pytest.mark.parametrize(("layout", "tied"), [("packed", True), ("padded", False)])
def test_a_replys_log_probability_is_numpys_in_the_stream_and_as_a_branch(layout, tied, tmp_path):
    model = tiny_pretrained.model(tmp_path, "hred", layout, tie_word_embeddings=tied)
    weights, batch, expected = model.bases.generator.weights(), batch_of(model), []
    for context, reply in TRANSCRIPTS:
        tokens, size = gpt2_tokens(context + reply), len(gpt2_tokens(reply))
        expected.append(llama_log_probs(weights, tokens)[np.arange(-size, 0) - 1, tokens[-size:]].sum())
    branches = model.generator.log_probs(model.generator.prefill(batch.history, None), batch.replies, None)
    for found in model(batch), branches:
        np.testing.assert_allclose(learned(batch, found), sorted(expected), rtol=1e-4)


def test_the_served_model_writes_with_the_trained_ones_probabilities(tmp_path):
    model = tiny_pretrained.model(tmp_path, "aboots", adapted=True)
    served, batch = build_served_model(model.settings, model.vocabulary, model.bases), batch_of(model)
    served.load_bases(TOKENIZER)
    for scale in 3, 1:  # A later fold replaces an earlier one.
        assign(named_weights(served), {name: scale * x.numpy() for name, x in named_weights(model).items()})
        served.generator.fold()
    rows = tf.constant([0, 0, 2, 5, 5, 5])
    request = Request(Sampler(50), Noise(tf.range(6, dtype=tf.int64)), 7, tf.constant([7, 2, 7, 3, 7, 5]))
    own, trained = (x.generator.select(x.generator.prefill(batch.history, None), rows) for x in (served, model))
    drafts = served.generator.write(own, request)
    expected = model.generator.log_probs(trained, Replies(drafts.tokens, drafts.lengths), None)
    np.testing.assert_allclose(drafts.log_probs, expected, rtol=1e-3)
    assert abs(model(batch) - tiny_pretrained.model(tmp_path, "aboots")(batch)).numpy().max() > 0.1


def test_writing_looks_at_a_rare_token_only_where_the_rows_own_context_has_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tf_dialog.layers.frozen_tokens._COMMONEST", 0)
    head, (rare,) = tiny_pretrained.model(tmp_path, "hred").generator.head, TOKENIZER.encode(["~"])[0][-1:]
    predict = head.bind_for_contexts(np.zeros(head.size, np.float32), tf.constant([[EOS, rare], [EOS, 0]]))
    question = Question(3, None, None, True)
    answer = predict(tf.stack([head.kernel[rare] * 9] * 2), tf.constant([0, 1]))(question)
    assert [rare in row for row in answer.tokens.numpy()] == [True, False]


def test_the_encoder_is_numpys_bert_and_starts_as_its_cosine(tmp_path):
    model = tiny_pretrained.model(tmp_path, "aboots")
    w, ids = model.bases.encoder.weights(), model.bases.encoder.tokenizer["model"]["vocab"]

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * w[f"{name}.LayerNorm.weight"] + w[
            f"{name}.LayerNorm.bias"
        ]

    def vector(*words):
        words, places, kinds = (
            w["embeddings.word_embeddings.weight"][[ids[x] for x in ("[CLS]", *words, "[SEP]")]],
            *(w[f"embeddings.{name}_embeddings.weight"] for name in ("position", "token_type")),
        )
        x = norm(words + places[: len(words)] + kinds[0], "embeddings")
        for block in "encoder.layer.0", "encoder.layer.1":
            q, k, v = (
                dense(x, f"{block}.attention.self.{name}").reshape(-1, 3, 4) for name in ("query", "key", "value")
            )
            x = norm(x + dense(attend(q, k, v, False), f"{block}.attention.output.dense"), f"{block}.attention.output")
            y = dense(x, f"{block}.intermediate.dense")
            x = norm(x + dense(y * special.ndtr(y), f"{block}.output.dense"), f"{block}.output")
        return x.mean(0) / np.linalg.norm(x.mean(0))

    batch = batch_of(model, [Dialogue(["I am cold.", "the blanket"], [False, True])])
    score = model.scorer.score_each(Pairs(model.scorer.encode(batch.history, None), batch.replies))
    cosine = vector("i", "am", "cold", ".") @ vector("the", "blanket")
    np.testing.assert_allclose(special.logit(score.numpy()), [12 * (cosine - 0.25)], atol=0.01)


def test_a_token_is_read_as_the_encoders_pieces_that_spell_it():
    vocab = ["<s>", "</s>", "▁un", "do", "▁do", "!"]
    pieces = ["", "", "", "", "▁undo", "do", "▁do", "!", "▁?"]
    table = translation(pieces, {"model": {"type": "Unigram", "vocab": [[x, 0] for x in vocab]}}, 6).toarray()
    assert table[[BOS, EOS]].argmax(1).tolist() == [0, 1]
    assert [{vocab[i]: row[i] for i in row.nonzero()[0]} for row in table[4:]] == [
        {"▁un": 0.5, "do": 0.5}, {"do": 1}, {"▁do": 1}, {"!": 1}, {},
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["aboots", "aboots_bf"])
def test_the_padded_step_compiles_whole_and_makes_the_packed_steps_update(name, tmp_path):
    results = []
    for layout in "packed", "padded":
        model = tiny_pretrained.model(tmp_path, name, layout, adapted=True, softmax_samples=100)
        before = {weight.path: weight.numpy() for weight in model.weights}
        spec = model.batcher(Corpus.encode(DIALOGUES, TOKENIZER), 8).spec
        tf.function(model.train_step, [spec], jit_compile=layout == "padded", autograph=False)(batch_of(model))
        results.append({weight.path: weight.numpy() - before[weight.path] for weight in model.weights})
        assert {path for path, change in results[-1].items() if change.any()} == set(named_weights(model))
    for path, change in results[0].items():
        np.testing.assert_allclose(results[1][path], change, atol=2e-5, err_msg=path)


def test_a_saved_keras_model_needs_no_folder(tmp_path):
    model = tiny_pretrained.model(tmp_path, "aboots", adapted=True)
    model.save(tmp_path / "model.keras")
    for file in tmp_path.glob("*/*"):
        file.unlink()
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "model.keras")(batch_of(model)), model(batch_of(model))
    )


@given(st.lists(st.lists(st.integers(1, 60), min_size=2, max_size=50), min_size=1, max_size=9), st.integers(1, 48))
def test_streamed_batches_hold_every_reply_once_within_their_capacity(dialogues, size):
    lengths = np.concatenate(dialogues)
    learns = np.concatenate([np.arange(len(own)) > 0 for own in dialogues])
    corpus = Corpus.of_text(np.ones(lengths.sum(), np.int32), lengths, learns, np.array(list(map(len, dialogues))))
    batches = list(Batcher(corpus, size, 48, 50, streamed=True).epoch())
    assert sum(batch.total_tokens for batch in batches) == np.minimum(lengths, 51)[learns].sum()
    for history, replies, *_ in batches:
        firsts = history.lengths[np.cumsum(history.dialogue_lengths) - history.dialogue_lengths]
        assert (firsts + 2).sum() + (replies.lengths + 2).sum() <= token_capacity(size, 50)
