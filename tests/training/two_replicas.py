"""Prints how far two replicas' weights are from one's after the same steps, and how far the steps moved them."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
import tiny
import tiny_pretrained

from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.training.cluster import Cluster

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
padded, results = sys.argv[1] == "padded", []
for cluster in Cluster(), Cluster(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])):
    with cluster.strategy.scope(), tempfile.TemporaryDirectory() as folder:
        if sys.argv[2] == "pretrained":
            model = tiny_pretrained.model(Path(folder), "aboots", sys.argv[1], adapted=True, softmax_samples=100)
            dialogues = [Dialogue(turns, [False] + [True] * (len(turns) - 1)) for turns in tiny.dialogues(30)]
            batcher = model.batcher(Corpus.encode(dialogues, tiny_pretrained.tokenizer()), 12)
        else:
            model = tiny.model(sys.argv[2], sys.argv[1], layers=1, dropout=0.2, softmax_samples=100)
            batcher = tiny.batcher(padded=padded)
    start = np.concatenate([weight.numpy().ravel() for weight in model.trainable_weights])
    model.fit(cluster.dataset(batcher, 0), steps_per_epoch=2, verbose=0)
    copies = zip(
        *(cluster.strategy.experimental_local_results(weight.value) for weight in model.trainable_weights), strict=True
    )
    results += [np.concatenate([variable.numpy().ravel() for variable in copy]) for copy in copies]
one, *two = results
print(json.dumps({"gaps": [float(abs(copy - one).max()) for copy in two], "moved": float(abs(one - start).max())}))
