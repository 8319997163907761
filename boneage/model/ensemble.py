"""The members' joint answer for one preprocessed image. Prediction and calibration both use it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boneage.model.runtime import Network


@dataclass(frozen=True)
class Estimate:
    months: float
    # The networks' own doubt, and how far the members and views disagree.
    sd_months: float
    spread_months: float
    # The first member's pooled features.
    features: NDArray[np.float32]
    heat: NDArray[np.float32]


def estimate(ensemble: Network, image: NDArray[np.float32], *, male: bool, mirror: bool) -> Estimate:
    """The mean over the members and, with `mirror`, over the image and its mirror image."""
    sex = np.array([male], np.float32)
    views = []
    for flip in (1, -1) if mirror else (1,):
        months, sd, features, heat = ensemble(np.ascontiguousarray(image[None, None, :, ::flip]), sex)
        views.append((months, sd, features[0], heat.mean(0)[:, ::flip]))
    months, sd, features, heat = (np.array(column) for column in zip(*views, strict=True))
    return Estimate(float(months.mean()), float(sd.mean()), float(months.std()), features.mean(0), heat.mean(0))
