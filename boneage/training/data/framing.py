"""Finding a training image's hand, with the networks that the model will hold."""

import numpy as np
from numpy.typing import NDArray

from boneage.imaging.anatomy import Anatomy, find_anatomy
from boneage.imaging.placement import Placement, locate_in_positive
from boneage.imaging.preprocessing import FramedHand, Preprocessing, frame_hand
from boneage.model.folder import ANATOMY, ModelFolder
from boneage.model.runtime import Network


class HandFinder:
    def __init__(self, locator: bytes, anatomy_from: ModelFolder | None = None) -> None:
        self.locator = Network(locator).first_output
        self.check = anatomy_from.manifest.anatomy_check if anatomy_from else None
        self._anatomy = Network(anatomy_from.read(ANATOMY)) if anatomy_from and self.check else None

    def located(self, pixels: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Placement]:
        """The image with its bones bright, and its hand."""
        return locate_in_positive(pixels, self.locator)[:2]

    def sound_anatomy(self, pixels: NDArray[np.uint8], placement: Placement) -> Anatomy | None:
        """None without a check, and for a hand that it would refuse."""
        if not (self._anatomy and self.check):
            return None
        anatomy = find_anatomy(pixels, placement, self._anatomy.first_output)
        return None if self.check.fault(anatomy) else anatomy

    def framed(self, pixels: NDArray[np.uint8], placement: Placement, settings: Preprocessing) -> FramedHand:
        anatomy = self.sound_anatomy(pixels, placement) if settings.placement == "joints" else None
        return frame_hand(pixels, settings, placement, anatomy)
