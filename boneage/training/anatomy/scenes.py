"""Training scenes for the anatomy network: a hand with known landmarks, and the faults that radiographers meet."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from boneage.imaging import anatomy
from boneage.imaging.anatomy import CARPUS, DIP, MAP_SHAPE, MCP, RADIUS, STRIDE, TIP, VIEW_MARGIN, VIEW_SHAPE, moved
from boneage.imaging.frame import Frame, resample
from boneage.imaging.placement import locator_input
from boneage.training.anatomy.puppet import Puppet, bent, crossed, spread
from boneage.training.data.equipment import Image, log_uniform, through_equipment

_POSES = {"as it is": 0.4, "cut out": 0.1, "spread": 0.18, "crossed": 0.04, "oblique": 0.2, "flexed": 0.08}
_ROWS, _COLUMNS = np.indices(VIEW_SHAPE, np.float32) + 0.5
_TARGET_SD_CELLS = 0.7
# The radius and ulna count as seen with this many fingers' widths below their growth plates' centres.
_LEAST_FOREARM = 0.42


@dataclass(frozen=True)
class MarkedHand:
    """An image with its bones bright, the locator's frame, and its landmarks in pixels."""

    pixels: NDArray[np.uint8]
    frame: Frame
    points: NDArray[np.float64]


def make_scene(pick_hand: Callable[[], MarkedHand], rng: Generator) -> tuple[Image, Image]:
    """One network input, and its target maps."""
    kind, marked = rng.choice(list(_POSES), p=list(_POSES.values())), pick_hand()
    pose = _pose(rng, narrowed=rng.uniform(0.65, 0.95) if kind == "oblique" else 1)
    hand, to_view = _placed(marked, pose, rng)
    inside = (moved(hand.points, np.linalg.inv(to_view)) // marked.pixels.shape[::-1] == 0).all(1)
    within_its_image = rng.random() < 0.45
    if not within_its_image and rng.random() < 0.75:
        hand = _with_long_forearm(hand)
    hand = _in_pose(hand, kind, rng)
    greys, targets = hand.greys, np.zeros((anatomy.MAPS, *MAP_SHAPE), np.float32)
    targets[anatomy.NOT_FLAT] = kind in ("oblique", "flexed")
    field = _field(hand, rng)
    if within_its_image:
        field &= cv2.warpAffine(np.ones_like(marked.pixels), to_view[:2], VIEW_SHAPE[::-1]) > 0
    if rng.random() < (0.45 if kind == "flexed" else 0.17):
        other = _other_hand(pick_hand(), hand, rng)
        greys = np.maximum(greys, other) + rng.uniform(0.2, 0.7) * np.minimum(greys.clip(0), other)
        targets[anatomy.OTHER_LIMB] = _as_map((other > 0.12) & field)
    if (chance := rng.random()) < 0.15:
        greys, cover = (_with_cast if chance < 0.11 else _with_object)(greys, hand, rng)
        targets[anatomy.COVER] = _as_map(cover & field)
    elif chance < 0.21:
        greys = _with_bangle(greys, hand, rng)
    if rng.random() < 0.08:
        greys = _with_strap(greys, hand, rng)
    if rng.random() < 0.2:
        greys, lit = _collimated(greys, hand, rng)
        targets[anatomy.OTHER_LIMB] *= _as_map(lit)
    outside = rng.choice([0, -rng.uniform(0, 1), rng.uniform(0, 1.5)], p=[0.6, 0.2, 0.2])
    greys = np.where(field, greys, outside).astype(np.float32)
    if rng.random() < 0.7:
        low = min(float(greys.min()) + 0.3, 0)  # the equipment would clip a very dark surround
        greys = through_equipment((greys - low) / (1 - low), pose.height / 100, rng)
    needed = hand.points.copy()
    needed[[RADIUS, anatomy.ULNA], 1] += _LEAST_FOREARM * hand.finger_width
    x, y = (needed + 1).astype(int).clip(0, np.add(VIEW_SHAPE[::-1], 1)).T
    targets[: anatomy.LANDMARKS] = _peaks(hand.points) * (inside & np.pad(field, 1)[y, x])[:, None, None]
    return locator_input(255 * greys), targets


def _pose(rng: Generator, narrowed: float) -> Frame:
    """About where the locator leaves a hand in the view. Some data sets stretch their images to squares."""
    height = VIEW_SHAPE[0] / VIEW_MARGIN * math.exp(rng.normal(0, 0.11))
    aspect = (1 if rng.random() < 0.12 else 0.78) * math.exp(rng.normal(0, 0.08))
    x, y = np.divide(VIEW_SHAPE[::-1], 2) + rng.normal(0, [6, 9])
    return Frame(x, y, height * aspect * narrowed, height, rng.normal(0, 0.14))


def _placed(hand: MarkedHand, pose: Frame, rng: Generator) -> tuple[Puppet, NDArray]:
    """The hand in the view, and the map from its image to the view."""
    to_view = pose.matrix @ np.diag([rng.choice([-1, 1]), 1, 1]) @ np.linalg.inv(hand.frame.matrix)
    placed = Puppet(resample(hand.pixels, np.linalg.inv(to_view), VIEW_SHAPE, fill=None), moved(hand.points, to_view))
    on_hand = placed.outline() > 0
    around = (placed.outline(0.6) > 0) & ~on_hand
    if not (on_hand.any() and around.any()):
        return Puppet(np.zeros_like(placed.greys), placed.points), to_view
    low, high = float(np.percentile(placed.greys[around], 45)), float(np.percentile(placed.greys[on_hand], 98))
    return Puppet(((placed.greys - low) / max(high - low, 8)).clip(-1, 2).astype(np.float32), placed.points), to_view


def _in_pose(hand: Puppet, kind: str, rng: Generator) -> Puppet:
    if kind == "as it is":
        return hand
    hand = hand.cut_out()
    if kind in ("oblique", "flexed"):
        return bent(hand, rng, oblique=kind == "oblique")
    return hand if kind == "cut out" else {"spread": spread, "crossed": crossed}[kind](hand, rng)


def _with_long_forearm(hand: Puppet) -> Puppet:
    """The little of it that most training images show, drawn out to the edge of the view."""
    below = (_ROWS - np.float32(hand.points[[RADIUS, anatomy.ULNA], 1].max() + 0.5 * hand.finger_width)).clip(0)
    greys = cv2.remap(hand.greys, _COLUMNS - 0.5, _ROWS - 0.5 - 0.8 * below, cv2.INTER_LINEAR)
    return Puppet(np.asarray(greys, np.float32), hand.points)


def _field(hand: Puppet, rng: Generator) -> NDArray[np.bool_]:
    """What the image shows: at times not all of the hand."""
    width, chance = hand.finger_width, rng.random()
    if chance < 0.16:
        through, angle = hand.points[RADIUS] + [0, rng.uniform(-3.5, 2) * width], math.pi / 2
    elif chance < 0.26:
        through, angle = hand.points[DIP[1]] + [0, rng.uniform(-2, 2.5) * width], -math.pi / 2
    elif chance < 0.3:
        through = hand.points[rng.choice([anatomy.THUMB[1], DIP[3]])] + rng.normal(0, width, 2)
        angle = 0 if through[0] > hand.points[CARPUS, 0] else math.pi
    elif chance < 0.5:  # the edge of the plate, clear of the hand
        angle = rng.uniform(-math.pi, math.pi)
        direction = np.array([math.cos(angle), math.sin(angle)])
        through = direction * ((hand.points @ direction).max() + rng.uniform(0.5, 3) * width)
        return _beyond(through, angle) < 0
    else:
        return np.ones(VIEW_SHAPE, bool)
    return _beyond(through, angle + rng.normal(0, 0.1)) < 0


def _beyond(point: NDArray, angle: float) -> NDArray:
    """Each pixel's distance past a point, in a direction."""
    return (_COLUMNS - point[0]) * math.cos(angle) + (_ROWS - point[1]) * math.sin(angle)


def _other_hand(marked: MarkedHand, hand: Puppet, rng: Generator) -> Image:
    """An adult's hand, or the child's under an adult's: its fingers reach the hand's fingers or its forearm."""
    angle, under = rng.uniform(-math.pi, math.pi), rng.random() < 0.3
    upright = Frame(VIEW_SHAPE[1] / 2, VIEW_SHAPE[0] / 2.3, 0.6 * VIEW_SHAPE[0], 0.78 * VIEW_SHAPE[0])
    other, _ = _placed(marked, upright, rng)
    other = _in_pose(_with_long_forearm(other), rng.choice(["cut out", "oblique", "flexed"]), rng)
    meeting = hand.points[rng.choice([*TIP, *DIP, *anatomy.PIP, RADIUS, anatomy.THUMB[1]])] + rng.normal(
        0, hand.finger_width, 2
    )
    outward = meeting - hand.points[MCP[1]]
    if rng.random() < 0.75:  # it comes from outside
        angle = math.atan2(-outward[0], outward[1]) + rng.normal(0, 0.7)
    scale, grip = log_uniform(rng, 0.45, 1.7), other.points[rng.choice([DIP[1], anatomy.PIP[1], TIP[1]])]
    density = rng.uniform(0.6, 1.5)
    if under:  # small and faint, so that it shows only between the fingers and beyond them
        scale, density, grip = rng.uniform(0.35, 0.7), rng.uniform(0.25, 0.8), other.points[MCP[1]]
    matrix = Frame(meeting[0], meeting[1], scale, scale, angle).matrix @ Frame(-grip[0], -grip[1], 1, 1).matrix
    return resample(other.greys, np.linalg.inv(matrix), VIEW_SHAPE, fill=0) * np.float32(density)


def _with_cast(greys: Image, hand: Puppet, rng: Generator) -> tuple[Image, NDArray[np.bool_]]:
    """A plaster tube or slab from the forearm to about the knuckles. Its wall is densest where it is seen edge on."""
    outline = hand.outline(rng.uniform(0.1, 0.7), fingers=rng.random() < 0.3)
    outline[
        _beyond(hand.points[MCP[1]] + [0, rng.uniform(-2.5, 1.5) * hand.finger_width], rng.normal(1.57, 0.2)) < 0
    ] = 0
    shape = cv2.GaussianBlur(outline.astype(np.float32), (0, 0), 3) + 0.12 * _clouds(rng, 14, 12) > 0.5
    depth = cv2.distanceTransform(shape.astype(np.uint8), cv2.DIST_L2, 3)
    wall = np.exp(-depth / rng.uniform(1.5, 6)) * (1 + 0.6 * _clouds(rng, 4, 4)).clip(0) * rng.uniform(0.1, 0.9)
    weave = _clouds(rng, *rng.integers(10, 70, 2)) * rng.uniform(0.01, 0.07) + _clouds(rng, 7, 7) * 0.05
    plaster = cv2.GaussianBlur(shape * (rng.uniform(0.12, 0.6) + wall + weave), (0, 0), 0.7)
    return (greys * (1 - rng.uniform(0.1, 0.55) * shape) + plaster).astype(np.float32), shape


def _with_object(greys: Image, hand: Puppet, rng: Generator) -> tuple[Image, NDArray[np.bool_]]:
    """A watch, a splint or a sandbag over the wrist or the palm."""
    mask, centre = np.zeros(VIEW_SHAPE, np.uint8), hand.points[rng.choice([CARPUS, RADIUS, *MCP])]
    box = (centre.tolist(), (rng.uniform([2.5, 2], [8, 4]) * hand.finger_width).tolist(), rng.uniform(0, 180))
    if rng.random() < 0.5:
        cv2.ellipse(mask, box, (1,), cv2.FILLED)
    else:
        cv2.fillConvexPoly(mask, cv2.boxPoints(box).astype(np.int32), (1,))
    return np.minimum(greys + cv2.blur(mask * np.float32(rng.uniform(0.5, 1.5)), (3, 3)), 1.4), mask > 0


def _with_bangle(greys: Image, hand: Puppet, rng: Generator) -> Image:
    """On the forearm, where it hides nothing that is read."""
    mask, width = np.zeros(VIEW_SHAPE, np.uint8), hand.finger_width
    centre = hand.points[[RADIUS, anatomy.ULNA]].mean(0) + np.array([0, rng.uniform(2, 5) * width])
    box = (centre.tolist(), (rng.uniform([4, 0.1], [6, 1.5]) * width).tolist(), rng.normal(0, 10))
    cv2.ellipse(mask, box, (1,), int(rng.integers(1, 6)))
    return np.maximum(greys, mask * np.float32(rng.uniform(0.8, 2)) - (mask == 0))


def _with_strap(greys: Image, hand: Puppet, rng: Generator) -> Image:
    """Tape or a plastic sheet, which holds an infant's hand flat and hides nothing."""
    across = _beyond(hand.points[rng.choice([MCP[1], DIP[1], CARPUS])], rng.normal(1.57, 0.25))
    return greys + np.float32(rng.uniform(0.04, 0.3)) * (np.abs(across) < rng.uniform(1, 4) * hand.finger_width)


def _collimated(greys: Image, hand: Puppet, rng: Generator) -> tuple[Image, NDArray[np.bool_]]:
    """A small field around the whole hand, and where it lies. Its edge can have far more contrast than the bones."""
    depth, turn = np.full(VIEW_SHAPE, np.inf, np.float32), rng.normal(0, 0.2)
    for angle in turn + np.arange(4) * math.pi / 2:
        direction = np.array([math.cos(angle), math.sin(angle)])
        edge = (hand.points @ direction).max() + log_uniform(rng, 0.9, 5) * hand.finger_width
        depth = np.minimum(depth, -_beyond(direction * edge, angle))
    lit = 0.5 + 0.5 * np.tanh(depth / log_uniform(rng, 0.4, 4))
    outside = rng.uniform(0, 0.5) * greys + log_uniform(rng, 0.3, 5) * (-1 if rng.random() < 0.7 else 0.4)
    rim = np.exp(-((depth / rng.uniform(1, 4)) ** 2)) * rng.uniform(0, 1.5) * (rng.random() < 0.35)
    return (lit * greys + (1 - lit) * outside + rim).astype(np.float32), depth > 0


def _clouds(rng: Generator, rows: int, columns: int) -> NDArray:
    return cv2.resize(rng.standard_normal((rows, columns), np.float32), VIEW_SHAPE[::-1], interpolation=cv2.INTER_CUBIC)


def _as_map(mask: NDArray[np.bool_]) -> NDArray:
    return cv2.resize(mask.astype(np.float32), MAP_SHAPE[::-1], interpolation=cv2.INTER_AREA)


def _peaks(points: NDArray) -> NDArray:
    """A bell of sum 1 around each point."""
    across, down = (
        np.exp(-0.5 * ((np.arange(side) + 0.5 - place[:, None] / STRIDE) / _TARGET_SD_CELLS) ** 2) + 1e-12
        for side, place in zip(MAP_SHAPE[::-1], points.T, strict=True)
    )
    return (down / down.sum(1, keepdims=True))[:, :, None] * (across / across.sum(1, keepdims=True))[:, None]
