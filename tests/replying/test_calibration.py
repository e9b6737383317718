import numpy as np
import pytest
from scipy import special

from tf_dialog.replying.calibration import Calibration, is_right


def sample(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(4000, 1)).astype(np.float32)
    return scores, random.random((4000, 1)) < special.expit(2.5 * scores + 0.5)


def test_a_suggestion_is_right_if_half_of_its_words_were_sent():
    sent = "It leaves at noon. Shall I book it?"
    assert [
        is_right(text, sent) for text in ("It goes by NOON!", "It leaves at noon, and also returns by six.", "…")
    ] == [True, False, False]


@pytest.mark.parametrize("precision", [0.85, 0.95])
def test_confidence_and_its_threshold_hold_on_new_data(precision):
    calibration = Calibration.fit(*sample(0), np.ones((4000, 1), bool), precision)
    scores, right = sample(1)
    confidence = calibration.confidence(scores).numpy()
    assert right[confidence >= calibration.threshold].mean() == pytest.approx(precision, abs=0.02)
    assert right[abs(confidence - 0.3) < 0.1].mean() == pytest.approx(0.3, abs=0.05)
