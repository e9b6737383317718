"""`load` and `Client` give the same answers through the same methods."""

import re
import subprocess
import sys

import pytest

import tf_dialog
from tf_dialog import UserError


@pytest.fixture(scope="module", params=["load", "Client"])
def model(request, toys, toy_address):
    with tf_dialog.load(toys) if request.param == "load" else tf_dialog.Client(toy_address) as model:
        yield model


def test_a_line_break_travels_as_u2028_and_comes_back(model):
    turns, echo = ["a\n  b\r\nc", "茶 😀"], "new: a\n  b\nc|茶 😀"  # The toy shows a line feed as "|".
    assert model.reply(turns) == model.best(turns).text == model.generate(turns)[0].text == echo
    assert model.predict("serving_default", context="a\u2028b")["reply"].tolist() == ["new: a\u2028b"]
    [score] = model.score(["a"], ["b\nc"])
    assert (score.text, score.tokens) == ("b\nc", len("b\u2028c".encode()))


def test_odd_text_is_answered(model):
    assert model.reply([[], [""], ["a\0"], ["\ud800"]]) == ["new: ", "new: ", "new: a\0", "new: ?"]


def test_best_has_score_and_keyword(model):
    assert model.best(["hi"])._asdict() == {"text": "new: hi", "score": -1.0, "keyword": ""}


def test_options_reach_the_export(model):
    candidates = model.generate(["hi"], keyword="tea", seed=2**40, temperature=0, top_k=5, top_p=0.9, max_tokens=7)
    assert candidates == [("new: hi", -1.0, "tea"), (f"{2**40} 0.0 5 0.9 7", -2.5, "tea")]


def test_options_left_out_ask_for_the_defaults(model):
    assert model.generate(["hi"], seed=0)[1].text == "0 -1.0 -1 -1.0 -1"


def test_each_unseeded_call_has_its_own_seed(model):
    assert model.generate(["hi"])[1].text != model.generate(["hi"])[1].text


def test_each_conversation_may_have_its_own_options(model):
    results = model.generate([["a"], ["b"]], keyword=["tea", ""], seed=[1, 2], top_k=3)
    assert [own[1] for own in results] == [("1 -1.0 3 -1.0 -1", -2.5, "tea"), ("2 -1.0 3 -1.0 -1", -2.5, "")]


def test_large_calls_are_split_and_keep_their_order(model):
    results = model.beam([[str(row)] for row in range(70)])
    assert [own[0].text for own in results] == [f"new: {row}" for row in range(70)]
    assert [own[1].text for own in results[32:]] == ["32"] * 32 + ["6"] * 6  # A client's first request is small.


def test_score(model):
    assert model.score(["abc"], ["yes", "no"]) == [("yes", -3.0, 3, -1.5, 0.5), ("no", -3.0, 2, -1.5, 0.5)]
    assert model.score([["a"], ["bb"]], ["no"]) == [[("no", -1.0, 2, -0.5, 0.5)], [("no", -2.0, 2, -1.0, 0.5)]]
    assert model.score([["a"], ["bb"]], [[], ["no"]]) == [[], [("no", -2.0, 2, -1.0, 0.5)]]
    assert model.score(["a"], []) == []


def test_keywords_lose_their_padding(model):
    assert model.keywords(["hi"]) == [("tea", 2.0), ("茶", 1.0)]


def test_predict_repeats_single_values(model):
    outputs = model.predict("score", context="abc", reply=["a", b"bb"])
    assert {name: column.tolist() for name, column in outputs.items()} == {
        "log_prob": [-3.0, -3.0],
        "relevance": [-1.5, -1.5],
        "tokens": [1, 2],
        "discriminator": [0.5, 0.5],
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.beam(["hi"], keyword="coffee", max_tokens=2), "'coffee' cannot be spelled"),
        (lambda model: model.reply("hi"), "turns must be a list of strings"),
        (lambda model: model.reply([{"content": "hi"}]), "a message has the role None"),
        (lambda model: model.score(["hi"], "yes"), "replies must be a list of strings"),
        (lambda model: model.score([["a"], ["b"]], [["yes"]]), "1 lists of replies for 2 conversations"),
        (lambda model: model.generate(["hi"], top_k=2**31), "top_k must be a number that fits in int32"),
        (lambda model: model.generate(["hi"], temperature="hot"), "temperature must be a number"),
        (lambda model: model.generate(["hi"], keyword=7), "keyword must be text"),
        (lambda model: model.generate(["hi"], seed=[1, 2]), "2 values for one conversation"),
        (lambda model: model.generate([["a"], ["b"]], seed=[1, 2, 3]), "3 for seed"),
        (lambda model: model.predict("nope", context="hi"), "signature"),
        (lambda model: model.predict("score", context="hi"), "inputs"),
    ],
)
def test_bad_calls_say_what_is_wrong(model, call, message):
    with pytest.raises(UserError, match=message):
        call(model)


def test_a_model_without_keywords_refuses_them(toys):
    with tf_dialog.load(toys / "9") as model:
        assert model.score(["a"], ["no"]) == [("no", -1.0, 2, -0.5, None)]
        with pytest.raises(UserError, match=r"cannot place the keyword 'tea'.*aboots_bf"):
            model.generate(["hi"], keyword="tea")
        with pytest.raises(UserError, match="cannot predict keywords"):
            model.keywords(["hi"])


def test_load_names_a_folder_without_an_export(tmp_path):
    with pytest.raises(UserError, match=re.escape(f"{tmp_path} holds no export")):
        tf_dialog.load(tmp_path)


def test_tensorflow_is_imported_late_and_quietly(toys, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    script = "import sys, tf_dialog; print('tensorflow' in sys.modules, tf_dialog.load(sys.argv[1]).reply(['hi']))"
    result = subprocess.run([sys.executable, "-c", script, toys.parent], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("False new: hi\n", "")
