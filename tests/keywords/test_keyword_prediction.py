import itertools

import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.keywords.predictor import KeywordPredictor
from tf_dialog.keywords.query import query_words
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.keywords.table import KeywordTable, count_keywords

NOUNS = ["umbrella", "pizza", "doctor", "London", "电影", "学校"]
WORDS = ["rain", "Hungry", "ill", "trip", "ДОЖДЬ", "İZ", "ΟΔΟΣ", "?", "🙂", "下雨", "周末", "看", "ไป", "4x4"]


def table_of(pairs, **settings):
    dialogues = (Dialogue(list(pair), [False, True]) for pair in pairs)
    return count_keywords(dialogues, KeywordSettings(**settings), lambda term: True)


def predict(table, turns, n):
    keywords, pmi = KeywordPredictor(table)(tf.constant(turns, tf.string), n)
    return [[keyword.decode() for keyword in row] for row in keywords.numpy()], pmi.numpy()


@pytest.fixture(scope="module")
def pairs():
    random = np.random.default_rng(0)
    return [(" ".join(random.choice(WORDS, 3)), ", ".join(random.choice(NOUNS, 2))) for _ in range(300)]


def test_the_graph_gives_the_smoothed_pmi_of_the_equations(pairs):
    turns = [*WORDS, "RAIN, rain?下雨看🙂trip", "周\x00末 unheard-of\tдождь 4X4", "看", "看"]
    keywords, pmi = predict(table_of(pairs, keyword_smoothing=20.0, keyword_discount=1), turns, len(NOUNS))
    answered = {word: [r for q, r in pairs if word in query_words(q)] for t in turns for word in query_words(t)}
    for turn, row, values in zip(turns, keywords, pmi, strict=True):
        expected = np.zeros(len(NOUNS))
        for replies in map(answered.get, query_words(turn)):
            joint = np.array([max(sum(noun in reply for reply in replies) - 1, 0) for noun in NOUNS])
            if joint.any():
                prior, uses = len(replies) / 300, np.array([sum(noun in r for _, r in pairs) for noun in NOUNS])
                expected += np.log((joint + 20 * prior) / (uses + 20) / prior)
        assert dict(zip(row, values, strict=True)) == pytest.approx(dict(zip(NOUNS, expected, strict=True)), abs=1e-4)
        assert list(values) == sorted(values, reverse=True)


def test_rows_run_out_with_empty_keywords():
    table = table_of([("rain", "Take an umbrella."), ("hungry", "Have a pizza."), ("周末去哪", "我在学校")] * 4)
    keywords, pmi = predict(table, ["Rain again!", "", "nothing known", "这个周末"], 5)
    assert keywords == [["umbrella", "", "", "", ""], [""] * 5, [""] * 5, ["学校", "", "", "", ""]]
    assert ((pmi != 0) == (np.array(keywords) != "")).all()


def test_neighbours_change_nothing(pairs):
    table, turns = table_of(pairs), ["trip 下", "雨 ill", "", "周末?"]
    keywords, pmi = predict(table, turns, 3)
    for turn, row, values in zip(turns, keywords, pmi, strict=True):
        alone = predict(table, [turn], 3)
        assert alone[0] == [row]
        assert (alone[1] == values).all()


@pytest.mark.parametrize("data", [[], [("Well?", "Yes.")] * 20, [("rain", "umbrella")]])
def test_tiny_data_gives_a_table_that_predicts_nothing(data, tmp_path):
    table_of(data).save(tmp_path / "table")
    keywords, pmi = predict(KeywordTable.load(tmp_path / "table"), ["rain", "Well?"], 2)
    assert keywords == [["", ""], ["", ""]]
    assert not pmi.any()


@pytest.mark.parametrize("size", [0, 300])
def test_a_saved_table_answers_alike_from_a_saved_model_in_a_session(pairs, size, tmp_path):
    table, turns = table_of(pairs[:size]), [" ".join(two) for two in itertools.pairwise(WORDS)]
    table.save(tmp_path / "table")
    predictor = KeywordPredictor(KeywordTable.load(tmp_path / "table"))
    serve = tf.function(lambda turns: predictor(turns, 2), autograph=False)
    tf.saved_model.save(predictor, tmp_path / "model", serve.get_concrete_function(tf.TensorSpec([None], tf.string)))
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path / "model"))
        signature = graph.signature_def["serving_default"]
        outputs = [signature.outputs[name].name for name in ("output_0", "output_1")]
        keywords, pmi = session.run(outputs, {signature.inputs["turns"].name: turns})
    expected = predict(table, turns, 2)
    assert [[keyword.decode() for keyword in row] for row in keywords] == expected[0]
    assert pmi == pytest.approx(expected[1], abs=1e-6)
    assert "Assert" not in {node.op for function in graph.graph_def.library.function for node in function.node_def}
