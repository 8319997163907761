"""One person's age, given their indicators, a stated prior, and what a study says about the indicators."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from boneage.core.errors import UsageError
from boneage.validation.indicators.ages import AgeDistribution
from boneage.validation.indicators.posterior import Posterior
from boneage.validation.indicators.sampling.model import with_outer_bounds
from boneage.validation.indicators.statistics.age_posterior import (
    SHIFT_YEARS,
    AgeLikelihood,
    AgePosterior,
    Alternative,
    curves_moved,
    likelihood_ages,
    log_probability,
    other_age_priors,
)
from boneage.validation.indicators.statistics.checks import check_fit
from boneage.validation.indicators.study import Study
from boneage.validation.indicators.study_parts import NO_DATA

if TYPE_CHECKING:
    import pandas as pd

    from boneage.tables.account import Account

_DRAWS = 2000


@dataclass(frozen=True, kw_only=True, repr=False)
class PersonResult(AgePosterior):
    """`other_priors` are other reasonable assumptions, and `other_findings` other readings of the images."""

    stages: dict[str, str]
    prior: AgeDistribution | None
    other_priors: list[Alternative]
    other_findings: list[Alternative] = field(default_factory=list)
    cautions: list[str]
    assumes_independence: bool = False
    missing_is_evidence: bool = False
    account: Account | None = None

    @property
    def prior_name(self) -> str:
        return str(self.prior or "the study's population")

    @property
    def probability_range(self) -> tuple[float, float]:
        """The lowest and highest probability of being under the legal age, over this prior and `other_priors`."""
        found = [self.probability_under.mean, *(other.probability_under for other in self.other_priors)]
        return min(found), max(found)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        ages = {"age_years": self.ages_years.round(6), "prior": self.prior_shares, "posterior": self.posterior_shares}
        return {"ages": pd.DataFrame(ages), "alternatives": pd.DataFrame([*self.other_priors, *self.other_findings])}

    def __repr__(self) -> str:
        low, high = self.probability_range
        return (
            f"<Under {self.legal_age_years:g}: {self.probability_under.mean:.1%}, or {low:.1%} to {high:.1%} under "
            f"other priors; likelihood ratio {self.likelihood_ratio.value:.2g}; {len(self.cautions)} cautions>"
        )


def check_person(study: Study, stages: Mapping[str, str], prior: AgeDistribution | None) -> None:
    """Raise UsageError for what `assess_person` would refuse, before time is spent on the posterior."""
    try:
        study.check_stages(stages.items(), "--stage")
    except ValueError as error:
        raise UsageError(f"{error}.") from error
    if all(stage == NO_DATA for stage in stages.values()):
        raise UsageError("No indicator has a stage, so there is nothing to assess.")
    if prior:
        prior.slices(study.legal_age_years)


def assess_person(
    posterior: Posterior, stages: Mapping[str, str], prior: AgeDistribution | None, *, missing_is_evidence: bool = False
) -> PersonResult:
    """With no `prior`, the person is one of the study's people.

    Only stages count, unless `missing_is_evidence`: then so does whether each of `stages` could be assessed. The
    indicators share a maturity factor unless the study says `independent = true`, so the first call may sample again.
    """
    check_person(posterior.model.study, stages, prior)
    posterior = posterior.for_one_person
    study = posterior.model.study
    likelihood, main = _assess(posterior, stages, prior, missing_is_evidence)
    others, cautions = other_age_priors(likelihood, prior, main), check_fit(posterior).cautions
    for shift in np.array([-1, 1]) * (study.robustness.shift_years or SHIFT_YEARS):
        if moved := posterior.with_shifts((shift,) * len(study.indicators)):
            others.append(Alternative.of(curves_moved(shift), _assess(moved, stages, prior, missing_is_evidence)[1]))
        else:
            cautions.append(f"There is no converged result if {curves_moved(shift)}, so the range is too narrow.")
    if missing_is_evidence:
        cautions.append(
            "As was asked, whether an indicator could be assessed counts as evidence of age. In the study, the share "
            "with no data changes with age; that need not hold for the reason why this person's image is missing."
        )
    return PersonResult(
        **vars(main),
        stages=dict(stages),
        prior=prior,
        missing_is_evidence=missing_is_evidence,
        other_priors=others,
        cautions=cautions + (likelihood.cautions(prior) if prior else []),
        assumes_independence=study.assumes_independence,
        account=study.account,
    )


def _assess(
    posterior: Posterior, stages: Mapping[str, str], prior: AgeDistribution | None, missing_is_evidence: bool
) -> tuple[AgeLikelihood, AgePosterior]:
    model, study = posterior.model, posterior.model.study
    rows = posterior.draws.evenly(_DRAWS)
    theta, ages_years = (
        posterior.draws.theta[rows],
        likelihood_ages(prior or study.population, model.narrowest_scale_years),
    )
    findings, logs = [], np.zeros((_DRAWS, len(ages_years)))
    for block, (name, item) in zip(model.blocks, study.indicators.items(), strict=True):
        if (stage := stages.get(name)) in item.stages:
            z = with_outer_bounds(block.standardise(theta, ages_years))
            findings.append((z[item.stages.index(stage) :][:2], block.loadings(theta)))
        if stage and missing_is_evidence and block.may_be_missing:
            missing = block.missing_share(theta, ages_years)
            logs += np.log(missing if stage == NO_DATA else 1 - missing)
    likelihood, legal = AgeLikelihood(ages_years, logs + log_probability(findings)), study.legal_age_years
    ages_years, shares = prior.slices(legal) if prior else (model.ages_years, posterior.draws.psi[rows])
    return likelihood, likelihood.update(ages_years, shares, legal)
