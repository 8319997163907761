from itertools import combinations

import cv2
import numpy as np
import pytest

from boneage.imaging.anatomy import CARPUS, DIP, MCP, PIP, RADIUS, THUMB, TIP, ULNA, VIEW_SHAPE, moved
from boneage.imaging.frame import Frame
from boneage.imaging.preprocessing import FramedHand
from boneage.imaging.regions import REGIONS, outlines, tile
from boneage.model.regional import range_months
from tests.skeleton import POINTS

FRAME = Frame(96, 112, 140, 180)


def mask_of(outline):
    return cv2.fillPoly(np.zeros(VIEW_SHAPE, np.uint8), [outline.astype(np.int32)], (1,))


def test_each_bone_lies_in_its_own_region_and_no_other():
    bones = {
        "carpals": POINTS[[CARPUS]],
        "radius_ulna": POINTS[[RADIUS, ULNA]],
        "metacarpals": (POINTS[[*MCP, THUMB[0]]] * 2 + POINTS[CARPUS]) / 3,
        "phalanges": POINTS[[*PIP, *DIP, *TIP, *THUMB[1:]]],
    }
    for region, outline in zip(REGIONS, outlines(POINTS), strict=True):
        for name, points in bones.items():
            inside = {cv2.pointPolygonTest(outline.astype(np.float32), each, False) > 0 for each in points.tolist()}
            assert inside == {name == region}, (name, region)
    for one, other in combinations(map(mask_of, outlines(POINTS)), 2):
        assert not cv2.erode(one & other, np.ones((2, 2))).any()


@pytest.mark.parametrize("seed", range(5))
def test_the_outlines_follow_any_turn_mirroring_or_stretch(seed):
    matrix = np.random.default_rng(seed).normal(size=(3, 3))
    for changed, plain in zip(outlines(moved(POINTS, matrix)), outlines(POINTS), strict=True):
        np.testing.assert_allclose(changed, moved(plain, matrix), atol=1e-9)


@pytest.mark.parametrize("number", range(len(REGIONS)))
def test_a_tile_holds_nothing_from_outside_its_region(number):
    outline, rng = outlines(POINTS)[number], np.random.default_rng(number)
    pixels, other = rng.uniform(0, 255, (2, *VIEW_SHAPE)).astype(np.float32)
    near = cv2.dilate(mask_of(outline), np.ones((9, 9))) > 0  # the interpolation's reach

    def seen(greys):
        return tile(FramedHand(greys, FRAME, (1, 1)), outline)

    np.testing.assert_array_equal(seen(np.where(near, pixels, other)), seen(pixels))
    assert np.abs(seen(np.where(near, other, pixels)) - seen(pixels)).mean() > 0.3


@pytest.mark.parametrize(("whole", "sex", "expected"), [(160, "male", 60), (160, "female", 20), (190, "male", 20)])
def test_mature_carpals_are_left_out_of_the_range(whole, sex, expected):
    assert range_months(np.array([120, 160, 170, 180]), whole, sex) == expected
