import cv2
import numpy as np
import pytest

from boneage.demo.phantoms import draw_phantom
from boneage.imaging.greys import positive_of, stretch


@pytest.mark.parametrize("negative", [False, True])
def test_a_small_faint_hand_keeps_its_greys_in_a_large_blank_surround(negative):
    hand = cv2.normalize(draw_phantom(100, "male", rows=128), None, 42, 64, cv2.NORM_MINMAX, cv2.CV_8U)
    image = np.pad(np.pad(hand, 2, constant_values=17), 100)
    greys = stretch(~image if negative else image)[102:-102, 102:-102]
    assert len(np.unique(greys)) >= len(np.unique(hand)) - 2


@pytest.mark.parametrize(("darkest", "brightest"), [(0, 255), (100, 141), (0, 41), (214, 255)])
@pytest.mark.parametrize("surround", [0, 255])
def test_a_negative_is_restored_with_its_surround_and_its_densest_bone(darkest, brightest, surround):
    hand = np.random.default_rng(0).integers(darkest, brightest, (200, 150), np.uint8, endpoint=True)
    image = np.pad(hand, 40, constant_values=surround)
    assert np.abs(positive_of(stretch(~image)).astype(int) - stretch(image)).max() <= 1
