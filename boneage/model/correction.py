"""A local recalibration, which `boneage calibrate` adds to a model."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from boneage.core.person import Sex


class Line(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    slope: float = Field(default=1.0, gt=0)
    intercept_months: float = 0.0
    # A cohort of teenagers says nothing about toddlers, so past its ages the shift grows no further.
    fitted_range_months: tuple[float, float] | None = None

    def at[Months: (float, np.ndarray)](self, months: Months) -> Months:
        within = np.clip(months, *self.fitted_range_months) if self.fitted_range_months else months
        corrected: Any = np.maximum(months + (self.slope - 1) * within + self.intercept_months, 0)
        return corrected


class Correction(BaseModel):
    """A line for each sex, and a factor on the interval, which keeps its dependence on the case."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    male: Line = Line()
    female: Line = Line()
    interval_scale: float = Field(gt=0)
    cases: int
    # Cross-validated on the local cohort.
    mae_before_months: float
    mae_after_months: float

    def line(self, sex: Sex) -> Line:
        return self.male if sex == "male" else self.female

    def apply[Months: (float, np.ndarray)](
        self, sex: Sex, months: Months, lower: Months, upper: Months
    ) -> tuple[Months, Months, Months]:
        """The corrected bone age and bounds, none below zero. `lower` may have been clipped at zero."""
        corrected = self.line(sex).at(months)
        below, above = interval_arms(months, lower, upper)
        new_lower: Any = np.maximum(corrected - self.interval_scale * below, 0)
        return corrected, new_lower, corrected + self.interval_scale * above


def interval_arms[Months: (float, np.ndarray)](months: Months, lower: Months, upper: Months) -> tuple[Months, Months]:
    """How far an interval reaches down and up. One that was clipped at zero reached as far down as up."""
    below: Any = np.where(lower <= 0, np.maximum(months - lower, upper - months), months - lower)
    return below, upper - months
