import numpy as np
import pytest

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.errors import UserError
from tf_dialog.keywords.counts import Counts
from tf_dialog.keywords.nouns import find_nouns
from tf_dialog.keywords.query import query_words
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.keywords.table import count_keywords
from tf_dialog.keywords.terms import read_terms
from tf_dialog.text.tokenizer import MASK


def terms_of(replies, usable=bool, **settings):
    dialogues = (Dialogue(["Well?", reply], [False, True]) for reply in replies)
    return count_keywords(dialogues, KeywordSettings(**settings), usable).terms


def test_query_words_are_words_characters_and_chinese_bigrams():
    assert query_words("Café的 天气, OK ok") == {"café", "的", "天", "气", "的 天", "天 气", ",", "ok"}


@pytest.mark.parametrize(
    ("reply", "nouns"),
    [
        ("Well, I don't want anything but coffee in London.", ["coffee", "London"]),
        ("It isn ’ t the TV, see http://x.org/page", ["TV"]),
        ("我的laptop在学校，有问题", ["laptop", "学校", "问题"]),
    ],
)
def test_nouns_are_found_in_either_language(reply, nouns):
    assert find_nouns(reply) == nouns


def test_terms_take_their_usual_spelling_and_come_commonest_first():
    replies = ["Coffee is good.", "I like coffee.", "More coffee!", "To Paris", "In Paris", "paris", "Paris", "A dog."]
    assert terms_of(replies) == ["Paris", "coffee"]
    assert terms_of(replies, keyword_floor=1) == ["Paris", "coffee", "dog"]
    assert terms_of(replies, keyword_count=1) == ["Paris"]
    assert terms_of(replies, lambda term: term != "Paris", keyword_count=1) == ["coffee"]


def test_only_learned_replies_are_counted():
    dialogues = [Dialogue(["My dog", "Your cat", "My car"], [False, True, False])] * 3
    table = count_keywords(dialogues, KeywordSettings(), bool)
    assert (table.terms, sorted(table.words)) == (["cat"], ["dog", "my"])


def test_a_users_terms_are_whole_words_or_phrases_in_any_language(tmp_path):
    (path := tmp_path / "terms.txt").write_text(f"IPHONE 15 pro\nкофе\ncat\n奶茶\nunused\nC++\ncall {MASK}\n", "utf-8")
    replies = [f"The iPhone 15 Pro, кофе, a category, 喝奶茶吧, C++ or call {MASK}"] * 3
    found = terms_of(replies, keyword_terms=str(path), keyword_count=1)
    assert found == ["iPhone 15 Pro", "кофе", "奶茶", "C++"]


@pytest.mark.parametrize(
    "content",
    [
        b"green tea\ncaf\xc3\xa9",
        b"\xef\xbb\xbf green tea \r\n\r\ncaf\xc3\xa9\r\n",
        '"green tea",2.50\r"café",3\r'.encode(),
        "green tea;\ncafe\u0301;\n;\n".encode(),
        "green tea, café\n".encode(),
        "Product\tPrice\ngreen tea\t2\ncafé\t3\n".encode(),
        "# Drinks\r\ngreen\xa0tea\r\ncafé\r\n".encode(),
        "Our menu,,\n\nid,Name,kind\nA1,green tea,hot\nA2,café,hot\n".encode(),
        "- green tea\n- café\n".encode(),
    ],
)
def test_term_lists_as_people_save_them(content, tmp_path):
    (path := tmp_path / "terms.csv").write_bytes(content)
    assert read_terms(path) == ["green tea", "café"]


@pytest.mark.parametrize("content", [None, b"", b"unused\n", "tea".encode("utf-16"), b"PK\x03\x04\xff\xfe\x00\x81"])
def test_a_useless_term_list_is_refused(content, tmp_path):
    if content is not None:
        (tmp_path / "terms").write_bytes(content)
    with pytest.raises(UserError, match="terms"):
        terms_of(["Some tea?"] * 3, keyword_terms=str(tmp_path / "terms"))


def test_counts_are_exact_across_chunks():
    random = np.random.default_rng(0)
    queries, replies = random.random((500, 12)) < 0.3, random.random((500, 7)) < 0.2
    pairs = [
        tuple([str(i) for i in np.flatnonzero(row)] for row in pair) for pair in zip(queries, replies, strict=True)
    ]
    counts = Counts(pairs, most_cells=1000)
    words, terms = list(map(int, counts.words.ids)), list(map(int, counts.terms.ids))
    assert counts.pairs == 500
    assert (counts.joint.toarray() == queries[:, words].T.astype(int) @ replies[:, terms]).all()
    assert (counts.words.counts == queries[:, words].sum(axis=0)).all()
    assert (counts.terms.counts == replies[:, terms].sum(axis=0)).all()


@pytest.mark.parametrize(("strings", "cells"), [(50, 1000), (1000, 200)])
def test_at_a_limit_the_rare_is_forgotten_and_the_common_stays_exact(strings, cells):
    counts = Counts((([f"q{i}", "rain"], [f"r{i}", "umbrella"]) for i in range(300)), strings, cells)
    assert max(counts.joint.shape) <= strings
    assert counts.joint.nnz <= cells
    assert counts.joint[counts.words.ids["rain"], counts.terms.ids["umbrella"]] == 300
