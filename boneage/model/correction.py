"""A local recalibration, which `boneage calibrate` adds to a model."""

from typing import TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from boneage.tables.spellings import Sex

Months = TypeVar("Months", float, np.ndarray)


class Line(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    slope: float = Field(1.0, gt=0)
    intercept_months: float = 0.0


class Correction(BaseModel):
    """A line for each sex, and factors on the interval's two arms, which keep their dependence on the case."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    male: Line = Line()
    female: Line = Line()
    lower_scale: float = Field(gt=0)
    upper_scale: float = Field(gt=0)
    cases: int
    # Cross-validated on the local cohort.
    mae_before_months: float
    mae_after_months: float

    def apply(self, sex: Sex, months: Months, lower: Months, upper: Months) -> tuple[Months, Months, Months]:
        line = self.male if sex == "male" else self.female
        corrected = line.slope * months + line.intercept_months
        return (
            corrected,
            corrected - self.lower_scale * (months - lower),
            corrected + self.upper_scale * (upper - months),
        )
