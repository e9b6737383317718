import contextlib
import json
import types
from xml.etree import ElementTree

import numpy as np
import pytest

import tf_dialog
from tf_dialog import evaluate
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.errors import UserError
from tf_dialog.evaluation import comparison
from tf_dialog.evaluation.answers import Answers, answer
from tf_dialog.evaluation.background import Background
from tf_dialog.evaluation.examples import Example, choose_examples
from tf_dialog.evaluation.figures import Figures
from tf_dialog.evaluation.settings import EvaluationSettings
from tf_dialog.pretrained.base import FROM_SCRATCH
from tf_dialog.text.metrics import measure


def dialogue(*turns):
    return Dialogue(list(turns), [i > 0 for i in range(len(turns))])


TRAIN = [dialogue("tea or coffee", "tea tea please"), dialogue("see you soon", "bye")]
TEST = [dialogue(f"ask {i}", f"tea number {i}", f"bye number {i}") for i in range(20)]
EXAMPLES = choose_examples(TEST)


class Scripted:
    """Says "tea number N" around the keyword "tea". Its likelihood is blind; its discriminator is always right."""

    signatures = ()

    def __init__(self, words="tea number"):
        self.words, self.calls = words, []

    def predict(self, signature, context, **columns):
        self.calls.append((signature, columns))
        numbers = [text.split()[-1] for text in context]
        if signature == "score":
            right = [reply.split()[-1] == number for reply, number in zip(columns["reply"], numbers, strict=True)]
            ones = np.ones(len(context))
            return {"log_prob": -4 * np.log(7) * ones, "tokens": 9 * ones, "discriminator": right * ones}
        replies = np.array([[f"{self.words} {number}", "second"] for number in numbers], object)
        keywords = np.array([["tea", ""]] * len(context), object)
        if signature == "serving_default":
            return {"reply": replies[:, 0], "keyword": keywords[:, 0]}
        return {"replies": replies, "keywords": keywords}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Two stand-in runs. The second was trained on a test dialogue."""
    models = {"first": Scripted(), "$b$|你\x1b": Scripted("tea is not")}
    splits = {name: {"train": TRAIN + TEST[:i], "test": TEST, "validation": []} for i, name in enumerate(models)}
    for name in models:
        (tmp_path / name / "export/1").mkdir(parents=True)

    def open_run(path):
        data = types.SimpleNamespace(dialogues=lambda split: iter(splits[path.name][split]), public=None)
        return types.SimpleNamespace(data=data, bases=FROM_SCRATCH)

    monkeypatch.setattr(comparison.Run, "open", open_run)
    monkeypatch.setitem(vars(tf_dialog), "load", lambda path: contextlib.nullcontext(models[path.parts[-3]]))
    return [str(tmp_path / name) for name in models]


def test_one_run_has_every_figure(runs, capsys):
    evaluate.main({"run_dir": runs[:1], "json": True})
    result = json.loads(capsys.readouterr().out)
    assert (result["replies"], result["dialogues"], result["leaked_dialogues"]) == (40, 20, 0)
    assert list(result["systems"]) == ["first", "true_replies", "retrieval", "repeat"]
    replies = [f"tea number {i // 2}" for i in range(40)]
    expected = measure(replies, [e.reply for e in EXAMPLES], [e.context[-1] for e in EXAMPLES])
    # The training replies have four words. Two are "tea", and an unseen word counts as one.
    expected |= {"entropy": 5 / 3, "keyword_entropy": 1, "other_entropy": 2, "perplexity": 7}
    expected |= {"pick_by_likelihood": 0.1, "pick_by_discriminator": 1}
    assert {name: result["systems"]["first"][name] for name in expected} == pytest.approx(expected)
    assert result["systems"]["repeat"]["echo"] == result["systems"]["true_replies"]["nasl"] == 1
    assert "bleu2" not in result["systems"]["true_replies"]


def test_several_runs_drop_leaks_and_save_replies_and_a_plot(runs, tmp_path, capsys):
    evaluate.main({"run_dir": runs, "output_dir": str(tmp_path / "out")})
    printed = capsys.readouterr().out
    assert "38 replies in 19 dialogues" in printed
    assert "training: 1, left out" in printed
    assert r"| $b$\|你\x1b" in printed
    lines = (tmp_path / "out/replies/first.txt").read_text().splitlines()
    assert lines == [f"tea number {i // 2}" for i in range(2, 40)]
    assert r"$b$|你\x1b" in ElementTree.parse(tmp_path / "out/plot.svg").getroot().itertext()
    second = list(json.loads((tmp_path / "out/comparison.json").read_text())["systems"].values())[1]
    assert second["differences"]["length"] == [1, 1]


def test_other_data_replaces_the_runs_own(runs, tmp_path, capsys):
    (tmp_path / "other.txt").write_text("ask 77 __eou__ tea number 77 __eou__\n")
    evaluate.main({"run_dir": runs[:1], "data": str(tmp_path / "other.txt"), "json": True})
    system = json.loads(capsys.readouterr().out)["systems"]["first"]
    assert (system["bleu2"], system["intervals"]) == (1, {})
    assert "pick_by_likelihood" not in system


def test_having_nothing_to_evaluate_is_explained(runs, tmp_path):
    (tmp_path / "seen.txt").write_text("tea or coffee __eou__ tea tea please __eou__\n")
    cases = {"--run_dir": {"run_dir": []}, "no validation": {"split": "validation"}}
    for message, flags in (cases | {"--keep_leaks": {"data": str(tmp_path / "seen.txt")}}).items():
        with pytest.raises(UserError, match=message):
            evaluate.main({"run_dir": runs} | flags)


def test_a_cap_takes_whole_dialogues_in_order_and_only_learned_replies():
    chosen = choose_examples(TEST, most=10)
    numbers = sorted({example.dialogue for example in chosen})
    assert len(numbers) == 5
    assert numbers != list(range(5))
    assert chosen == [example for example in EXAMPLES if example.dialogue in numbers]
    assert choose_examples([Dialogue(["a", "b", "c"], [False, False, True])]) == [
        Example(["a", "b"], "c", 0, ("a\nb", "au"))
    ]


@pytest.mark.parametrize(
    ("decoding", "signature", "temperature", "seconds"),
    [("greedy", "generate", 0, [0]), ("sample", "generate", 1, range(12, 29)), ("beam", "beam", None, [0])],
)
def test_only_sampling_ignores_the_exports_ranking(decoding, signature, temperature, seconds):
    answers = answer(model := Scripted(), EXAMPLES, EvaluationSettings(decoding=decoding))
    assert (model.calls[0][0], model.calls[0][1].get("temperature")) == (signature, temperature)
    assert answers.replies.count("second") in seconds
    assert [keyword == "" for keyword in answers.keywords] == [reply == "second" for reply in answers.replies]


def test_retrieval_is_the_nearest_turn_by_tf_idf_cosine():
    random = np.random.default_rng(0)
    counts = random.poisson(np.linspace(0.4, 0.02, 100), (350, 100))
    texts = [" ".join(f"w{word}" for word in np.arange(100).repeat(row)) for row in counts]
    vectors = counts * (np.log(201 / ((counts[:200] > 0).sum(axis=0) + 1)) + 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    found = Background(dialogue(text, str(i)) for i, text in enumerate(texts[:200])).retrieve(texts[200:])
    assert list(map(int, found)) == (vectors[200:] @ vectors[:200].T).argmax(axis=1).tolist()


def test_the_bootstrap_has_the_standard_error_of_dialogues_and_is_paired():
    lengths = np.random.default_rng(0).integers(1, 20, 200)
    examples = [Example(["a"], "b", i) for i in np.arange(200).repeat(3)]
    short, long = (
        Figures(examples, Answers(["w " * (n + more) for n in lengths.repeat(3)]), Background(TRAIN), seed=0)
        for more in (0, 1)
    )
    assert short.errors["length"].std() == pytest.approx(lengths.std() / 200**0.5, rel=0.06)
    assert long.errors["length"] == pytest.approx(short.errors["length"])
