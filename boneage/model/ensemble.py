"""The members' joint answer for one preprocessed image. Prediction and calibration both use it."""

from collections.abc import Sequence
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


def estimate(members: Sequence[Network], image: NDArray[np.float32], *, male: bool, mirror: bool) -> Estimate:
    """The mean over the members and, with `mirror`, over the image and its mirror image."""
    sex = np.array([male], np.float32)
    outputs = []
    for flip in (1, -1) if mirror else (1,):
        view = np.ascontiguousarray(image[None, None, :, ::flip])
        for member in members:
            months, sd, features, heat = (output[0] for output in member(view, sex))
            outputs.append((months, sd, features, heat[:, ::flip]))
    months, sd, features, heat = (np.array(column) for column in zip(*outputs, strict=True))
    return Estimate(
        float(months.mean()), float(sd.mean()), float(months.std()), features[:: len(members)].mean(0), heat.mean(0)
    )
