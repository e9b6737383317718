"""Search over scripted logits: a model of letters, in which each letter says what may follow it."""

import math
import string
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, Stepper, decode
from tf_dialog.decoding.rules import Rules, loop_tokens
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.layers.likeliest import likeliest, softmax
from tf_dialog.layers.noise import Noise
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import MASK, Tokenizer, TokenizerSettings

LETTERS = "_?^$" + string.ascii_lowercase + "H!" + MASK  # padding, unknown, start, end
PIECES = ["", "", "", "", *LETTERS[4:]]


def spell(*words):
    width = max(map(len, words))
    tokens = [[LETTERS.index(c) for c in word.ljust(width, "_")] for word in words]
    return Replies(tf.constant(tokens), tf.constant([len(word) for word in words]))


def write(script, search, rows=1, limit=8, seeds=None, rules=None, **options):
    table = np.full((len(LETTERS),) * 2, -30.0, np.float32)
    for letter, following in script.items():
        for after, chance in following.items():
            table[LETTERS.index(letter), LETTERS.index(after)] = math.log(chance)
    noise, limits = Noise(tf.constant(seeds or range(rows), tf.int64)), tf.broadcast_to(limit, [rows])
    request = Request(search, noise, 8, limits, rules=rules, **options)
    offsets = rules.offsets if rules else np.zeros(len(LETTERS), np.float32)
    stepper = Stepper(lambda tokens, *_: (softmax(tf.gather(table + offsets, tokens), offsets), ()), (), ())
    drafts = tf.function(lambda: decode(stepper, request), autograph=False)()
    words = [
        "".join(LETTERS[i] for i in row[:n])
        for row, n in zip(drafts.tokens.numpy(), drafts.lengths.numpy(), strict=True)
    ]
    return words, drafts.log_probs.numpy()


FORK = {"^": {"a": 0.5, "b": 0.3, "c": 0.2}, "a": {"$": 0.4, "x": 0.3, "y": 0.3}, **{c: {"$": 1} for c in "bcxy"}}


@pytest.mark.parametrize("static", [False, True])
def test_greedy_search_stops_at_the_end_mark_or_each_rows_limit(static):
    script = {"^": {"c": 1}, "c": {"a": 0.6, "u": 0.4}, "a": {"t": 1}, "t": {"$": 1}}
    words, log_probs = write(script, Sampler(1), rows=3, limit=[8, 2, 1], static=static)
    assert words == ["cat$", "ca", "c"]
    np.testing.assert_allclose(np.exp(log_probs), [0.6, 0.6, 1], rtol=1e-5)


@pytest.mark.parametrize(
    ("sampler", "shares"),
    [
        (Sampler(3), [0.5, 0.3, 0.2]),
        (Sampler(2), [0.625, 0.375, 0]),
        (Sampler(3, top_p=0.7), [0.625, 0.375, 0]),
        (Sampler(3, top_p=0.0), [1, 0, 0]),
        (Sampler(3, temperature=0.5), [25 / 38, 9 / 38, 4 / 38]),
        (Sampler(3, temperature=math.inf), [1 / 3] * 3),
    ],
)
def test_samplers_draw_from_the_right_distribution(sampler, shares):
    counts = Counter(write(FORK, sampler, rows=4000, limit=1)[0])
    np.testing.assert_allclose([counts[letter] / 4000 for letter in "abc"], shares, atol=0.025)


def test_a_row_keeps_its_own_options_and_luck_among_others():
    together, _ = write(FORK, Sampler(tf.constant([1, 3] * 20)), rows=40)
    alone, _ = write(FORK, Sampler(3), rows=20, seeds=list(range(39, 0, -2)))
    assert set(together[::2]) == {"a$"}
    assert together[1::2] == alone[::-1]
    assert len(set(alone)) > 2


def test_beam_search_finds_what_greedy_search_misses():
    words, log_probs = write(FORK | {"c": {"$": 0.9, "x": 0.1}}, BeamSearch(3, 0), rows=6)
    assert words == ["b$", "a$", "c$"] * 2
    np.testing.assert_allclose(np.exp(log_probs[:3]), [0.3, 0.2, 0.18], rtol=1e-5)


def test_a_wide_beam_is_full_of_allowed_replies_when_its_likeliest_tokens_are_not():
    script = {"^": {"$": 0.5, "!": 0.2} | dict.fromkeys("abcdefghijkl", 0.025)}
    words, _ = write(script, BeamSearch(12, 0), rows=12, limit=1, rules=Rules(PIECES))
    assert sorted(words) == list("abcdefghijkl")


def test_a_length_penalty_favours_longer_replies():
    script = {"^": {"a": 1}, "a": {"$": 0.52, "b": 0.48}, "b": {"c": 1}, "c": {"$": 1}}
    assert [write(script, BeamSearch(2, penalty), rows=2)[0][0] for penalty in (0, 1)] == ["a$", "abc$"]


def test_prefixes_of_uneven_length_are_forced_and_end_at_a_word_break():
    breaks = np.array([letter != "$" for letter in LETTERS])
    assert write(FORK, Sampler(1), rows=3, prefix=spell("ccb", "", "a"))[0] == ["ccb$", "a$", "a$"]
    assert write(FORK, Sampler(1), prefix=spell("a"), breaks=breaks)[0] == ["ax$"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ({"^": {"?": 0.5, MASK: 0.3, "a": 0.2}, "a": {"$": 1}}, "a$"),
        ({"^": {"$": 0.6, "!": 0.4}, "!": {"$": 0.9, "a": 0.1}, "a": {"$": 1}}, "!a$"),
        ({"^": {"a": 1}, "a": {"b": 0.9, "$": 0.1}, "b": {"a": 0.9, "$": 0.1}}, "abab$"),
    ],
    ids=["unknown or mask", "empty", "loop"],
)
def test_rules_steer_round_what_a_reply_may_not_be(script, expected):
    assert write(script, Sampler(1), rules=Rules(PIECES))[0] == [expected]


@pytest.mark.parametrize(("text", "tokens"), [("мы and you", 16), ("你 好 啊 ok", 3)])
def test_a_phrase_of_letters_is_longer_than_one_of_chinese_characters(text, tokens):
    tokenizer = Tokenizer.train([text], TokenizerSettings("character"))
    assert loop_tokens(tokenizer, np.bincount(*tokenizer.encode([text]), minlength=tokenizer.size)) == tokens


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [("ababab$" * 2, "ababab$"), ("ababab$", "abab$"), ("ababab$" * 2 + "abab$" * 20, "abab$")],
    ids=["a refrain", "said once", "seldom repeated"],
)
def test_a_phrase_recurs_only_as_often_as_the_corpus_is_wont_to_repeat_it(corpus, expected):
    script = {"^": {"a": 1}, "a": {"b": 0.9, "$": 0.1}, "b": {"a": 0.9, "$": 0.1}}
    rules = Rules(PIECES, corpus_tokens=spell(corpus).tokens.numpy()[0])
    assert write(script, Sampler(1), rules=rules)[0] == [expected]


@pytest.mark.parametrize("size", [50, 4000, 4001])
def test_the_block_search_finds_the_exact_top_k(size):
    logits = np.random.default_rng(0).normal(size=(5, size)).astype(np.float32)
    for k in 1, 10, 200:
        values, tokens = likeliest(tf.constant(logits), k)
        np.testing.assert_array_equal(tokens, np.argsort(-logits, 1)[:, :k])
        np.testing.assert_array_equal(values, -np.sort(-logits, 1)[:, :k])


def test_the_tokens_of_a_figure_may_come_three_times():
    rules, pieces = Rules(["", "", "", "", "▁at", "▁", "7", "x"]), {"at 7": [4, 5, 6], "xxx": [7, 7, 7]}
    for run, times in ("at 7", 3), ("xxx", 1):
        trace, said = rules.start(1), 0
        for token in pieces[run] * 9:
            if not rules.allow(trace, tf.constant([[token]]), tf.constant([[False]]))[0, 0]:
                break
            trace, said = rules.extend(trace, tf.constant([token])), said + 1
        assert said // 3 == times
