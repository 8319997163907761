"""Whether an image shows one whole hand, decided from its pixels."""

import numpy as np
from numpy.typing import NDArray

from boneage.imaging.greys import sample_of
from boneage.imaging.placement import Placement
from boneage.imaging.radiograph import RefusedError
from boneage.model.manifest import HandCheck

# Below this a growth plate is thinner than a pixel.
_LEAST_FRAME_PIXELS = 100


def check_not_blank(pixels: NDArray[np.uint8]) -> None:
    if np.ptp(sample_of(pixels)) < 4:
        raise RefusedError("a blank image")


def check_placement(placement: Placement, limits: HandCheck) -> None:
    if placement.hand < limits.least_hand:
        raise RefusedError("no whole hand found in the image")
    if placement.second_hand > limits.most_second_hand:
        raise RefusedError("two hands in the image")
    if placement.whole < limits.least_whole:
        raise RefusedError("only part of a hand is in the image")
    if placement.frame.height < _LEAST_FRAME_PIXELS:
        raise RefusedError("the hand covers too few pixels to be read")


def check_novelty(novelty: float, placement: Placement, limits: HandCheck) -> None:
    if not novelty <= (limits.most_novelty if placement.hand >= limits.sure_hand else limits.most_novelty_in_doubt):
        raise RefusedError("unlike the hand radiographs that the model was trained on")
