"""The results page: branching changes nothing, and the verdicts follow the replies."""

import json
import re

import numpy as np
import pytest
import tiny

from benchmarks import claims, field, results_page
from benchmarks.field import Entry, Field
from tf_dialog import cli
from tf_dialog.evaluation.comparison import find_examples
from tf_dialog.evaluation.settings import EvaluationSettings
from tf_dialog.models.settings import MODELS
from tf_dialog.runs.run import Run
from tf_dialog.training.cluster import Cluster
from tf_dialog.training.trainer import Trainer


@pytest.fixture
def plan(tmp_path):
    for corpus in field.CORPORA:
        (tmp_path / corpus).mkdir()
        for seed, (split, count) in enumerate({"train": 100, "validation": 5, "test": 40}.items()):
            marked = ([f"{turn} {split} {i}" for turn in turns] for i, turns in enumerate(tiny.dialogues(count, seed)))
            (tmp_path / corpus / f"{split}.txt").write_text("".join(" __eou__ ".join(d) + "\n" for d in marked))
    return Field(tmp_path, tmp_path / "work", 10, (*tiny.SMALL, "--validation_replies=8"))


def test_every_model_and_every_flagfile_has_a_row(plan):
    assert {path.stem for path in (cli.CONFIGS / "results").iterdir()} == {"common", *field.SYSTEMS}
    flags = [plan.flags(entry) | {"run_dir": ""} for entry in field.entries()]
    assert {own["model"] for own in flags} == set(MODELS)
    assert len({json.dumps(own, sort_keys=True) for own in flags}) == len(flags)


def test_a_branch_ends_with_the_weights_of_a_whole_run(plan):
    entry = Entry("movie", "hred")
    plan.grow(entry.trunk)
    branch = plan.train(entry).checkpoints.latest()
    with Run.claim(plan.flags(entry, "whole")) as run:
        Trainer(run, Cluster()).train()
    whole = run.checkpoints.latest()
    assert branch.state["step"] == whole.state["step"] == 10
    for name, array in whole.arrays.items():
        np.testing.assert_allclose(branch.arrays[name], array, atol=1e-6, err_msg=name)


def test_the_page_gives_the_verdicts_that_the_replies_earn(plan, tmp_path):
    for corpus in field.CORPORA:
        with Run.claim(plan.flags(Entry(corpus, "hred"))) as run:
            examples, _ = find_examples([run.data], EvaluationSettings())
    for entry in field.entries():
        replies = [e.reply if entry.system == field.PUBLISHED else "No *idea* | <b>" for e in examples]
        decodings = ["greedy", "sample", *["serving_default"] * (entry.system == "recommended")]
        plan.folder(entry).mkdir(exist_ok=True)
        (plan.folder(entry) / "answers.json").write_text(json.dumps({name: {"replies": replies} for name in decodings}))
    results_page.write(plan, tmp_path / "page.md")
    page = re.sub(" +", " ", (tmp_path / "page.md").read_text())
    assert "| aBoots is more relevant than HRED on `movie` | Held | BLEU-2 | +1.000 " in page
    assert "| `recommended` is more diverse than published aBoots on `dailydialog` | Reversed |" in page
    assert "| seq2BF has more entropy than seq2seq | No clear difference |" in page
    assert page.count(r"| No \*idea\* \| \<b\> |") == 20
    assert (tmp_path / "page.svg").stat().st_size


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [([(1, 2), (-1, 1)], "Held under one decoding"), ([(1, 2), (-2, -1)], "Depends on the decoding")],
)
def test_a_verdict_says_when_the_decodings_disagree(intervals, verdict):
    assert claims.verdict(intervals) == verdict
