"""An age for each region of a hand, and whether they disagree. Prediction and training both use it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from boneage.core.person import Sex
from boneage.imaging.placement import Placement
from boneage.imaging.preprocessing import frame_hand
from boneage.imaging.regions import REGION_PREPROCESSING, REGIONS, Region, tile
from boneage.model.intervals import within_range

# The whole hand's age from which the carpals have nearly their adult shape.
MATURE_CARPALS_MONTHS = {"female": 156, "male": 180}

RegionNetwork = Callable[[NDArray[np.float32], NDArray[np.float32]], NDArray[np.float32]]
"""Takes a tile and `male`, and gives months."""


def regional_months(
    network: RegionNetwork, pixels: NDArray[np.uint8], placement: Placement, outlines: Sequence[NDArray], sex: Sex
) -> NDArray[np.float64]:
    """For each outline, the mean over its tile and the mirror image."""
    hand, male = frame_hand(pixels, REGION_PREPROCESSING, placement), np.array([sex == "male"], np.float32)
    tiles = [tile(hand, each)[None, None] for each in outlines]
    months = [[network(seen, male).item() for seen in (each, each[..., ::-1].copy())] for each in tiles]
    return within_range(np.mean(months, axis=1))


def says_little(region: Region, whole_months: float, sex: Sex) -> bool:
    return region == "carpals" and whole_months >= MATURE_CARPALS_MONTHS[sex]


def range_months(months: NDArray, whole_months: float, sex: Sex) -> float:
    """From the youngest region to the oldest, of those that say enough."""
    return float(np.ptp(months[[not says_little(region, whole_months, sex) for region in REGIONS]]))
