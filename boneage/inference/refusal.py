"""Whether an image shows one whole hand, decided from its pixels."""

import numpy as np
from numpy.typing import NDArray

from boneage.imaging.greys import sample_of
from boneage.imaging.placement import Placement
from boneage.imaging.radiograph import RefusedError
from boneage.model.anatomy_check import Fault
from boneage.model.manifest import HandCheck, youth

# Below this a growth plate is thinner than a pixel.
_LEAST_FRAME_PIXELS = 100
_FAULTS: dict[Fault, str] = {
    "cover": "a cast or an object covers the bones: repeat without it",
    "other limb": "a second hand is in the field: repeat with the child's hand alone",
    "wrist": "the wrist is cut off: include the ends of the radius and ulna",
    "fingertips": "the fingertips are cut off: include the whole fingers",
    "side": "a side of the hand is cut off: include the thumb and all fingers",
    "not flat": "the hand is not flat: repeat with the palm down and the fingers straight",
    "overlap": "the fingers overlap: repeat with the fingers spread",
    "joints": "the joints cannot be made out: the image must show one flat hand",
}


def check_not_blank(pixels: NDArray[np.uint8]) -> None:
    if np.ptp(sample_of(pixels)) < 4:
        raise RefusedError("a blank image")


def check_one_hand(placement: Placement, limits: HandCheck) -> None:
    if placement.hand < limits.least_hand:
        raise RefusedError("no whole hand found in the image")
    if placement.second_hand > limits.most_second_hand:
        raise RefusedError("two hands in the image")
    if placement.frame.height < _LEAST_FRAME_PIXELS:
        raise RefusedError("the hand covers too few pixels to be read")


def check_whole(placement: Placement, limits: HandCheck, fault: Fault | None) -> None:
    if fault:
        raise RefusedError(_FAULTS[fault])
    if placement.whole < limits.least_whole:
        raise RefusedError("only part of a hand is in the image")


def check_novelty(novelty: float, months: float, placement: Placement, limits: HandCheck) -> None:
    novelty /= float(limits.infant_novelty ** youth(months))
    if not novelty <= (limits.most_novelty if placement.hand >= limits.sure_hand else limits.most_novelty_in_doubt):
        raise RefusedError("unlike the hand radiographs that the model was trained on")
