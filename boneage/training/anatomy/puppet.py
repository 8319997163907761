"""A hand cut out along its landmarks, and posed like a puppet: fingers spread, crossed, bent or seen obliquely."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from boneage.imaging.anatomy import CARPUS, FINGERS, MCP, RADIUS, THUMB, TIP, ULNA, cross, moved
from boneage.training.data.equipment import Image

# Each digit's landmarks from its base. The thumb's metacarpal moves too.
_DIGITS = [np.array([CARPUS, *THUMB]), *FINGERS]
# Weights and warps are smooth, so they are worked out on a grid this much coarser than the image.
_COARSE = 4


@dataclass(frozen=True)
class Puppet:
    """`greys` are 0 on the background and about 1 on the densest bone."""

    greys: Image
    points: NDArray[np.float64]

    @property
    def finger_width(self) -> float:
        """Roughly, from the length of the palm, which an oblique view leaves as it is."""
        return 0.26 * float(np.linalg.norm(self.points[MCP[1]] - self.points[CARPUS]))

    @property
    def thumb_side(self) -> float:
        """1 if a turn towards the thumb is clockwise, else −1."""
        return float(np.sign(cross(*(self.points[[MCP[2], THUMB[0]]] - self.points[CARPUS]))))

    def outline(self, widths: float = 0, *, fingers: bool = True) -> NDArray[np.uint8]:
        """The hand and the forearm, with a margin of so many fingers' widths."""
        points, mask = self.points, np.zeros(self.greys.shape, np.uint8)
        wrist = points[[RADIUS, ULNA]]
        elbow = wrist + 3 * (wrist.mean(0) - points[MCP[1]])
        for corners in (points[[*MCP, THUMB[0], RADIUS, ULNA]], np.vstack([wrist, elbow])):
            hull = cv2.convexHull(corners.astype(np.int32))
            cv2.fillConvexPoly(mask, hull, (1,))
            cv2.polylines(mask, [hull], True, (1,), max(round((1.7 + 2 * widths) * self.finger_width), 1))
        digits = [points[digit].astype(np.int32) for digit in _DIGITS] if fingers else []
        cv2.polylines(mask, digits, False, (1,), max(round((1 + 2 * widths) * self.finger_width), 1))
        return mask

    def cut_out(self) -> Puppet:
        """Without the markers and the collimation around it."""
        mask = cv2.blur(self.outline(0.3).astype(np.float32), (5, 5))
        return Puppet(self.greys.clip(0) * mask, self.points)

    def posed(self, turns: NDArray, lengths: NDArray) -> Puppet:
        """For a cut-out hand. Both are (digit, bone): radians towards the thumb, and the share of its length."""
        grid = (np.indices(np.array(self.greys.shape) // _COARSE)[::-1].transpose(1, 2, 0) + 0.5) * _COARSE
        chains, points = [self.points[digit] for digit in _DIGITS], self.points.copy()
        # Each pixel goes with its nearest digit. The fingers' metacarpals are there to hold the palm still.
        rays = [chains[0], *(np.vstack([points[CARPUS], chain]) for chain in chains[1:])]
        shares = _softly_nearest(np.array([_distances(grid, ray).min(0) for ray in rays]), 0.7)
        greys = np.zeros_like(self.greys)
        for number, (digit, chain) in enumerate(zip(_DIGITS, chains, strict=True)):
            maps = _bone_maps(chain, self.thumb_side * turns[number], lengths[number])
            points[digit[1:]] = [moved(end, each) for end, each in zip(chain[1:], maps, strict=True)]
            base = points[CARPUS] if number else points[RADIUS]
            weights = _softly_nearest(_distances(grid, np.vstack([base, points[digit]])), 1.5)
            sources = np.array([moved(grid, np.linalg.inv(each)) for each in [np.eye(3), *maps]])
            shift = self._enlarged((weights[..., None] * sources).sum(0) - grid)
            place = shift + np.indices(greys.shape, np.float32)[::-1].transpose(1, 2, 0)
            greys += cv2.remap(self.greys * self._enlarged(shares[number]), place, None, cv2.INTER_LINEAR)
        return Puppet(greys, points)

    def _enlarged(self, coarse: NDArray) -> NDArray:
        return cv2.resize(coarse.astype(np.float32), self.greys.shape[::-1], interpolation=cv2.INTER_LINEAR)


def spread(hand: Puppet, rng: Generator) -> Puppet:
    """Still flat. So a network cannot tell a bent hand by the traces of its having been posed."""
    turns = rng.normal(0, [0.04, 0.025, 0.025], (5, 3))
    turns[:, 0] += rng.uniform(-0.08, 0.2) * np.array([1, 0.8, 0.1, -0.5, -1.2])
    turns[0] += rng.normal(0, [0.1, 0.2, 0.2])
    turns[4, 2] += rng.uniform(0, 0.5) * (rng.random() < 0.2)  # clinodactyly
    # An infant's fingers are seldom quite straight.
    return hand.posed(turns, 1 - rng.uniform(0, [0.05, 0.2, 0.25], (5, 3)) * (rng.random() < 0.3))


def crossed(hand: Puppet, rng: Generator) -> Puppet:
    """One finger laid over its neighbour."""
    finger, turns = rng.integers(3), np.zeros((5, 3))
    one, other = hand.points[TIP[finger : finger + 2]] - hand.points[MCP[finger]]
    turns[finger + 1, 0] = -abs(np.arctan2(cross(one, other), one @ other)) * rng.uniform(0.6, 1.4)
    return hand.posed(turns, np.ones((5, 3)))


def bent(hand: Puppet, rng: Generator, *, oblique: bool) -> Puppet:
    """From the side, flexed fingers curve towards the thumb. From above they look short."""
    turns, lengths = rng.normal(0, 0.05, (5, 3)), np.ones((5, 3))
    if oblique:
        flexion = rng.uniform(0.3, 1.15) * (0.1 + 0.9 * rng.uniform(0.3, 0.95) ** np.arange(4))[:, None]
        turns[1:] += flexion * rng.uniform([0, 0.45, 0.25], [0.6, 1.1, 0.7], (4, 3))
        turns[1:, 0] -= rng.uniform(0, 0.5) * np.linspace(0, 1, 4)
        if rng.random() < 0.25:  # the index finger meets the thumb
            turns[1] = rng.uniform([0.2, 0.6, 0.4], [0.7, 1.3, 0.9])
        turns[0] += rng.uniform([-0.1, -0.7, -0.7], [0.3, 0, 0.1])
        lengths[1:] = rng.uniform(0.85, 1.05, (4, 3))
    else:
        turns[1:] += rng.normal(rng.uniform(0, 0.4), rng.uniform(0.05, 0.4), (4, 3)) * [0.5, 1, 1]
        lengths[1:] = rng.uniform([0.55, 0.25, 0.25], [1, 0.65, 0.7]) * rng.uniform(0.85, 1.15, (4, 3))
    return hand.posed(turns, lengths)


def _bone_maps(chain: NDArray, turns: NDArray, lengths: NDArray) -> list[NDArray]:
    """The affine map of each bone of a chain, which turns with all before it."""
    maps, base = [], chain[0]
    for (start, end), angle, length in zip(pairwise(chain), turns.cumsum(), lengths, strict=True):
        along = (end - start) / (np.linalg.norm(end - start) + 1e-6)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = np.eye(3)
        matrix[:2, :2] = turn @ (np.eye(2) + (length - 1) * np.outer(along, along))
        matrix[:2, 2] = base - matrix[:2, :2] @ start
        maps.append(matrix)
        base = moved(end, matrix)
    return maps


def _distances(grid: NDArray, chain: NDArray) -> NDArray:
    """From each point of a grid to each segment of a chain."""
    starts, steps = chain[:-1] @ [1, 1j], np.diff(chain, axis=0) @ [1, 1j] + 1e-6
    offsets, steps = grid @ [1, 1j] - starts[:, None, None], steps[:, None, None]
    return np.abs(offsets - (offsets / steps).real.clip(0, 1) * steps)


def _softly_nearest(distances: NDArray, softness: float) -> NDArray:
    weights = np.exp((distances.min(0) - distances) / softness)
    return weights / weights.sum(0)
