"""Each model is trained, interrupted, resumed, exported and served, and its export held to the server's contract."""

import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
import tiny
import tiny_pretrained
from hypothesis import example, given
from hypothesis import strategies as st
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

import tf_dialog
from tf_dialog import cli
from tf_dialog.exporting.inference import InferenceModel
from tf_dialog.exporting.session import WARMUP_FILE, ExportSession
from tf_dialog.models.settings import KEYWORD_MODELS, MODELS
from tf_dialog.replying.reading import Contexts
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import GROUPS, Run
from tf_dialog.text.metrics import words
from tf_dialog.text.tokenizer import MASK
from tf_dialog.training import job
from tf_dialog.training.callbacks.progress_bar import ProgressBar

CONTEXTS = [f"I am {state}." for state in tiny.TOPICS] + ["I am cold.\nYou need the blanket.\nThank you!"]
ODD = [b"", b"\n\n", b"\xff\xfe\0", b"long " * 200_000, b"turn\n" * 5000, "中文😀".encode(), b"<s></s><unk>"]
DEFAULTS = {
    "roles": "",
    "prefix": "",
    "keyword": "",
    "seed": 0,
    "temperature": -1,
    "top_k": -1,
    "top_p": -1,
    "max_tokens": -1,
}
ADVERSARIAL = "aboots", "aboots_bf", "hredgan", "daim", "pretrained"
ALL = *MODELS, "pretrained"  # aboots_bf on tiny Llama and BERT models


def each(names):
    return pytest.mark.parametrize(
        "trained", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in names], indirect=True
    )


@pytest.fixture(scope="module")
def all_trained():
    return {}


@pytest.fixture
def trained(request, all_trained, tmp_path_factory, monkeypatch):
    """A finished run, and its export in another place."""
    name = request.param
    if name not in all_trained:
        folder = tmp_path_factory.mktemp(name)
        flags = [*tiny.write_corpus(folder), f"--run_dir={folder / 'run'}"]
        if name == "pretrained":
            flags += [*tiny_pretrained.flags(folder), *tiny.SMALL[1:], "--model=aboots_bf", "--tuned_share=1"]
        else:
            flags += [*tiny.SMALL, f"--model={name}", "--width=32"]
        flags += ["--max_steps=200", "--learning_rate=0.02", "--likelihood_share=0.9", "--banned_words=Gus,good luck"]
        flags += ["--keyword_smoothing=10", "--max_turn_tokens=16", "--max_turns=3"]
        flags += ["--checkpoint_steps=200"]
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
            patch.setattr(
                ProgressBar,
                "on_train_batch_end",
                lambda _, batch, logs: batch == 179 and signal.raise_signal(signal.SIGTERM),
            )
            job.train(cli.parse(flags, *GROUPS))
        assert Run.open(folder / "run").checkpoints.steps() == [180]
        run = job.train(cli.parse(flags, *GROUPS))
        version = Path(shutil.move(run.export_dir / "1", folder / "moved"))
        model = tf_dialog.load(version)
        all_trained[name] = SimpleNamespace(name=name, run=run, version=version, model=model, session=model._session)
    return all_trained[name]


def call(trained, signature, contexts, **given):
    """Raw outputs, for any bytes."""
    names = trained.session.signatures[signature].inputs
    values = {**DEFAULTS, "reply": "Thank you!", **given, "context": contexts}
    return trained.session.run(
        signature, {n: np.broadcast_to(np.array(values[n], object), len(contexts)) for n in names}
    )


@each(ALL)
def test_it_learns_and_reports(trained):
    report = json.loads(trained.run.report_file.read_text())
    assert (report["steps"], report["best_step"], report["skipped_steps"]) == (200, 200, 0)
    assert report["perplexity"] < 8 < report["vocab_size"]
    assert report["train_tokens_per_s"] > 0
    assert (report["sample_length_ratio"] is not None) == trained.name.startswith(("aboots", "pretrained"))
    fluent, jumbled = trained.model.score(["I am tired."], ["You need the bed.", "bed You. the need"])
    assert fluent.log_prob > jumbled.log_prob + 5
    assert (fluent.tokens, fluent.discriminator is not None) == (6, trained.name in ADVERSARIAL)


@each(ALL)
def test_the_moved_export_gives_the_live_models_replies_without_tf_dialog(trained):
    served = InferenceModel(trained.run, trained.run.settings(DecodingSettings))
    served.load(trained.run.checkpoints.best().arrays)
    live = served.signatures().serving_default(Contexts.of(tf.constant(CONTEXTS)))["reply"].numpy()
    script = [sys.executable, Path(__file__).with_name("bare_session.py"), trained.version, *CONTEXTS]
    assert json.loads(subprocess.run(script, capture_output=True, check=True).stdout) == [
        text.decode() for text in live
    ]


@each(ALL)
def test_the_graph_holds_only_what_the_stock_server_can_run(trained):
    graph = (
        saved_model_pb2.SavedModel.FromString((trained.version / "saved_model.pb").read_bytes())
        .meta_graphs[0]
        .graph_def
    )
    functions = [f for f in graph.library.function if not re.search("traced_(save|restore)", f.signature.name)]
    nodes = [node for function in functions for node in function.node_def]
    lines = Path(__file__).with_name("served_ops.txt").read_text().splitlines()
    known = {op: set(attributes) for op, *attributes in (line.split() for line in lines if not line.startswith("#"))}
    assert {node.op for node in nodes} - known.keys() == set()
    used = {(node.op, name) for node in [*nodes, *graph.node] for name in node.attr if not name.startswith("_")}
    assert {(op, name) for op, name in used if name not in known.get(op, ())} == set()
    assert not any(
        x.attr["_XlaMustCompile"].b for x in [*functions, *nodes, *graph.node] if "_XlaMustCompile" in x.attr
    )
    assert not any(value.type == tf.bfloat16.as_datatype_enum for node in nodes for value in node.attr.values())
    assert {node.device for node in [*nodes, *graph.node]} == {"/device:CPU:0"}  # The loops' executor needs a CPU.
    stored = tf.train.list_variables(str(trained.version / "variables/variables"))
    model = InferenceModel(trained.run, DecodingSettings()).model
    weights = sum(np.prod(shape) for name, shape in stored if name.startswith("weights/"))
    assert weights == sum(np.prod(x.shape) for x in model.served_weights)
    assert {name.split("/")[0] for name, _ in stored} <= {
        "weights",
        "previews",
        "resources",
        "_CHECKPOINTABLE_OBJECT_GRAPH",
    }


@each(ALL)
def test_the_warm_up_covers_each_signature_and_holds_no_user_text(trained):
    records = [record.numpy() for record in tf.data.TFRecordDataset(str(trained.version / WARMUP_FILE))]
    requests = [prediction_log_pb2.PredictionLog.FromString(record).predict_log.request for record in records]
    expected = {"serving_default", "generate", "beam", "score"} | ({"keywords"} if trained.run.keywords else set())
    expected |= {"suggest", *(f"{name}_with_roles" for name in expected)}
    assert {request.model_spec.signature_name for request in requests} == set(trained.session.signatures) == expected
    assert {text for request in requests for tensor in request.inputs.values() for text in tensor.string_val} == {
        b"Hello.",
        b"",
    }
    assert "max_batch_size { value: 32 }" in (trained.version / "batching_params.pbtxt").read_text()


@each(ALL)
def test_no_row_can_fail_a_batch_or_change_its_neighbours(trained):
    wild = {
        "keyword": ["", *ODD],
        "reply": ["Thank you!", *ODD],
        "prefix": ["You ne", *ODD],
        "roles": ["u", "f", "uaf", b"\xff", "", "a" * 5001, "uu", "f"],
        "seed": [5, -1, 2**63 - 1, -(2**63), 0, 0, 0, 0],
        "temperature": [1.5, np.nan, -np.inf, np.inf, 1e-38, 0, 1e30, 1],
        "top_k": [4, -5, 0, 2**31 - 1, -(2**31), 1, 300, 2],
        "top_p": [0.9, np.nan, -1, np.inf, 0, 2, 1e-30, 1],
        "max_tokens": [9, -(2**31), 0, 2**31 - 1, 1, 2, 200, 3],
    }
    for signature, definition in trained.session.signatures.items():
        merged = call(trained, signature, [CONTEXTS[0], *ODD], **wild)
        last = call(trained, signature, [*ODD[::-1], CONTEXTS[0]], **{name: row[::-1] for name, row in wild.items()})
        alone = call(trained, signature, CONTEXTS[:1], **{name: row[:1] for name, row in wild.items()})
        for name, output in merged.items():
            assert output.shape == (8, *(d.size for d in definition.outputs[name].tensor_shape.dim[1:]))
            if output.dtype == object:
                may_be_empty = "repl" not in name or "roles" in definition.inputs
                assert all(text.decode() or may_be_empty for text in output.flat)
                assert output[:1].tolist() == alone[name].tolist()
                assert output.tolist() == last[name][::-1].tolist()
            else:
                assert np.isfinite(output).all()
                np.testing.assert_allclose(output[:1], alone[name], rtol=1e-3, atol=1e-4)


@each(ALL)
def test_replies_keep_the_rules_and_distinct_ones_come_first(trained):
    conversations = [["Write to ada@example.com for me.", "Thank you!"], ["Ask Ada.", "the bed is over there, bo"]] * 16
    for turns, found in zip(
        conversations, trained.model.generate(conversations, seed=range(32), temperature=2), strict=True
    ):
        texts = [candidate.text for candidate in found]
        assert len(set(texts[: len(set(texts))])) == len(set(texts))
        assert [c.score for c in found] == sorted((c.score for c in found), reverse=True)
        for text in texts:
            assert not re.search(rf"(?i)\bgus\b|\bgood luck\b|{MASK}|⁇|^$", text)
            spelled = words(re.sub(r"\[email\]|ada@example\.com", "email", text))  # Each is one placeholder.
            runs = list(zip(*(spelled[i:] for i in range(4)), strict=False))
            assert len(runs) == len(set(runs))
        said = [re.findall(r"\w+", turn.lower()) for turn in turns]
        repeats = [re.findall(r"\w+", text.lower()) in said for text in texts if "[" not in text]
        assert all(repeats) or not repeats[0] or trained.model.score(turns, texts[:1])[0].log_prob > np.log(0.2)


@each(ALL)
def test_options_act_on_their_own_row(trained):
    turns = [["Why am I sick?"]] * 4
    first, second, short, greedy = trained.model.generate(
        turns, seed=[1, 2, 1, 1], temperature=[9, 9, 9, 0], max_tokens=[9, 9, 1, 9]
    )
    assert [c.text for c in first] != [c.text for c in second]
    assert all(len(c.text.split()) == 1 for c in short)
    assert {c.text for c in greedy} == {greedy[0].text}
    top_one = trained.model.generate(turns, seed=1, top_k=1, max_tokens=9)[3]
    if trained.name in (
        "aboots_bf",
        "pretrained",
        "vhred",
        "hredgan",
        "daim",
    ):  # Their candidates differ by keyword, or by noise.
        assert greedy[0].text in {c.text for c in top_one}
    else:
        assert greedy == [c._replace(score=pytest.approx(c.score, abs=1e-5)) for c in top_one]


@each(ALL)
def test_concurrent_grpc_calls_get_the_replies_of_the_loaded_export(trained):
    conversations = [context.split("\n") for context in CONTEXTS]
    with (
        tf_dialog.Server(trained.version, port=0) as server,
        tf_dialog.Client(server.address) as client,
        ThreadPoolExecutor(4) as pool,
    ):
        assert list(pool.map(client.reply, conversations)) == trained.model.reply(conversations)


@each(["hred"])
def test_replies_are_natural_text_that_answers_the_context(trained):
    for state, noun in tiny.TOPICS.items():
        assert noun in trained.model.beam([f"I am {state}."])[0].text
    canned = [f"You need the {noun}." for noun in tiny.TOPICS.values()]
    *scores, unprompted = trained.model.score([[f"I am {state}."] for state in tiny.TOPICS] + [[]], canned)
    likelihood, relevance = (
        np.array([[getattr(s, of) for s in own] for own in scores]) for of in ("log_prob", "relevance")
    )
    assert likelihood.argmax(1).tolist() == list(range(len(canned)))
    np.testing.assert_allclose(relevance, likelihood - [score.log_prob for score in unprompted], atol=1e-4)
    assert relevance.argmax(1).tolist() == list(range(len(canned)))
    with pytest.raises(tf_dialog.UserError, match="keyword"):
        trained.model.generate(["Hi"], keyword="pizza")


@each(["aboots"])
def test_a_candidates_score_is_its_likelihood_a_token_and_half_the_discriminators(trained):
    turns = ["Why am I sick?"]  # No reply shares a pair of words with it, so none is marked down for echo.
    best = trained.model.best(turns)
    (score,) = trained.model.score(turns, [best.text])
    assert best.score == pytest.approx(score.log_prob / score.tokens + score.discriminator / 2, abs=1e-3)


@each(KEYWORD_MODELS)
def test_the_predicted_keyword_falls_first_in_the_middle_or_last(trained):
    assert trained.model.keywords(["Why am I thirsty?"])[0].text == "water"
    assert (trained.model.keywords(["zzz"]), trained.model.best(["zzz"]).keyword) == ([], "")
    found = list(itertools.chain(*trained.model.generate([["Why am I thirsty?"]] * 30, seed=range(30))))
    places = {(c.text.startswith("water"), c.text.endswith("water.")) for c in found if c.keyword == "water"}
    assert places >= {(True, False), (False, False), (False, True)}
    assert ("" in {c.keyword for c in found}) == (trained.name == "aboots_bf")


@each([*KEYWORD_MODELS, "pretrained"])
def test_a_callers_keyword_appears_whole_in_every_reply(trained):
    word = st.text(st.characters(categories=["L", "N", "So"], exclude_characters=MASK), min_size=1, max_size=4)

    @given(
        st.lists(word | st.sampled_from(["the", "pizz", "Thank", "!"]), min_size=1, max_size=4).map(" ".join),
        st.integers(-1, 9),
    )
    @example("no no no no", 5)
    @example("黑板", 0)
    def check(keyword, slack):
        needed = len(trained.run.data.tokenizer.encode([keyword])[0]) + (" !" in keyword)
        for signature in "generate", "beam":
            out = call(
                trained, signature, CONTEXTS[:2], keyword=[keyword, "bed"], max_tokens=[max(1, needed + slack), 9]
            )
            (used, others), replies = out["keywords"].tolist(), [text.decode() for text in out["replies"][0]]
            assert others == [b"bed"] * 3
            assert used == [keyword.encode()] * 3 or (used == [b""] * 3 and (slack < 0 or " !" in keyword))
            assert (
                not used[0]
                or all(re.search(rf"(?<![a-z]){re.escape(keyword)}(?![a-z])", text) for text in replies)
                or not keyword.isascii()
            )
            assert not used[0] or all(keyword in text for text in replies)

    check()
    for keyword, max_tokens in ("far too many words", 2), ("Gus", 9), (MASK, 9):
        with pytest.raises(tf_dialog.UserError, match="keyword"):
            trained.model.generate(["Hi"], keyword=keyword, max_tokens=max_tokens)


@each(["seq2bf"])
def test_the_commands_export_chat_and_evaluate_a_run(trained, tmp_path):
    run_dir = f"--run_dir={trained.run.path}"
    assert tiny.run("export", run_dir, "--candidates=2", "--search=beam", "--nopredict_keywords").stdout.endswith(
        "export/1\n"
    )
    with tf_dialog.load(trained.run.path) as model:
        found = model.beam(["I am tired."])
        assert [c.keyword for c in found] == ["", ""]
        assert model.reply(["I am tired."]) == found[0].text
    chat = tiny.run("chat", f"--export_dir={trained.run.path}", input="I am tired.\n/keyword zebra\nHello\n")
    assert chat.stdout.splitlines()[0] == found[0].text
    assert "zebra" in chat.stdout.splitlines()[1]
    figures = tiny.run("evaluate", run_dir, "--split=validation", "--keep_leaks", "--json")
    assert (figures.returncode, "bleu2" in figures.stdout) == (0, True)


@each(["hred"])
def test_a_version_that_cannot_answer_never_appears(trained, tmp_path, monkeypatch):
    def fail(session):
        assert [path.name for path in tmp_path.iterdir()] == ["unfinished"]
        raise tf_dialog.UserError("fails its warm-up")

    monkeypatch.setattr(ExportSession, "warm_up", fail)
    with pytest.raises(tf_dialog.UserError, match="warm-up"):
        InferenceModel(trained.run, DecodingSettings(candidates=1)).export_best(tmp_path)
    assert list(tmp_path.iterdir()) == []
