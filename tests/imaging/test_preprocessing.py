import math
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

from boneage.demo.phantoms import draw_phantom
from boneage.imaging.frame import Frame, shrink
from boneage.imaging.placement import Placement
from boneage.imaging.preprocessing import Preprocessing, preprocess
from tests.exports import eight_bits

PIXELS = eight_bits(draw_phantom(120, "male", rows=1100))


def placed(frame, inverted=False):
    return Placement(frame, inverted, hand=1, whole=1, second_hand=0)


def test_the_default_is_the_papers_preprocessing():
    scaled = PIXELS / 255
    normalised = ((scaled - scaled.mean()) / scaled.std()).astype(np.float32)
    expected = np.pad(Image.fromarray(normalised).resize((440, 550), Image.Resampling.BOX), ((0, 0), (55, 55)))
    square, _ = preprocess(PIXELS, Preprocessing(), placed(Frame.around(PIXELS)))
    np.testing.assert_allclose(square, expected, atol=1e-3)


@pytest.mark.parametrize("fit", ["pad", "stretch"])
def test_a_turned_inverted_hand_in_a_wide_field_gives_the_same_square(fit):
    settings = Preprocessing(size=220, fit=fit, placement="always")
    upright, _ = preprocess(PIXELS, settings, placed(Frame.around(PIXELS)))
    field = np.pad(np.rot90(PIXELS, -1), ((0, 0), (500, 0)))
    turned, _ = preprocess(255 - field, settings, placed(Frame(1050, 440, 880, 1100, math.pi / 2), inverted=True))
    assert np.abs(turned - upright).mean() < 0.01


def test_a_bright_marker_does_not_set_the_scale_of_a_faint_hand():
    settings, faint = Preprocessing(size=220, fit="stretch", placement="always"), PIXELS // 6
    marked = faint.copy()
    marked[:100, :100] = 255
    plain, with_marker = (preprocess(image, settings, placed(Frame.around(image)))[0][50:] for image in (faint, marked))
    assert with_marker.std() / plain.std() > 0.8


def test_frames_survive_their_matrices():
    for values in np.random.default_rng(0).uniform([0, 0, 5, 5, -3], [900, 900, 900, 900, 3], (50, 5)):
        np.testing.assert_allclose(astuple(Frame.from_matrix(Frame(*values).matrix)), values)


def test_shrinking_keeps_the_proportions_and_the_mean():
    small = shrink(PIXELS, 200)
    assert small.shape == (200, 160)
    assert small.mean() == pytest.approx(PIXELS.mean(), abs=0.5)
