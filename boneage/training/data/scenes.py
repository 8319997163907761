"""Training scenes for the locator, made from hand images alone.

A hand whose frame is known is turned, scaled, cut, doubled or inverted, so each scene comes with free labels.
Scenes without a hand are drawn, or scrambled from one.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from boneage.imaging import placement
from boneage.imaging.frame import Frame, resample
from boneage.imaging.placement import CELL_CENTRES, VIEW_MARGIN, VIEW_SIZE
from boneage.training.data.equipment import log_uniform

Hand = tuple[NDArray[np.uint8], Frame]
type Image = NDArray[np.float32]
_SHAPE = (VIEW_SIZE, VIEW_SIZE)
_CELLS = np.vstack([CELL_CENTRES, np.ones(CELL_CENTRES.shape[1])])
# Points of the frame from the fingertips to the wrist. A whole hand has nearly all of them in view.
_ANATOMY = np.array([(u, v, 1) for u in np.linspace(-0.24, 0.24, 7) for v in np.linspace(-0.37, 0.3, 10)]).T


def make_scene(pick_hand: Callable[[], Hand], rng: np.random.Generator) -> tuple[Image, Image]:
    """One locator input, and its targets for each cell."""
    targets = np.zeros((placement.CHANNELS, _CELLS.shape[1]), np.float32)
    kind = rng.choice(["close", "wide", "cut", "two", "none"], p=[0.26, 0.38, 0.14, 0.08, 0.14])
    if kind == "none":
        view = _no_hand(pick_hand(), rng)
    else:
        poses = _poses(kind, rng)
        layers = [_place(pick_hand(), pose, rng) for pose in poses]
        view = layers[0] if kind != "two" else np.maximum(*(layer - np.median(layer) for layer in layers)).clip(0)
        field = np.ones(_SHAPE, np.uint8)
        if kind == "cut":
            field = _field(_cutting(poses[0], rng))
        elif kind != "two" and rng.random() < 0.7:
            field = _field(_collimation(poses[0], rng))
        view = _collimate(view, field, rng)
        for pose in poses:
            _label(targets, pose, field)
    inverted = rng.random() < (0.1 if kind == "close" else 0.3)
    targets[placement.INVERTED] = inverted
    view = _expose(view, rng)
    return placement.locator_input(-view if inverted else view), targets


def _poses(kind: str, rng: np.random.Generator) -> list[Frame]:
    close = kind == "close" or (kind == "cut" and rng.random() < 0.7)
    if close:
        height, angle, stray = VIEW_SIZE / VIEW_MARGIN * math.exp(rng.normal(0, 0.1)), rng.normal(0, 0.2), 7.0
    else:
        height = VIEW_SIZE * log_uniform(rng, 0.3, 0.85 if kind == "two" else 1.3)
        angle = rng.normal(0, 0.25) if rng.random() < 0.35 else rng.uniform(-math.pi, math.pi)
        stray = max((VIEW_SIZE - 0.8 * height) / 2, 7.0)
    x, y = VIEW_SIZE / 2 + rng.uniform(-stray, stray, 2)
    pose = Frame(x, y, height * log_uniform(rng, 0.6, 1.15), height, angle)
    if kind != "two":
        return [pose]
    apart = min(pose.width * rng.uniform(0.33, 0.6), VIEW_SIZE * 0.3) * np.array([math.cos(angle), math.sin(angle)])
    centres = [VIEW_SIZE / 2 + side * apart + rng.normal(0, 3, 2) for side in (-1, 1)]
    return [replace(pose, x=x, y=y, angle=angle + rng.normal(0, 0.12)) for x, y in centres]


def _place(hand: Hand, pose: Frame, rng: np.random.Generator) -> Image:
    pixels, frame = hand
    # Trimming and repeating the edges hides the original frame, so that only the hand can tell the pose.
    top, bottom, left, right = (rng.uniform(0.01, [0.04, 0.1, 0.07, 0.07]) * np.repeat(pixels.shape, 2)).astype(int)
    trimmed = pixels[top : pixels.shape[0] - bottom, left : pixels.shape[1] - right]
    source = replace(frame, x=frame.x - left, y=frame.y - top).matrix @ np.diag([rng.choice([-1, 1]), 1, 1])
    view = resample(trimmed, source @ np.linalg.inv(pose.matrix), _SHAPE, fill=None)
    return (view - view.min()) / (np.ptp(view) + 1e-3)


def _collimation(pose: Frame, rng: np.random.Generator) -> Frame:
    width, height = pose.width * log_uniform(rng, 0.85, 1.8), pose.height * log_uniform(rng, 0.9, 1.7)
    x, y, _ = pose.matrix @ [*(rng.uniform(-0.5, 0.5, 2) * [width / pose.width - 0.85, height / pose.height - 0.9]), 1]
    return Frame(x, y, width, height, pose.angle + rng.normal(0, 0.15))


def _cutting(pose: Frame, rng: np.random.Generator) -> Frame:
    """A field that leaves out the fingers, the wrist or one side."""
    edges = rng.uniform(0.45, 0.7, (2, 2)) * [-1, 1]
    for _ in range(1 + (rng.random() < 0.25)):
        axis, end = int(rng.random() < 0.65), rng.integers(2)
        edges[axis, end] = (2 * end - 1) * rng.uniform(-0.08, 0.28 if axis else 0.18)
    x, y, _ = pose.matrix @ [*edges.mean(axis=1), 1]
    width, height = np.ptp(edges, axis=1) * [pose.width, pose.height]
    return Frame(x, y, width, height, pose.angle + rng.normal(0, 0.08))


def _field(frame: Frame) -> NDArray[np.uint8]:
    corners = frame.matrix @ np.array([[-0.5, 0.5, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5], [1, 1, 1, 1]])
    field = np.zeros(_SHAPE, np.uint8)
    cv2.fillConvexPoly(field, corners[:2].T.astype(np.int32), (1,))
    return field


def _collimate(view: Image, field: NDArray[np.uint8], rng: np.random.Generator) -> Image:
    outside = rng.choice(
        [float(np.median(view)), 0.0, -rng.uniform(0, 2), rng.uniform(0, 1.5)], p=[0.45, 0.2, 0.2, 0.15]
    )
    view = np.where(field, view, np.float32(outside))
    if rng.random() < 0.15:
        view += cv2.morphologyEx(field, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) * np.float32(rng.uniform(0, 2))
    return view


def _label(targets: Image, pose: Frame, field: NDArray[np.uint8]) -> None:
    radius = np.linalg.norm((np.linalg.inv(pose.matrix) @ _CELLS)[:2], axis=0)
    on_hand = ((max(0.3, radius.min() + 0.1) - radius) / 0.1).clip(0, 1)
    x, y, _ = (pose.matrix @ _ANATOMY).astype(int) + 1
    in_view = np.pad(field, 1)[y.clip(0, VIEW_SIZE + 1), x.clip(0, VIEW_SIZE + 1)].mean()
    cells = on_hand > targets[placement.HAND]
    targets[placement.HAND, cells] = on_hand[cells]
    targets[placement.OFFSET, cells] = ([[pose.x], [pose.y]] - CELL_CENTRES[:, cells]) / VIEW_SIZE
    targets[placement.LOG_SIZE, cells] = np.log([[pose.width / VIEW_SIZE], [pose.height / VIEW_SIZE]])
    targets[placement.DIRECTION, cells] = [[math.cos(pose.angle)], [math.sin(pose.angle)]]
    targets[placement.WHOLE, cells] = np.clip((in_view - 0.8) / 0.12, 0, 1)


def _no_hand(hand: Hand, rng: np.random.Generator) -> Image:
    pose = _poses(rng.choice(["close", "wide"]), rng)[0]
    kind = rng.integers(6)
    if kind == 0:  # a texture, from white noise to smooth clouds
        side = int(log_uniform(rng, 2, VIEW_SIZE))
        view = cv2.resize(rng.random((side, side), np.float32), _SHAPE, interpolation=cv2.INTER_CUBIC)
    elif kind == 1:  # a wrist or a knuckle, enlarged until it passes for a large joint
        zoomed = replace(pose, width=VIEW_SIZE * rng.uniform(2, 4), height=VIEW_SIZE * rng.uniform(3, 6))
        x, y, _ = zoomed.matrix @ [rng.uniform(-0.15, 0.15), rng.uniform(-0.4, 0.2), 1]
        view = _place(hand, replace(zoomed, x=x, y=y), rng)
    elif kind == 2:  # as narrow as a limb
        view = _place(hand, replace(pose, width=pose.height * rng.uniform(0.12, 0.3)), rng)
    elif kind == 3:  # scrambled
        tiles = _place(hand, pose, rng).reshape(4, VIEW_SIZE // 4, 4, -1).swapaxes(1, 2).reshape(16, VIEW_SIZE // 4, -1)
        view = rng.permutation(tiles).reshape(4, 4, VIEW_SIZE // 4, -1).swapaxes(1, 2).reshape(_SHAPE)
    elif kind == 4:  # the forearm and palm at length, with stumps for fingers
        upright = _place(hand, Frame(VIEW_SIZE / 2, VIEW_SIZE / 2, VIEW_SIZE, VIEW_SIZE), rng)
        rows = np.interp(np.arange(VIEW_SIZE), [0, 16, 16 + rng.uniform(2, 14), VIEW_SIZE], [0, 6, 62, VIEW_SIZE - 1])
        narrow = replace(pose, width=pose.height * rng.uniform(0.35, 0.65))
        view = _place(((upright[rows.astype(int)] * 255).astype(np.uint8), Frame.around(upright)), narrow, rng)
    else:
        view = _limbs(rng)
    field = _field(_collimation(pose, rng)) if rng.random() < 0.5 else np.ones(_SHAPE, np.uint8)
    return _collimate(view.astype(np.float32), field, rng)


def _limbs(rng: np.random.Generator) -> Image:
    """A chain of long bones in soft tissue."""
    view = np.zeros(_SHAPE, np.float32)
    joints = rng.uniform(-10, VIEW_SIZE + 10, (rng.integers(2, 6), 2))
    for thickness in (rng.integers(10, 60), rng.integers(4, 14), rng.integers(1, 5)):
        layer = np.zeros(_SHAPE, np.float32)
        cv2.polylines(layer, [(joints + rng.normal(0, 3, joints.shape)).astype(np.int32)], False, (1,), int(thickness))
        view += cv2.GaussianBlur(layer, (0, 0), 0.5 + thickness / 12) * np.float32(rng.uniform(0.1, 0.4))
    return view


def _expose(view: Image, rng: np.random.Generator) -> Image:
    """Another contrast, noise, and perhaps a marker much brighter than the hand."""
    view = ((view - view.min()) / (np.ptp(view) + 1e-3)) ** np.float32(log_uniform(rng, 0.55, 1.8))
    if rng.random() < 0.3:
        corner = rng.integers(0, VIEW_SIZE, 2).tolist()
        letters = "".join(rng.choice(list("LRDEMPA"), rng.integers(1, 4)))
        marker = np.zeros(_SHAPE, np.uint8)
        cv2.putText(marker, letters, corner, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.2, 0.5), (255,))
        view += marker * np.float32(rng.uniform(0.5, 5) / 255)
    return (view + rng.standard_normal(_SHAPE, np.float32) * np.float32(log_uniform(rng, 0.001, 0.02))) * 255
