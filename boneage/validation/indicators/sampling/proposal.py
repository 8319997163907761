"""From plain random numbers to a draw of the parameters and its exact importance weight.

The counts fix `theta` tightly once the age profile is known, but say little about the profile. So the profile comes
from its prior, and `theta` from a Student-t at its mode given that profile. The mode may be rough: it depends on the
random numbers alone, and the weight corrects for it. Both samplers work on these random numbers.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from boneage.validation.indicators.sampling.model import POOLED_SCALES, CountModel, profiles

_DRAWN_VARIANCE = 0.9
# The product of two loadings is so curved a ridge that with 0.9, one draw far along it can outweigh thousands.
_DRAWN_OF_A_PAIR = 0.98
_FEW_PEOPLE, _MANY_PEOPLE = 600, 1000
_MAX_STEPS = 15
_CLOSE_ENOUGH = 1.0  # squared SDs from the mode, before a last step


@dataclass(frozen=True)
class Noise:
    """One row a draw: the profile's gamma variates, normal variates, and the Student-t's chi-square."""

    gammas: np.ndarray
    normals: np.ndarray
    chi_squares: np.ndarray

    @property
    def psi(self) -> np.ndarray:
        return profiles(self.gammas)

    def take(self, rows: np.ndarray | slice) -> Noise:
        return Noise(self.gammas[rows], self.normals[rows], self.chi_squares[rows])


class Proposal:
    def __init__(self, model: CountModel) -> None:
        self.model = model
        self.degrees = model.size + 2  # of freedom, of the Student-t
        self._is_two_by_two = [block.cuts for block in model.blocks] == [1, 1]
        self.predrawn = np.concatenate([self._scale_difference(), self._loadings()])
        self.screened = len(self._loadings())  # the last rows of `predrawn`
        normal = np.ix_(model.has_normal_prior, model.has_normal_prior)
        self.precision = np.zeros_like(model.prior_covariance)
        self.precision[normal] = np.linalg.inv((model.prior_covariance - self.predrawn.T @ self.predrawn)[normal])
        self.constraint_squares = np.array([np.outer(row, row).ravel() for row in model.constraints])
        self.bins = self._bins()

    def _scale_difference(self) -> np.ndarray:
        """The part of the prior that is drawn with the profile, as rows to multiply by normal variates.

        Two indicators of two stages have four parameters and only three free shares. That leaves the difference
        between their scales on a curved ridge, which no Student-t fits. Drawing most of its prior variance first
        leaves a short, straight piece of the ridge. In larger tables the counts fix that difference.
        """
        model = self.model
        if not self._is_two_by_two:
            return np.empty((0, model.size))
        difference = np.diff(np.eye(model.size)[[block.scale for block in model.blocks]], axis=0)
        covariance = difference @ model.prior_covariance
        return covariance * np.sqrt(self._drawn(_DRAWN_VARIANCE) / (covariance @ difference.T))

    def _loadings(self) -> np.ndarray:
        """Likewise where the counts say little about each loading: they see only a pair's product, or are few."""
        model, pair = self.model, len(self.model.blocks) == 2
        weak = pair or model.counts.sum() <= _FEW_PEOPLE
        columns = [block.loading for block in model.blocks if block.has_loading and weak]
        return np.sqrt(self._drawn(_DRAWN_OF_A_PAIR if pair else _DRAWN_VARIANCE) * model.prior_covariance[columns])

    def _drawn(self, share: float) -> float:
        """More people make the ridges of a two-by-two table thinner, so only a shorter piece of them is straight.

        Without a factor the share stays, so that a version 1 file's seed keeps giving its figures.
        """
        people = self.model.counts.sum()
        if self._is_two_by_two and self.model.study.has_factor and people > _MANY_PEOPLE:
            return 1 - (1 - share) * _MANY_PEOPLE / people
        return share

    def _bins(self) -> np.ndarray:
        """Neighbouring ages are pooled while looking for the mode, so finely that the counts cannot tell."""
        model = self.model
        scales = min(0.8, 5 * model.counts.sum() ** -0.25)
        if model.pools is not None and scales < 1.1 * POOLED_SCALES:
            return model.pools
        return model.age_bins(model.narrowest_scale_years * scales)

    def noise(self, gammas: np.ndarray, random: np.random.Generator) -> Noise:
        """Fresh noise to go with these profiles."""
        normals = random.standard_normal((len(gammas), self.model.size + len(self.predrawn)))
        return Noise(gammas, normals, random.chisquare(self.degrees, len(gammas)))

    def traits(self, predrawn_normals: np.ndarray) -> np.ndarray:
        """What the counts see of the predrawn loadings, for the screen: each of them, or a pair's product."""
        if self.screened != 2:
            return predrawn_normals[:, predrawn_normals.shape[1] - self.screened :]
        centre = self.model.prior_mean + predrawn_normals[:, -self.screened :] @ self.predrawn[-self.screened :]
        first, second = (block.loadings(centre) for block in self.model.blocks)
        return special.ndtri(np.clip(first * second, 1e-3, 1))[:, None]

    def weigh(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """`theta`, and the log of posterior over proposal density, less a constant."""
        parts = [self._weigh(noise.take(rows)) for rows in self.model.batches(len(noise.gammas))]
        return np.concatenate([theta for theta, _ in parts]), np.concatenate([weights for _, weights in parts])

    def _weigh(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        model, psi = self.model, noise.psi
        prior_mean = model.prior_mean + noise.normals[:, model.size :] @ self.predrawn
        mode, curvature = self._find_mode(psi, prior_mean)
        root = np.linalg.cholesky(curvature)
        student = noise.normals[:, : model.size] * np.sqrt(self.degrees / noise.chi_squares)[:, None]
        theta = mode + np.linalg.solve(root.mT, student[..., None])[..., 0]
        allowed = (model.slack(theta) > 0).all(axis=1)
        theta[~allowed] = mode[~allowed]
        log_proposal = np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1)
        log_proposal -= (self.degrees + model.size) / 2 * np.log1p(np.vecdot(student, student) / self.degrees)
        offset = theta - prior_mean
        log_posterior = np.log(model.cell_probabilities(theta, psi)[1]) @ model.counts
        log_posterior -= np.vecdot(offset @ self.precision, offset) / 2
        return theta, np.where(allowed, log_posterior - log_proposal, -np.inf)

    def _find_mode(self, psi: np.ndarray, prior_mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gauss-Newton steps, shortened where they overshoot. Each draw stops on its own, whatever its batch."""
        model = self.model
        masses, ages_years = model.pool(psi, self.bins)
        best = self._first_guess(masses, ages_years, prior_mean)
        height, step = np.full(len(psi), -np.inf), np.zeros_like(best)
        curvature = np.empty((len(psi), model.size, model.size))
        active = np.arange(len(psi))
        for _ in range(_MAX_STEPS):
            trial = best[active] + step[active]
            value, score, hessian = self._expand(trial, masses[active], ages_years[active], prior_mean[active])
            better = value >= height[active]
            step[active[~better]] *= 0.3
            moved, score, hessian = active[better], score[better], hessian[better]
            best[moved], height[moved], curvature[moved] = trial[better], value[better], hessian
            newton = np.linalg.solve(hessian, score[..., None])[..., 0]
            closing = (-(newton @ model.constraints.T) / model.slack(best[moved])).max(axis=1)
            step[moved] = newton / np.maximum(closing / 0.8, 1)[:, None]
            finished = np.zeros_like(better)
            finished[better] = np.vecdot(score, newton) < _CLOSE_ENOUGH
            active = active[~finished]
            if not len(active):
                break
        return best + step, curvature

    def _first_guess(self, masses: np.ndarray, ages_years: np.ndarray, prior_mean: np.ndarray) -> np.ndarray:
        """The locations that would give each indicator's own counts if the profile were normal."""
        theta = prior_mean.copy()
        mean = np.vecdot(masses, ages_years)[:, None]
        variance = np.vecdot(masses, (ages_years - mean) ** 2)
        for position, block in enumerate(self.model.blocks):
            counts = self.model.outcome_counts(position) + 1.0
            stages = counts[: block.cuts + 1]
            theta[:, block.scale] = np.maximum(theta[:, block.scale], self.model.prior_mean[block.scale] / 4)
            spread = np.sqrt(variance + theta[:, block.scale] ** 2)[:, None]
            theta[:, block.locations] = mean + spread * special.ndtri(stages.cumsum()[:-1] / stages.sum())
            theta[:, block.missing] = counts[-1] / counts.sum()
        return theta

    def _expand(
        self, theta: np.ndarray, masses: np.ndarray, ages_years: np.ndarray, prior_mean: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log posterior, its gradient and its curvature.

        A log barrier keeps the mode off the constraints. Where the density piles up against one, it gives the mean
        and the SD of that pile.
        """
        model = self.model
        cells, slopes = model.linearise(theta, masses, ages_years)
        cells, slack = np.maximum(cells, 1e-12), model.slack(theta)
        pull = (prior_mean - theta) @ self.precision
        value = np.log(cells) @ model.counts + np.vecdot(pull, theta - prior_mean) / 2 + np.log(slack).sum(axis=1)
        ratio = model.counts / cells
        score = (slopes @ ratio[..., None])[..., 0] + pull + (1 / slack) @ model.constraints
        # The mean of Fisher's information and the outer product of scores: either alone overshoots on a poor fit.
        curvature = (slopes * ((model.counts.sum() + ratio) / (2 * cells))[:, None]) @ slopes.mT
        curvature += self.precision + (slack**-2 @ self.constraint_squares).reshape(curvature.shape)
        diagonal = np.arange(model.size)
        curvature[:, diagonal, diagonal] *= 1 + 1e-10  # rounding must not make it singular beside a constraint
        return value, score, curvature
