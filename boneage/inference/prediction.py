"""One image's result."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from boneage.core.person import Sex
from boneage.imaging.frame import Frame, resample
from boneage.imaging.preprocessing import UPRIGHT_DEGREES
from boneage.imaging.regions import Region


@dataclass(frozen=True)
class HeatMap:
    """Coarse evidence for the estimate, over `frame` in an image of `image_shape`."""

    cells: NDArray[np.float32]
    frame: Frame
    image_shape: tuple[int, ...]

    def over(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """The map from 0 to 1, laid over the same image at any size."""
        enlarged = cv2.resize(self.cells, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC).clip(0)
        rescale = np.diag([self.image_shape[1] / shape[1], self.image_shape[0] / shape[0], 1])
        to_map = np.linalg.inv(self.frame.to_image(enlarged.shape)) @ rescale
        return resample(enlarged / max(enlarged.max(), 1e-9), to_map, (shape[0], shape[1]), fill=0)


@dataclass(frozen=True)
class RegionalAge:
    """The whole hand's bone age, as it would be judged from one region's pixels alone."""

    region: Region
    months: float
    # The corners of a polygon: x and y, as shares of the image's width and height. They may lie outside it.
    outline: tuple[tuple[float, float], ...]
    # True for carpals that are already mature.
    says_little: bool


@dataclass(frozen=True)
class RegionalAges:
    """Carpals, radius and ulna, metacarpals and phalanges, in that order."""

    ages: tuple[RegionalAge, ...]
    # From the youngest region to the oldest, leaving out one that says little; and what 95% of hands stay within.
    range_months: float
    usual_range_months: float

    @property
    def disagree(self) -> bool:
        return self.range_months > self.usual_range_months


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """A bone age with its 95% interval."""

    bone_age_months: float
    lower_months: float
    upper_months: float
    sex: Sex
    model: str
    # How far the fingers pointed clockwise from straight up, and whether bone was dark.
    turned_degrees: float = 0.0
    inverted: bool = False
    heat_map: HeatMap | None = field(default=None, repr=False, compare=False)
    regions: RegionalAges | None = field(default=None, repr=False)

    @property
    def turned(self) -> bool:
        return abs(self.turned_degrees) > UPRIGHT_DEGREES
