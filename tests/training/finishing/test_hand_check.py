import numpy as np
import pytest

from boneage.model.manifest import youth
from boneage.training.finishing.hand_check import _infant_novelty


@pytest.mark.parametrize(("factor", "youngest", "expected"), [(1.5, 0, 1.5), (0.7, 0, 1), (1.5, 60, 1)])
def test_the_limit_widens_for_infants_as_far_as_they_are_more_novel_and_never_narrows(factor, youngest, expected):
    rng = np.random.default_rng(0)
    young = youth(rng.uniform(youngest, 200, 2000))
    novelties = factor**young * rng.lognormal(0, 0.1, len(young))
    assert _infant_novelty(novelties, young) == pytest.approx(expected, abs=0.04)
