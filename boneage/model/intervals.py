"""95% intervals whose width follows the case.

The error's expected size is log-linear in the networks' own SD, the members' disagreement, age and sex. One conformal
factor on that size makes the intervals cover 95% of the calibration split.
"""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

COVERAGE = 0.95
_KNOTS_MONTHS = np.array([0, 60, 120, 168, 228])
# Pulls every term but the constant toward zero, so that a small split gets nearly even widths.
_RIDGE = 8.0


class Intervals(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    coefficients: tuple[float, ...]
    factor: float

    def half_width_months(self, months: ArrayLike, sd: ArrayLike, spread: ArrayLike, male: ArrayLike) -> NDArray:
        return self.factor * np.exp(_terms(months, sd, spread, male) @ self.coefficients)

    @classmethod
    def fit(cls, errors: NDArray, months: NDArray, sd: NDArray, spread: NDArray, male: NDArray) -> Self:
        terms, sizes = _terms(months, sd, spread, male), np.abs(errors) + 1e-3
        # Each case is scored by a fit that did not see it; otherwise the factor would come out too small.
        parts, scores = np.arange(len(sizes)) % 10, np.empty(len(sizes))
        for part in np.unique(parts):
            unseen = parts == part
            scores[unseen] = sizes[unseen] / np.exp(terms[unseen] @ _fit_sizes(terms[~unseen], sizes[~unseen]))
        return cls(coefficients=tuple(_fit_sizes(terms, sizes)), factor=conformal_quantile(scores, COVERAGE))


def within_range(months: ArrayLike) -> NDArray:
    """No bone age lies outside the atlas: from birth to its last standard, 19 years."""
    return np.clip(months, 0, 228)


def conformal_quantile(scores: NDArray, coverage: float) -> float:
    """The score that a new case stays at or under with probability `coverage`; the largest, where cases are few."""
    return float(np.sort(scores)[min(math.ceil((len(scores) + 1) * coverage), len(scores)) - 1])


def _terms(months: ArrayLike, sd: ArrayLike, spread: ArrayLike, male: ArrayLike) -> NDArray:
    by_age = [np.interp(months, _KNOTS_MONTHS, knot) for knot in np.eye(len(_KNOTS_MONTHS))]
    doubt = [3 * np.log(np.divide(sd, 10) + 0.05), np.log(np.add(spread, 1))]
    return np.stack([np.ones_like(by_age[0]), *doubt, np.subtract(male, 0.5), *by_age], axis=-1)


def _fit_sizes(terms: NDArray, sizes: NDArray) -> NDArray:
    """Penalised maximum likelihood for Laplace errors with a log-linear scale, by Fisher scoring."""
    penalty = np.diag([0.0] + [_RIDGE] * (terms.shape[1] - 1))
    coefficients = np.zeros(terms.shape[1])
    coefficients[0] = np.log(sizes.mean())
    for _ in range(50):
        slope = terms.T @ (sizes / np.exp(terms @ coefficients) - 1) - penalty @ coefficients
        coefficients += 0.5 * np.linalg.solve(terms.T @ terms + penalty, slope)
    return coefficients
