"""Finding a framed hand's joints, and whatever else lies on it.

A small network sees the hand upright, with its surroundings. It gives a map for each landmark, and one each for
another limb, for a cover such as a cast, and for a hand that does not lie flat.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from boneage.imaging.frame import Frame, resample, shrink
from boneage.imaging.placement import Placement, locator_input

VIEW_SHAPE = (224, 192)
VIEW_MARGIN = 1.25
STRIDE = 4
MAP_SHAPE = (VIEW_SHAPE[0] // STRIDE, VIEW_SHAPE[1] // STRIDE)

# The landmarks' numbers. Each digit runs from its knuckle (MCP) through its other joints to its tip.
CARPUS, RADIUS, ULNA = 0, 1, 2
THUMB = np.array([3, 4, 5])
FINGERS = np.arange(6, 22).reshape(4, 4)  # from the index to the little finger
MCP, PIP, DIP, TIP = FINGERS.T
LANDMARKS = 22
# The maps that follow the landmarks' own.
OTHER_LIMB, COVER, NOT_FLAT = range(LANDMARKS, LANDMARKS + 3)
MAPS = LANDMARKS + 3
# A fingertip may be out of view, so none sets the frame. The thumb counts twice, which keeps its tip inside.
_FRAMING = [CARPUS, RADIUS, ULNA, *THUMB[:-1], *THUMB[:-1], *FINGERS[:, :-1].flat]
# The frame's sides in SDs of those joints, and its centre below theirs in heights: the bundled locator's medians on the
# RSNA training images. Stored models rest on these.
_FRAME_SDS, _FRAME_DROP = (5.5, 5.35), 0.057

AnatomyNetwork = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""Takes a batch of `locator_input` arrays and gives logits (batch, MAPS, rows, columns)."""


@dataclass(frozen=True)
class Anatomy:
    # (LANDMARKS, 2): x and y in the image. Meaningless where a landmark is not seen.
    points: NDArray[np.float64]
    # Each landmark's probability of being in the image.
    seen: NDArray[np.float64]
    # The share of that probability which lies at the point itself, and not elsewhere.
    distinct: NDArray[np.float64]
    # The area that another limb takes, and a cover, as shares of the view.
    other_limb: float
    cover: float
    # The probability that the hand is oblique or its fingers are bent.
    not_flat: float

    @property
    def frame(self) -> Frame:
        """The hand's frame from its joints, which a border or a change of greys moves far less than the locator's."""
        right, down = self.points[FINGERS[:, :-1].ravel()].mean(0) - self.points[[CARPUS, RADIUS, ULNA]].mean(0)
        joints, angle = self.points[_FRAMING], math.atan2(right, -down)
        axes = Frame(0, 0, 1, 1, angle).matrix[:2, :2]
        width, height = np.maximum((joints @ axes).std(0) * _FRAME_SDS, 1).tolist()
        x, y = (joints.mean(0) + _FRAME_DROP * height * axes[:, 1]).tolist()
        return Frame(x, y, width, height, angle)


def find_anatomy(pixels: NDArray[np.uint8], placement: Placement, network: AnatomyNetwork) -> Anatomy:
    """In an image with its bones bright."""
    height = placement.frame.height * VIEW_MARGIN
    window = replace(placement.frame, width=height * VIEW_SHAPE[1] / VIEW_SHAPE[0], height=height)
    small = shrink(pixels, round(max(pixels.shape) * min(1.5 * VIEW_SHAPE[0] / height, 1)))
    to_image = window.to_image(VIEW_SHAPE)
    to_small = np.diag([*np.divide(small.shape, pixels.shape)[::-1], 1]) @ to_image
    view = resample(small, to_small, VIEW_SHAPE, fill=float(np.median(small[::4, ::4])))
    found = read_maps(network(locator_input(view)[None])[0])
    return replace(found, points=moved(found.points, to_image))


def read_maps(maps: NDArray[np.float32]) -> Anatomy:
    """In the view's coordinates. A landmark's cells compete with each other, and with a logit of 0 for its absence."""
    odds = np.exp(maps.astype(np.float64).clip(-50, 50))
    points, at_points = np.empty((LANDMARKS, 2)), np.empty(LANDMARKS)
    for number, cells in enumerate(odds[:LANDMARKS]):
        top, left = np.maximum(np.subtract(np.unravel_index(cells.argmax(), cells.shape), 2), 0)
        near = cells[top : top + 5, left : left + 5]
        row, column = (np.indices(near.shape) * near).sum((1, 2)) / near.sum()
        points[number], at_points[number] = (left + column + 0.5, top + row + 0.5), near.sum()
    total = odds[:LANDMARKS].sum((1, 2))
    # An infant's forearm is often held. That hides nothing, so only what lies beyond the wrist counts.
    odds[OTHER_LIMB, round(points[[RADIUS, ULNA], 1].mean()) :] = 0
    other_limb, cover = (odds[[OTHER_LIMB, COVER]] > 1).mean((1, 2)).tolist()
    not_flat = float(1 / (1 + np.exp(-maps[NOT_FLAT].mean())))
    return Anatomy(STRIDE * points, total / (1 + total), at_points / total, other_limb, cover, not_flat)


def moved(points: NDArray, matrix: NDArray) -> NDArray[np.float64]:
    """Points (…, 2) through an affine map."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def cross(one: NDArray, other: NDArray) -> NDArray:
    """Of plane vectors (…, 2): positive where `other` is clockwise from `one`, as an image is shown."""
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]
