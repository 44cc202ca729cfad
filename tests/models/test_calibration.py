"""Calibration of scores into probabilities."""

import numpy as np
import pytest

from zhtk.models.calibration import fit_softmax
from zhtk.models.labelling import SingleLabel


@pytest.mark.parametrize(("sharpness", "power"), [(3, 1), (0.8, 0.6)])
def test_calibration_recovers_the_curve_that_drew_the_classes(sharpness, power):
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 6)) * random.uniform(0.2, 4, (20_000, 1))
    logits = -((sharpness * (scores.max(axis=1, keepdims=True) - scores)) ** power)
    found = fit_softmax(scores, (logits + random.gumbel(size=scores.shape)).argmax(axis=1))
    assert (found.inverse_temperature, found.power) == pytest.approx((sharpness, power), rel=0.1)
    assert (SingleLabel().probabilities(scores, found).argsort(axis=1) == scores.argsort(axis=1)).all()
