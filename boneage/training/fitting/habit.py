"""How a site's readers depart from a model, as a smooth curve over age. Fine-tuning starts from it.

A few hundred hands fix such a curve well, while gradient steps on them would learn it slowly and with much noise.
"""

import numpy as np
from numpy.typing import NDArray

_LENGTH_MONTHS = 36
_KNOTS_MONTHS = np.arange(-36, 280, 12)
# The curve's variance against that of a single reading. The first stands for no habit at all.
_STRENGTHS = np.append(1e-9, np.geomspace(0.003, 10, 12))
# A curve must beat "no habit" by this much log likelihood, so that honest labels seldom get one.
_LEAST_EVIDENCE = 2


def with_habit(months: NDArray, answers: NDArray, labels: NDArray) -> NDArray[np.float64]:
    """What the readers who gave `labels` to the model's `answers` would say for these rising `months`.

    Gaussian process regression, in a basis of bells, with its strength chosen by the marginal likelihood (Rasmussen
    and Williams 2006, 5.4). Far from the site's ages the curve falls back to the model's own answer.
    """
    directions, sizes, weights = np.linalg.svd(_bells(answers), full_matrices=False)
    departures = np.subtract(labels, answers, dtype=np.float64)
    along, signal = departures @ directions, np.outer(_STRENGTHS, sizes**2)
    unexplained = departures @ departures - (along**2 * signal / (1 + signal)).sum(1) + 1e-9
    evidence = -0.5 * (len(labels) * np.log(unexplained) + np.log1p(signal).sum(1))
    evidence[0] += _LEAST_EVIDENCE
    strength = _STRENGTHS[evidence.argmax()]
    curve = _bells(months) @ weights.T @ (along * strength * sizes / (1 + strength * sizes**2))
    return np.maximum.accumulate(months + curve)


def _bells(months: NDArray) -> NDArray[np.float64]:
    return np.exp(-((np.subtract.outer(months, _KNOTS_MONTHS) / _LENGTH_MONTHS) ** 2)) / 2
