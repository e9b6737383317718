"""What each released format stored still opens, whole. `released/README.md` says how the archives were made."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import tf_dialog
from tf_dialog.runs.run import FORMAT, Run
from tf_dialog.training import job


@pytest.mark.parametrize("number", range(1, FORMAT))
def test_an_old_run_answers_exports_and_trains_on_as_it_was(number, tmp_path):
    with tarfile.open(Path(__file__).with_name("released") / f"format_{number}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old, turns, replies = Run.open(tmp_path / "run"), ["I am cold.", "Ask Bo."], ["You need the blanket.", "Bo"]
    steps, before = old.checkpoints.steps()[0], old.checkpoints.latest().arrays

    # With no learning rate, a further step must leave the model, and so its scores, exactly as they were.
    run = job.train({"run_dir": str(old.path), "max_steps": steps + 1, "learning_rate": 0.0})
    assert run.checkpoints.latest().arrays.keys() == before.keys()
    assert json.loads((run.path / "run.json").read_text())["format"] == FORMAT
    added = [run.flags[name] for name in ("recall", "matching", "weight_decay")]
    assert added == ([0, False, 0] if number == 1 else [32, True, 0.06])
    with tf_dialog.load(run.export_dir / "1") as stored, tf_dialog.load(run.export_dir / "2") as fresh:
        np.testing.assert_allclose(*([s[1:] for s in x.score(turns, replies)] for x in (stored, fresh)), atol=1e-4)
        # So young a model spells no real word, and today's exports cut out what is not one.
        assert [x.generate(turns, top_k=1)[0].text for x in (stored, fresh)] == [
            ("oooe", "he oo.", "…")[number - 1],
            "…",
        ]
