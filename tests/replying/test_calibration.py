import numpy as np
import pytest
from scipy import special

from tf_dialog.replying.calibration import FEATURES, Calibration


def sample(seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(4000, 1, len(FEATURES))).astype(np.float32)
    return features, random.random((4000, 1)) < special.expit(features @ [2, 0, -1, 0, 0, 0] + 0.5)


@pytest.mark.parametrize("precision", [0.85, 0.95])
def test_confidence_and_its_threshold_hold_on_new_data(precision):
    calibration = Calibration.fit(*sample(0), np.ones((4000, 1), bool), precision)
    features, right = sample(1)
    confidence = calibration.confidence(features).numpy()
    assert right[confidence >= calibration.threshold].mean() == pytest.approx(precision, abs=0.02)
    assert right[abs(confidence - 0.3) < 0.1].mean() == pytest.approx(0.3, abs=0.05)
