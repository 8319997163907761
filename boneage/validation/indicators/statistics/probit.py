"""Maximum-likelihood probit curves for ordered stages: P(stage k or later) = Φ((age − location k) / scale)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from boneage.core.errors import BoneAgeError, UsageError
from boneage.validation.indicators.sampling.model import TINY, stage_probabilities, with_outer_bounds


class NoFitError(BoneAgeError):
    """The data do not determine a curve."""


class NoRiseError(NoFitError):
    """The stages do not clearly rise with age."""


@dataclass(frozen=True)
class StagedAges:
    """`counts[i, k]` people of age `ages_years[i]` are in stage `stages[k]`. Stages go from youngest to oldest."""

    ages_years: np.ndarray
    counts: np.ndarray
    stages: list[str]

    @classmethod
    def of_people(
        cls, ages_years: np.ndarray, stage_numbers: np.ndarray, stages: list[str], counts: np.ndarray | float = 1
    ) -> StagedAges:
        """From one row for each person, or for each `counts` people. Ages are rounded to 0.01 years."""
        distinct, rows = np.unique(np.round(ages_years, 2), return_inverse=True)
        table = np.zeros((len(distinct), len(stages)))
        np.add.at(table, (rows, np.asarray(stage_numbers, dtype=int)), counts)
        return cls(distinct, table, stages)

    @property
    def means_years(self) -> np.ndarray:
        """The mean age in each stage that has people."""
        used = self.counts[:, self.counts.any(axis=0)]
        return self.ages_years @ used / used.sum(axis=0)

    def merged(self, from_stages: Sequence[str]) -> StagedAges:
        """With a boundary only before each of `from_stages`."""
        for stage in from_stages:
            if stage not in self.stages[1:]:
                raise UsageError(f"--from-stage: unknown stage '{stage}'; choose from {', '.join(self.stages[1:])}.")
        starts = sorted({self.stages.index(stage) for stage in from_stages})
        names = [self.stages[start] for start in starts]
        first = self.stages[0] if starts[0] == 1 else f"before {names[0]}"
        return StagedAges(self.ages_years, np.add.reduceat(self.counts, [0, *starts], axis=1), [first, *names])

    def pooled(self, width_years: float) -> StagedAges:
        """Pooled within bands of age, at their mean age."""
        bands = self.ages_years // width_years
        members = bands == np.unique(bands)[:, None]
        people = members * self.counts.sum(axis=1)
        used = people.any(axis=1)
        return StagedAges(
            people[used] @ self.ages_years / people[used].sum(axis=1), members[used] @ self.counts, self.stages
        )


@dataclass(frozen=True, kw_only=True)
class ProbitFit:
    """One location for each stage after the first. `covariance` is that of the locations and then the scale."""

    data: StagedAges
    locations_years: np.ndarray
    scale_years: float
    covariance: np.ndarray
    # Small if the curve has the wrong shape. None with too few years of age.
    p_value: float | None

    @property
    def standard_errors_years(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())

    def standardise(self, ages_years: np.ndarray) -> np.ndarray:
        return (ages_years - self.locations_years[:, None]) / self.scale_years

    def bounds(self, ages_years: np.ndarray) -> np.ndarray:
        return with_outer_bounds(self.standardise(ages_years))

    def at_stages(self, from_stages: Sequence[str]) -> ProbitFit:
        """The same curves, for the boundaries before `from_stages` alone."""
        data = self.data.merged(from_stages)
        kept = [self.data.stages.index(stage) - 1 for stage in data.stages[1:]]
        covariance = self.covariance[np.ix_([*kept, -1], [*kept, -1])]
        return replace(self, data=data, locations_years=self.locations_years[kept], covariance=covariance)


def fit_probit(data: StagedAges) -> ProbitFit:
    """Raises NoFitError for an empty stage, perfect separation, or stages that do not rise with age."""
    _check(data)
    people = data.counts.sum(axis=1)
    centre = np.average(data.ages_years, weights=people)
    ages, cuts = data.ages_years - centre, len(data.stages) - 1
    # With z = slope · age − threshold, the log likelihood is concave, so Fisher scoring finds its one maximum.
    design = np.zeros((cuts + 1, cuts, len(ages)))
    design[np.arange(cuts), np.arange(cuts)], design[-1] = -1, ages

    def shares(beta: np.ndarray) -> np.ndarray:
        return np.maximum(stage_probabilities(np.tensordot(beta, design, 1)), TINY)

    def height(beta: np.ndarray) -> float:
        return float((data.counts.T * np.log(shares(beta))).sum())

    beta = np.append(special.ndtri(data.counts.sum(axis=0).cumsum()[:-1] / people.sum()), 0)
    for _ in range(200):
        density = np.exp(-0.5 * np.tensordot(beta, design, 1) ** 2) / np.sqrt(2 * np.pi)
        slopes = -np.diff(density * design, axis=1, prepend=0, append=0)
        relative = slopes / shares(beta)
        score = np.tensordot(relative, data.counts.T, 2)
        information = np.tensordot(relative * people, slopes, ((1, 2), (1, 2)))
        step = np.linalg.solve(information, score)
        if score @ step < 1e-8:
            break
        while height(beta + step) < height(beta):
            step /= 2
        beta = beta + step
    else:
        raise NoFitError("the fit did not converge; look for a mistyped age or stage")
    slope, covariance = beta[-1], np.linalg.inv(information)
    if slope < 2 * np.sqrt(covariance[-1, -1]):
        raise NoRiseError(
            "the stages do not clearly rise with age (the slope is under 2 standard errors); "
            "there are too few people, or the stages are in the wrong order"
        )
    to_years = np.column_stack([np.eye(cuts + 1, cuts) / slope, -np.append(beta[:-1], 1) / slope**2])
    return ProbitFit(
        data=data,
        locations_years=centre + beta[:-1] / slope,
        scale_years=float(1 / slope),
        covariance=to_years @ covariance @ to_years.T,
        p_value=_deviance_p_value(data, people[:, None] * shares(beta).T),
    )


def _deviance_p_value(data: StagedAges, expected: np.ndarray) -> float | None:
    observed, expected = (replace(data, counts=counts).pooled(1).counts for counts in (data.counts, expected))
    # Years in which the curve is flat at 0 or 1 add nothing to the deviance, so they add no degree of freedom.
    degrees = np.maximum((expected > 0.1).sum(axis=1) - 1, 0).sum() - len(data.stages)
    deviance = 2 * special.rel_entr(observed, np.maximum(expected, TINY)).sum()
    return float(special.chdtrc(degrees, max(deviance, 0))) if degrees > 0 else None


def _check(data: StagedAges) -> None:
    ages = [data.ages_years[column > 0] for column in data.counts.T]
    for stage, found in zip(data.stages, ages, strict=True):
        if not len(found):
            raise NoFitError(f"nobody is in the stage '{stage}'")
    youngest, oldest = np.array([[found.min(), found.max()] for found in ages]).T
    if (oldest[:-1] <= youngest[1:]).all():
        raise NoFitError(
            f"the stages are perfectly separated by age: nobody in '{data.stages[-2]}' is older than {oldest[-2]:g}, "
            f"and nobody in '{data.stages[-1]}' is younger than {youngest[-1]:g}. The scale would be 0, so there is no "
            "maximum-likelihood fit. It needs people whose ages overlap between stages"
        )
    if (youngest[:-1] >= oldest[1:]).all():
        raise NoFitError("the stages are perfectly separated by age, and in the wrong order: list the youngest first")
