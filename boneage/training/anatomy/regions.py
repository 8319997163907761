"""Training the one network that reads an age from any of a hand's four regions."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boneage.imaging.placement import Placement
from boneage.imaging.preprocessing import FramedHand, frame_hand
from boneage.imaging.regions import REGION_PREPROCESSING, outlines, tile
from boneage.training.anatomy.scenes import MarkedHand
from boneage.training.data.augmentation import from_other_equipment
from boneage.training.fitting.age_stages import LabelledHands, age_stage
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.stage import Example, Stage
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe

RECIPE = Recipe(
    backbone="mobilenetv3_large_100.ra_in1k",
    shared_epochs=16,
    schedule="restart",
    batch_size=32,
    learning_rate=2e-3,
    drop_path=0.1,
    agreement=1,
)
# How far off a landmark may be, as a share of the frame's height: each by itself, and all together.
_JITTER, _SHIFT = 0.004, 0.005


def region_stage(
    network: AgeNetwork,
    marked: list[MarkedHand],
    male: NDArray[np.float32],
    months: NDArray[np.float32],
    hardware: Hardware,
) -> Stage:
    """Every region learns the whole hand's label. A region's two looks follow each other, for the agreement loss."""

    def hand_of(row: int) -> FramedHand:
        return frame_hand(marked[row].pixels, REGION_PREPROCESSING, Placement(marked[row].frame, False, 1, 1, 0))

    def examples(row: int, _epoch: int, rng: np.random.Generator) -> list[Example]:
        looks = [_tiles(hand_of(row), marked[row].points, rng) for _ in range(2)]
        return [(each[None], male[row], months[[row]]) for pair in zip(*looks, strict=True) for each in pair]

    hands = LabelledHands(hand_of, male, months)
    stage = age_stage("Regions", network, hands, RECIPE, hardware, rows=range(len(marked)), held_out=None)
    return replace(stage, examples=examples)


def _tiles(hand: FramedHand, points: NDArray, rng: np.random.Generator) -> list[NDArray[np.float32]]:
    if rng.random() < 0.7:
        hand = from_other_equipment(hand, rng)
    points = points + hand.frame.height * (rng.normal(0, _JITTER, points.shape) + rng.normal(0, _SHIFT, 2))
    return [tile(hand, each, turn=rng.normal(0, 0.1))[:, :: rng.choice([-1, 1])] for each in outlines(points)]
