import numpy as np
import scipy.stats
import tensorflow as tf

from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.layers.softmax_samples import SoftmaxSamples

COUNTS = 10000 // np.arange(1, 501)


def seeded(*seeds):
    return Noise(tf.constant(seeds, tf.int64))


def test_the_sampled_softmax_counts_the_label_once_and_weights_the_rest_by_their_chances():
    embedding = Embedding("embedding", LayerConfig(6), 500)
    output, samples = Output("output", LayerConfig(6), COUNTS, embedding), SoftmaxSamples.draw(COUNTS, 50, seeded(1))
    tokens, chances = (x.numpy() for x in samples)
    labels = np.array([0, tokens[-1], np.setdiff1d(np.arange(500), tokens)[0]], np.int32)  # sure, lucky, not drawn
    states = np.random.default_rng(0).normal(0, 5, (3, 6)).astype(np.float32)
    with tf.GradientTape() as tape:
        losses = output.losses(tf.constant(states), tf.constant(labels), samples)

    odds = np.exp(states @ embedding.table.numpy().T + output.bias.numpy())
    expected = [
        np.log1p((row[tokens] / chances)[tokens != y].sum() / row[y]) for row, y in zip(odds, labels, strict=True)
    ]
    np.testing.assert_allclose(losses, expected, rtol=1e-4)
    assert len(tape.gradient(losses, embedding.table).indices) == 3 + 50  # The table's gradient stays sparse.


def test_samples_estimate_a_sum_over_the_vocabulary_without_bias():
    draws = [SoftmaxSamples.draw(COUNTS, 50, seeded(seed)) for seed in range(200)]
    assert all(0 in tokens and len(set(tokens.numpy())) == 50 for tokens, _ in draws)
    np.testing.assert_allclose(np.mean([np.sum(1 / chances) for _, chances in draws]), 500, rtol=0.03)
    assert SoftmaxSamples.draw(COUNTS, 500, seeded(0)) is None


def test_noise_is_uniform_and_belongs_to_its_row():
    together = seeded(0, 1, -1).uniform(2000).numpy()
    assert scipy.stats.kstest(together.ravel(), "uniform").pvalue > 0.01
    assert abs(np.corrcoef([*together, seeded(0).fork("other").uniform(2000)[0]]) - np.eye(4)).max() < 0.08
    np.testing.assert_array_equal(seeded(1).uniform(5)[0], together[1, :5])
