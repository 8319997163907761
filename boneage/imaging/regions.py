"""A hand's four regions: their outlines, from its joints, and the picture of each that the regional network sees."""

from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from boneage.imaging.anatomy import CARPUS, DIP, MCP, PIP, RADIUS, THUMB, TIP, ULNA, moved
from boneage.imaging.frame import Frame, warp
from boneage.imaging.preprocessing import FramedHand, Preprocessing, mean_and_sd

Region = Literal["carpals", "radius_ulna", "metacarpals", "phalanges"]
REGIONS: tuple[Region, ...] = get_args(Region)
TILE_SHAPE = (160, 160)
# The sharpness of the images from which the network learnt, whatever that of the age networks beside it.
REGION_PREPROCESSING = Preprocessing(size=299, fit="stretch", placement="always", reduction="bilinear")


def outlines(points: NDArray) -> list[NDArray[np.float64]]:
    """A polygon for each of REGIONS. Each corner is a weighted mean of landmarks, so stretching an image changes none.

    The phalanges' outline rests on no landmark of the wrist.
    """
    carpus, radius, ulna = points[[CARPUS, RADIUS, ULNA]]
    knuckles, thumb = points[MCP], points[THUMB]
    palm, across = knuckles[1:3].mean(0) - carpus, ulna - radius
    # Where the carpals meet the forearm, and the metacarpals, each from the thumb's side.
    wrist = np.array(
        [radius - 0.7 * across + 0.17 * palm, radius + 0.3 * across + 0.1 * palm, ulna + 0.5 * across + 0.13 * palm]
    )
    bases = carpus + 0.2 * palm + np.outer([-1.1, -0.4, 0.2, 0.85], across) - np.outer([0.1, 0, 0, 0.04], palm)
    outward = (knuckles[3] - knuckles[0]) / 3
    thumb_outward = 0.2 * (thumb[0] - knuckles[0]) - 0.45 * outward
    heads = np.array([thumb[0] + thumb_outward, thumb[0] - thumb_outward, *knuckles, knuckles[3] + 0.8 * outward])
    tips = points[TIP] + 0.6 * (points[TIP] - points[DIP])
    thumb_tip = thumb[2] + 0.5 * (thumb[2] - thumb[1])
    around_fingers = [
        *(points[[PIP[3], DIP[3]]] + 0.8 * outward),
        tips[3] + 0.6 * outward,
        *tips[2:0:-1],
        tips[0] - 0.6 * outward,
        points[PIP[0]] - 0.8 * outward,
        thumb_tip - thumb_outward,
        thumb_tip + thumb_outward,
        thumb[1] + 1.1 * thumb_outward,
    ]
    return [
        np.vstack([wrist, bases[::-1]]),
        np.vstack([wrist, ulna + 0.5 * across - 0.22 * palm, radius - 0.7 * across - 0.22 * palm]),
        np.vstack([bases[::-1], bases[0] - 0.45 * across - 0.05 * palm, heads]),
        np.vstack([heads, around_fingers]),
    ]


def tile(hand: FramedHand, outline: NDArray, *, turn: float = 0) -> NDArray[np.float32]:
    """The region alone, stretched to TILE_SHAPE. No pixel outside its outline counts, not even for its greys.

    `turn` is in radians, from the hand's own direction.
    """
    axes = Frame(0, 0, 1, 1, hand.frame.angle + turn).matrix
    upright = moved(outline, axes.T)
    x, y = moved((upright.min(0) + upright.max(0)) / 2, axes)
    width, height = np.ptp(upright, axis=0) + 1
    to_image = Frame(x, y, width, height, hand.frame.angle + turn).to_image(TILE_SHAPE)
    to_hand = np.diag([*hand.scale, 1]) @ to_image
    greys = warp(hand.pixels, to_hand, TILE_SHAPE, fill=None, interpolation=cv2.INTER_CUBIC)
    inside = np.zeros(TILE_SHAPE, np.uint8)
    cv2.fillPoly(inside, [moved(outline, np.linalg.inv(to_image)).astype(np.int32)], (1,))
    mean, sd = mean_and_sd(greys[inside > 0])
    return ((greys - mean) / max(sd, 1e-3)).clip(-4, 4) * inside
