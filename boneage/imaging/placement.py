"""Finding the hand: where it lies, which way it points, and whether the image is inverted.

A small network, the locator, divides a view into cells. Each cell says whether it lies on a hand and votes for that
hand's frame. The first view is the whole image; each later one is the frame found so far, turned upright.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from boneage.imaging.frame import Frame, resample, shrink
from boneage.imaging.greys import positive_of

VIEW_SIZE = 128
CELL_SIZE = 16
VIEW_MARGIN = 1.15
THUMBNAIL_SIZE = 320
# The locator's output channels. Offsets and sizes are in units of the view's side.
HAND, OFFSET, LOG_SIZE, DIRECTION, INVERTED, WHOLE = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7, 8
CHANNELS = 9
CELL_CENTRES = (np.indices((VIEW_SIZE // CELL_SIZE,) * 2)[::-1].reshape(2, -1) + 0.5) * CELL_SIZE
LOOKS = 3

Locator = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""Takes a batch of `locator_input` arrays and gives (batch, CHANNELS, cells)."""


@dataclass(frozen=True)
class Placement:
    """Where the hand lies. The last three are probabilities."""

    frame: Frame
    inverted: bool
    hand: float
    whole: float
    second_hand: float

    @property
    def degrees(self) -> float:
        """How far the fingers point clockwise from straight up, from -180 to 180."""
        return math.degrees(self.frame.angle)


def locator_input(view: NDArray[np.float32]) -> NDArray[np.float32]:
    """The view standardised as a whole and locally; the second shows a faint hand beside a bright marker."""
    whole = (view - view.mean()) / (view.std() + 1e-3)
    detail = whole - cv2.blur(whole, (11, 11))
    local = detail / (cv2.blur(np.abs(detail), (21, 21)) + 0.02)
    return np.stack([whole, local]).clip(-4, 4).astype(np.float32)


def locate(pixels: NDArray[np.uint8], locator: Locator) -> Placement:
    """Find the most hand-like thing in an image."""
    thumbnail = shrink(pixels, THUMBNAIL_SIZE).astype(np.float32)
    fill = float(np.median(thumbnail[::4, ::4]))
    window, inverted, looks = Frame.around(thumbnail).squared(), False, list[Placement]()
    for _ in range(LOOKS):
        to_image = window.to_image((VIEW_SIZE, VIEW_SIZE))
        view = resample(thumbnail, to_image, (VIEW_SIZE, VIEW_SIZE), fill=fill)
        seen = _count_votes(locator(locator_input(-view if inverted else view)[None])[0])
        if seen.inverted and not looks:  # start again, so that a negative gets the very frame of its positive
            inverted, seen = True, _count_votes(locator(locator_input(-view)[None])[0])
        looks.append(seen)
        inverted ^= seen.inverted
        frame = Frame.from_matrix(to_image @ seen.frame.matrix)
        window = frame.squared(VIEW_MARGIN)
    enlarge = np.diag([*np.divide(pixels.shape, thumbnail.shape)[::-1], 1.0])
    return Placement(
        Frame.from_matrix(enlarge @ frame.matrix), inverted, looks[-1].hand, looks[-1].whole, looks[0].second_hand
    )


def locate_in_positive(pixels: NDArray[np.uint8], locator: Locator) -> tuple[NDArray[np.uint8], Placement, bool]:
    """The image with its bones bright, its hand, and whether it was a negative.

    The hand is sought again in a negative's positive, since even the rounding of a thumbnail moves the frame.
    """
    placement = locate(pixels, locator)
    if not placement.inverted:
        return pixels, placement, False
    again = locate(positive := positive_of(pixels), locator)
    return positive, replace(placement, inverted=False) if again.inverted else again, True


def _count_votes(cells: NDArray[np.float32]) -> Placement:
    """The frame on which the cells around the surest one agree."""
    cells = cells.astype(np.float64).clip(-30, 30)
    on_hand = _sigmoid(cells[HAND])
    centres = CELL_CENTRES + cells[OFFSET] * VIEW_SIZE
    log_sizes = cells[LOG_SIZE].clip(-2, 1)
    surest = on_hand.argmax()
    reach = np.exp(log_sizes[:, surest].min()) * VIEW_SIZE
    distance = np.linalg.norm(centres - centres[:, [surest]], axis=0) / reach
    weights = on_hand**2 * (distance < 0.25)
    weights /= weights.sum()
    mean = cells @ weights
    cos, sin = mean[DIRECTION]
    x, y = centres @ weights
    width, height = np.exp(log_sizes @ weights) * VIEW_SIZE
    return Placement(
        frame=Frame(x, y, width, height, math.atan2(sin, cos)),
        inverted=bool(mean[INVERTED] > 0),
        hand=float(_sigmoid(np.sort(cells[HAND])[-4:].mean())),
        whole=float(_sigmoid(mean[WHOLE])),
        second_hand=float((on_hand * (distance > 0.5)).max()),
    )


def _sigmoid(logits: NDArray) -> NDArray:
    return 1 / (1 + np.exp(-logits))
