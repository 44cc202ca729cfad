import numpy as np
import pytest
from simulation import NO_EFFECT, drawn_grid, flagged, power

from zhtk.evaluation.significance import holm_correction


@pytest.mark.parametrize("name", NO_EFFECT)
def test_no_effect_is_flagged_in_at_most_one_grid_in_twenty(name):
    make, *arguments = NO_EFFECT[name]
    assert flagged(make, 200, *arguments) <= 0.05


def test_two_points_on_ten_thousand_rows_are_found():
    scoring, cells = drawn_grid(np.random.default_rng(0), 200_000, 10, 1, 0, effect=0.02, recipes=2)
    assert scoring.compare(cells[1], cells[0]).delta == pytest.approx(0.02, abs=0.002)
    assert power(30, 1, 0) >= 0.95
    assert power(30, 3, 0.05) >= 0.8


def test_holm():
    assert holm_correction([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
