"""A cheap first look at an age profile, so that the costly search for a mode is spent on those that may matter."""

import numpy as np
from scipy import special

from boneage.validation.indicators.model import Model

_FEATURES = 4
_WIDENING = 1.5
_LEAST_CHANCE = 0.01
_LEAST_MEAN_CHANCE = 0.06


class Screen:
    """Gives each profile a chance of going on. Its weight is divided by that chance, so a poor screen adds no bias.

    The features are the shares that would be mature, on the probit scale, for indicators at a few locations: that is
    all that the counts see of a profile. The chance follows the ratio of two normal densities of the features, fitted
    to profiles from the prior and to a weighted pilot sample.
    """

    def __init__(self, model: Model, prior_psi: np.ndarray, psi: np.ndarray, weights: np.ndarray) -> None:
        locations = np.quantile(model.ages_years, np.linspace(0.1, 0.9, _FEATURES))
        scale = np.mean([model.prior_mean[block.scale] for block in model.blocks])
        self._maturity = special.ndtr((model.ages_years[:, None] - locations) / scale)
        features, pilot = self._features(prior_psi), self._features(psi)
        before = np.cov(features.T) + 1e-10 * np.eye(_FEATURES)
        # Drawn towards the prior's covariance as far as the pilot's effective size is small.
        after = np.cov(pilot.T, aweights=weights, ddof=0) + 2 * (weights @ weights) * before
        self._before = features.mean(axis=0), np.linalg.inv(_WIDENING * before)
        self._after = weights @ pilot, np.linalg.inv(_WIDENING * after)
        # The highest bar that still lets enough through to repay drawing the others.
        ratios = self._log_ratio(features)
        bars = np.quantile(ratios, np.linspace(0.9, 0.99, 10))
        enough = np.exp(np.minimum(ratios - bars[:, None], 0)).mean(axis=1) >= _LEAST_MEAN_CHANCE
        self._bar = bars[enough].max()

    def chances(self, psi: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self._log_ratio(self._features(psi)) - self._bar, np.log(_LEAST_CHANCE), 0))

    def _features(self, psi: np.ndarray) -> np.ndarray:
        return special.ndtri(np.clip(psi @ self._maturity, 1e-6, 1 - 1e-6))

    def _log_ratio(self, features: np.ndarray) -> np.ndarray:
        before, after = (
            np.vecdot((features - mean) @ precision, features - mean) for mean, precision in (self._before, self._after)
        )
        return (before - after) / 2
