"""The shared maturity factor, which makes indicators depend on each other at a given age.

An indicator has reached a stage when z + λ·f + √(1 − λ²)·e > 0, where z = (age − location) / scale. The person's
factor f and the indicator's own e are standard normal. So each indicator alone keeps its probit curve, and two
correlate at the product of their loadings λ: a one-factor multivariate probit model.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special

# Two indicators then correlate at 0.95 at most. Nearer to 1, the sum over the factor would need many more nodes.
MAX_LOADING = 0.975


@dataclass(frozen=True)
class Quadrature:
    """The trapezoid rule over a standard normal variate. It resolves steep integrands better than Gauss-Hermite."""

    nodes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, count: int, reach: float) -> Quadrature:
        nodes = np.linspace(-reach, reach, count)
        return cls(nodes, special.softmax(-(nodes**2) / 2))


NO_FACTOR = Quadrature.of(1, 0)
FOR_COUNTS = Quadrature.of(17, 3.36)
# One person's findings may be rare, and then lie in the factor's tails.
FOR_PEOPLE = Quadrature.of(35, 5.1)


def loadings(probits: np.ndarray) -> np.ndarray:
    return MAX_LOADING * special.ndtr(probits)


@cache
def probit_prior(mean: float, sd: float) -> tuple[float, float]:
    """The mean and SD of the normal variate whose `loadings` have this mean and SD (Owen 1980, Eq. 20,010.4)."""
    share = np.clip(mean / MAX_LOADING, 1e-3, 1 - 1e-3)
    h = special.ndtri(share)

    def excess(spread: float) -> float:
        variance = share * (1 - share) - 2 * special.owens_t(h, 1 / np.sqrt(1 + 2 * spread**2))
        return variance - (sd / MAX_LOADING) ** 2

    # An SD that no distribution with this mean can have gives the widest prior that the samplers handle.
    spread = 2.0 if excess(2) < 0 else optimize.brentq(excess, 0, 2)
    return float(h * np.sqrt(1 + spread**2)), float(spread)


def given_factor(z: np.ndarray, loading: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The z of a stage for people whose factor is at each of `nodes`, which become a new last axis."""
    rest = np.sqrt(1 - loading**2)
    return (z / rest)[..., None] + (loading / rest)[..., None] * nodes
