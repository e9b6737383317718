import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.layers.preview import Preview

RANDOM = np.random.default_rng(0)
KERNEL, BIAS, COUNTS = (
    np.float32(RANDOM.normal(size=(16000, 64))),
    np.float32(RANDOM.normal(size=16000)),
    np.ones(16000),
)


@pytest.mark.parametrize(("spanned", "rank"), [(6, 8), (14, 16), (64, None)])
def test_a_preview_is_used_only_where_it_finds_the_exact_tokens(spanned, rank):
    states = RANDOM.normal(size=(700, spanned)) @ RANDOM.normal(size=(spanned, 64))
    states = np.float32(states + 1 + RANDOM.normal(0, 0.02, states.shape))
    preview = Preview.fit(KERNEL, BIAS, states[:600], COUNTS)
    assert preview.rank == rank
    got, exact = preview.bind(KERNEL, BIAS, 0.0)(tf.constant(states[600:])).numpy(), states[600:] @ KERNEL.T + BIAS
    np.testing.assert_allclose(np.sort(got)[:, -10:], np.sort(exact)[:, -10:], atol=1e-3)
