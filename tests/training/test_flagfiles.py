"""Every shipped flagfile, shrunk, trains a step."""

import numpy as np
import pytest
import tensorflow as tf
import tiny

from tf_dialog import cli
from tf_dialog.runs.run import GROUPS, Run
from tf_dialog.training.cluster import Cluster
from tf_dialog.training.trainer import Trainer


@pytest.mark.parametrize("path", sorted(cli.CONFIGS.rglob("*.flags")), ids=lambda path: path.stem)
def test_a_step_changes_every_group_of_weights(path, tmp_path):
    small = "--width=8", "--layers=1", "--max_turn_tokens=6", "--nomask", f"--run_dir={tmp_path / 'run'}"
    with Run.claim(cli.parse([f"--flagfile={path}", *tiny.write_corpus(tmp_path), *small], *GROUPS)) as run:
        model = Trainer(run, Cluster()).model
        batch = next(model.batcher(run.data.corpus("train"), 4).epoch())
    before = {weight.path: weight.numpy() for weight in model.trainable_weights}
    assert np.isfinite(list(model.train_step(tf.nest.map_structure(tf.constant, batch)).values())).all()
    for weights in model.weight_groups.values():
        assert any((weight.numpy() != before[weight.path]).any() for weight in weights)
