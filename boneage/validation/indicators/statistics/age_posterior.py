"""Bayes' theorem for one person's age, from a stated prior and the likelihood of their findings."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import interpolate, special

from boneage.core.errors import UsageError
from boneage.validation.indicators.ages import AgeDistribution
from boneage.validation.indicators.sampling import factor
from boneage.validation.indicators.sampling.draws import CredibleEstimate, estimate
from boneage.validation.indicators.sampling.model import TINY

# How far the stated prior, and the indicators' curves, are moved to show what the result owes to them.
SHIFT_YEARS = 1.0
_BEYOND_YEARS = 2  # how far below the prior the findings are checked

StageBounds = tuple[np.ndarray, np.ndarray]
"""The z of having reached a finding's stage and of having passed it, as (2, draw, age); and each draw's loading."""


@dataclass(frozen=True)
class LikelihoodRatio:
    """P(findings | adult) / P(findings | child). `value` is a ratio of two means, and not the mean of the ratios."""

    value: float
    q025: float
    q975: float


@dataclass(frozen=True, kw_only=True)
class AgePosterior:
    """The probability and the ratio have the parameters averaged out. Their intervals show how they vary with them.

    The two arrays of shares each add up to 1.
    """

    legal_age_years: float
    ages_years: np.ndarray
    prior_shares: np.ndarray
    posterior_shares: np.ndarray
    probability_under: CredibleEstimate
    likelihood_ratio: LikelihoodRatio

    @property
    def prior_probability_under(self) -> float:
        return self.shares_under(self.legal_age_years)[0]

    @property
    def age_years(self) -> CredibleEstimate:
        return estimate(self.ages_years, self.posterior_shares)

    def shares_under(self, age_years: float) -> tuple[float, float]:
        """The probability of being under an age, before and after the findings."""
        under = self.ages_years < age_years
        return float(self.prior_shares[under].sum()), float(self.posterior_shares[under].sum())


@dataclass(frozen=True)
class Alternative:
    """The result if one thing were otherwise. `change` completes the words "what if"."""

    change: str
    probability_under: float
    likelihood_ratio: float

    @classmethod
    def of(cls, change: str, posterior: AgePosterior) -> Alternative:
        return cls(change, posterior.probability_under.mean, posterior.likelihood_ratio.value)


@dataclass(frozen=True)
class AgeLikelihood:
    """The log probability of the findings, as (draw of the parameters, age), at ages close enough to interpolate."""

    ages_years: np.ndarray
    logs: np.ndarray

    def at(self, ages_years: np.ndarray) -> np.ndarray:
        return np.exp(interpolate.make_interp_spline(self.ages_years, self.logs, k=1, axis=1)(ages_years))

    def update(self, ages_years: np.ndarray, shares: np.ndarray, legal_age_years: float) -> AgePosterior:
        """`shares` is the prior at `ages_years`: one for all draws, or one for each."""
        shares = np.broadcast_to(shares, (len(self.logs), len(ages_years)))
        sides = np.stack([ages_years < legal_age_years, ages_years >= legal_age_years], axis=1).astype(float)
        joint = shares * self.at(ages_years)
        before, after = shares @ sides + TINY, joint @ sides + TINY  # each draw's mass under and over the legal age
        likelihoods, overall = np.maximum(after / before, 1e-100), after.sum(axis=0) / before.sum(axis=0)
        ratios = estimate(likelihoods[:, 1] / likelihoods[:, 0], np.ones(len(joint)))
        return AgePosterior(
            legal_age_years=legal_age_years,
            ages_years=ages_years,
            prior_shares=shares.sum(axis=0) / shares.sum(),
            posterior_shares=joint.sum(axis=0) / joint.sum(),
            # The person's own findings favour the draws that make them likely.
            probability_under=estimate(after[:, 0] / after.sum(axis=1), after.sum(axis=1)),
            likelihood_ratio=LikelihoodRatio(float(overall[1] / overall[0]), ratios.q025, ratios.q975),
        )

    def cautions(self, prior: AgeDistribution) -> list[str]:
        youngest = max(prior.min_age_years - _BEYOND_YEARS, 0)
        beyond, at_the_end = self.at(np.array([youngest, prior.min_age_years])).mean(axis=0)
        if beyond <= 1.1 * at_the_end or beyond <= np.exp(self.logs).mean(axis=0).max() / 2:
            return []
        return [
            f"The findings fit an age below {prior.min_age_years:g}, which the stated prior rules out. The estimated "
            "age is too high unless other evidence does rule that out."
        ]


def likelihood_ages(prior: AgeDistribution, narrowest_scale_years: float) -> np.ndarray:
    """Ages at which to tabulate a likelihood, for this prior and its alternatives."""
    step = np.clip(narrowest_scale_years / 6, 0.05, 0.25)
    return np.arange(prior.min_age_years - _BEYOND_YEARS, prior.max_age_years + SHIFT_YEARS + step, step)


def log_probability(findings: Sequence[StageBounds]) -> np.ndarray:
    """Of all the findings together, as (draw, age), with the shared maturity factor summed out."""
    return log_probabilities(dict(enumerate(findings)), [range(len(findings))])[0]


def log_probabilities[Key](findings: Mapping[Key, StageBounds], sets: Sequence[Collection[Key]]) -> np.ndarray:
    """`log_probability` for each of several sets of the findings, with each finding's share of the work done once."""
    shared = max(map(len, sets)) > 1
    quadrature = factor.FOR_PEOPLE if shared else factor.NO_FACTOR
    totals = np.zeros((len(sets), *next(iter(findings.values()))[0].shape[1:]))
    for node, weight in zip(quadrature.nodes, quadrature.weights, strict=True):
        given = {}
        for key, (z, loadings) in findings.items():
            reached, passed = factor.given_factor(z, loadings[:, None] * shared, node)[..., 0]
            side = np.where(passed > 0, -1, 1)  # the nearer tail: 1 − Φ(z) would round to zero
            given[key] = side * (special.ndtr(side * reached) - special.ndtr(side * passed))
        for total, keys in zip(totals, sets, strict=True):
            total += math.prod((given[key] for key in keys), start=weight)
    return np.log(np.maximum(totals, 1e-200))


def other_age_priors(likelihood: AgeLikelihood, prior: AgeDistribution | None, main: AgePosterior) -> list[Alternative]:
    """The stated prior moved either way, where that leaves both sides of the legal age possible, and even odds."""
    legal, ratio, found = main.legal_age_years, main.likelihood_ratio.value, []
    for shift, word in [(-SHIFT_YEARS, "younger"), (SHIFT_YEARS, "older")] if prior else []:
        assert prior
        try:
            ages_years, shares = prior.slices(legal - shift)
        except UsageError:
            continue
        moved = likelihood.update(ages_years + shift, shares, legal)
        found.append(Alternative.of(f"the ages assumed beforehand are {SHIFT_YEARS:g} year {word}", moved))
    return [*found, Alternative(f"under and over {legal:g} were equally likely beforehand", 1 / (1 + ratio), ratio)]


def curves_moved(shift_years: float) -> str:
    size = f"{abs(shift_years):g} year{'' if abs(shift_years) == 1 else 's'}"
    return f"people mature {size} {'earlier' if shift_years < 0 else 'later'} than assumed"
