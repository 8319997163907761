"""`manifest.json`: what a model folder says about itself. docs/model-folder.md describes the keys."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field

from boneage.imaging.preprocessing import Preprocessing, View, plain_views
from boneage.model.anatomy_check import AnatomyCheck
from boneage.model.correction import Correction
from boneage.model.intervals import Intervals

FORMAT_VERSION = 4
FileName = Annotated[str, Field(pattern=r"^[\w-]+\.\w+$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Fold(_Part):
    fold: int
    mae: float


class HandCheck(_Part):
    """The limits past which an image is refused, set from the calibration split."""

    least_hand: float
    least_whole: float
    most_second_hand: float
    most_novelty: float
    # A foot and a toddler's closed hand both score under `sure_hand`, so there the novelty must be lower.
    sure_hand: float
    most_novelty_in_doubt: float
    # Young hands are rare, and so more novel: by this factor at birth.
    infant_novelty: float = Field(default=1, gt=0)


def youth(months: ArrayLike) -> NDArray[np.float64]:
    """1 at birth, falling to 0 at five years."""
    return np.clip(1 - np.divide(months, 60), 0, 1)


class TrainingData(_Part):
    description: str
    images: int
    calibration_images: int
    bone_age_range_months: tuple[float, float]
    sexes: list[str]


class Manifest(_Part):
    # A default is left out of the model's identity, so no default may ever change.
    format_version: int = 1
    name: str
    terms_of_use: str
    preprocessing: Preprocessing
    mirror: bool
    views: tuple[View, ...] = ()
    # The identity of the model that this one was tuned from.
    source: str | None = None
    folds: list[Fold]
    # True where a shared first stage has seen each fold's validation images.
    folds_optimistic: bool
    members: list[int] = Field(min_length=1)
    intervals: Intervals
    hand_check: HandCheck
    # With it, the folder has anatomy.onnx.
    anatomy_check: AnatomyCheck | None = None
    # With it, the folder has regions.onnx. In 95% of hands the regions' ages lie within this of each other.
    usual_regional_range_months: float | None = Field(default=None, gt=0)
    corrections: list[Correction] = []
    training_data: TrainingData
    figures: dict[str, float]
    recipe: dict[str, Any]
    sha256: dict[FileName, str]

    @property
    def all_views(self) -> tuple[View, ...]:
        return self.views or plain_views(self.mirror)
