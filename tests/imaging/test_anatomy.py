import numpy as np
import pytest

from boneage.imaging.anatomy import LANDMARKS, THUMB, TIP, Anatomy, moved
from boneage.imaging.frame import Frame
from tests.skeleton import POINTS


def in_frame(points):
    frame = Anatomy(points, np.ones(LANDMARKS), np.ones(LANDMARKS), other_limb=0, cover=0, not_flat=0).frame
    return moved(points, np.linalg.inv(frame.matrix))


def test_the_frame_holds_the_hand_with_its_fingers_up():
    points = in_frame(POINTS)
    assert np.abs(points).max() < 0.45 and points[TIP, 1].max() < -0.25 and np.ptp(points, axis=0).min() > 0.5


@pytest.mark.parametrize("seed", range(10))
def test_the_frame_follows_a_hand_that_is_moved_turned_enlarged_or_mirrored(seed):
    rng = np.random.default_rng(seed)
    size, mirror = rng.uniform(0.5, 9), [(-1) ** seed, 1]
    pose = Frame(*rng.uniform(0, 900, 2), size, size, rng.uniform(-np.pi, np.pi))
    np.testing.assert_allclose(in_frame(moved(POINTS * mirror, pose.matrix)), in_frame(POINTS) * mirror, atol=1e-9)


def test_a_fingertip_that_was_not_seen_cannot_move_the_frame():
    points, tips = POINTS.copy(), [THUMB[-1], *TIP]
    points[tips] = 0
    np.testing.assert_array_equal(*(np.delete(in_frame(each), tips, 0) for each in (points, POINTS)))
