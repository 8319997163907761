import math
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

from boneage.demo.phantoms import draw_phantom
from boneage.imaging.frame import Frame, shrink
from boneage.imaging.placement import Placement
from boneage.imaging.preprocessing import Preprocessing, View, frame_hand, network_input
from tests.exports import eight_bits

PIXELS = eight_bits(draw_phantom(120, "male", rows=1100))


def placed(frame):
    return Placement(frame, inverted=False, hand=1, whole=1, second_hand=0)


def preprocess(pixels, settings, placement, view=View()):
    return network_input(frame_hand(pixels, settings, placement), settings, view)


def test_the_default_is_the_papers_preprocessing():
    scaled = PIXELS / 255
    normalised = ((scaled - scaled.mean()) / scaled.std()).astype(np.float32)
    expected = np.pad(Image.fromarray(normalised).resize((440, 550), Image.Resampling.BOX), ((0, 0), (55, 55)))
    square = preprocess(PIXELS, Preprocessing(), placed(Frame.around(PIXELS)))
    np.testing.assert_allclose(square, expected, atol=1e-3)


@pytest.mark.parametrize("fit", ["pad", "stretch"])
def test_a_turned_hand_in_a_wide_field_gives_the_same_square(fit):
    settings = Preprocessing(size=220, fit=fit, placement="always")
    upright = preprocess(PIXELS, settings, placed(Frame.around(PIXELS)))
    field = np.pad(np.rot90(PIXELS, -1), ((0, 0), (500, 0)))
    turned = preprocess(field, settings, placed(Frame(1050, 440, 880, 1100, math.pi / 2)))
    assert np.abs(turned - upright).mean() < 0.01


def test_a_bright_marker_does_not_set_the_scale_of_a_faint_hand():
    settings, faint = Preprocessing(size=220, fit="stretch", placement="always"), PIXELS // 6
    marked = faint.copy()
    marked[:100, :100] = 255
    plain, with_marker = (preprocess(image, settings, placed(Frame.around(image)))[50:] for image in (faint, marked))
    assert with_marker.std() / plain.std() > 0.8


def test_a_large_image_is_reduced_as_pillow_reduced_the_training_images():
    settings = Preprocessing(size=299, fit="stretch", placement="always", reduction="bilinear", enlarge=(1.3, 1.1))
    small = np.asarray(Image.fromarray(PIXELS).resize((299, 299), Image.Resampling.BILINEAR))
    learnt, shown = (preprocess(image, settings, placed(Frame.around(image))) for image in (small, PIXELS))
    sharper = preprocess(PIXELS, settings.model_copy(update={"reduction": "area"}), placed(Frame.around(PIXELS)))
    assert shown.shape == (389, 329)
    assert np.abs(shown - learnt).max() < 0.03 < np.abs(sharper - learnt).max() / 3


def test_a_white_border_changes_no_grey_of_the_hand():
    settings = Preprocessing(size=220, fit="stretch", placement="always", greys_from="middle")
    bordered = PIXELS.copy()
    bordered[:, :60] = 255
    plain, changed = (preprocess(image, settings, placed(Frame.around(image))) for image in (PIXELS, bordered))
    np.testing.assert_allclose(changed[:, 20:], plain[:, 20:], atol=1e-5)


@pytest.mark.parametrize(
    ("view", "row", "column"),
    [
        (View(), 60, 80),
        (View(mirrored=True), 60, 120),
        (View(zoom=1.5), 40, 70),
        (View(widen=1.5), 60, 70),
        (View(degrees=90), 80, 140),
        (View(right=0.1, down=0.05), 70, 100),
    ],
)
def test_a_view_moves_a_spot_where_it_says(view, row, column):
    spot = np.zeros((200, 200), np.uint8)
    spot[55:65, 75:85] = 200
    seen = preprocess(spot, Preprocessing(size=200), placed(Frame.around(spot)), view)
    assert np.argwhere(seen > seen.max() / 2).mean(0) + 0.5 == pytest.approx([row, column], abs=0.5)


def test_frames_survive_their_matrices():
    for values in np.random.default_rng(0).uniform([0, 0, 5, 5, -3], [900, 900, 900, 900, 3], (50, 5)):
        np.testing.assert_allclose(astuple(Frame.from_matrix(Frame(*values).matrix)), values)


def test_shrinking_keeps_the_proportions_and_the_mean():
    small = shrink(PIXELS, 200)
    assert small.shape == (200, 160)
    assert small.mean() == pytest.approx(PIXELS.mean(), abs=0.5)
