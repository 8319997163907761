"""Everything that a study's report shows."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from boneage.core.progress import Progress, silent
from boneage.validation.indicators.posterior import Posterior, SamplerDiagnostics, sample_if_possible, sample_posterior
from boneage.validation.indicators.sampling.draws import Draws, Estimates, estimate_each
from boneage.validation.indicators.sampling.model import CountModel
from boneage.validation.indicators.statistics.checks import FitCheck, check_fit, prior_estimates, sample_prior
from boneage.validation.indicators.statistics.quantities import DIFFERENCE, RATES, classification
from boneage.validation.indicators.study import Study
from boneage.validation.indicators.study_parts import NO_DATA, Decision, Rule

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class PriorVariant:
    """The analysis with moved location priors. One that did not converge has no estimates and no diagnostics."""

    shifts_years: tuple[float, ...]
    estimates: Estimates
    diagnostics: SamplerDiagnostics | None
    differences_years: np.ndarray | None


@dataclass(frozen=True, kw_only=True, repr=False)
class StudyAnalysis:
    """`variants` includes the main prior, and `rules` starts with the study's own.

    Where the study assumes independence, `with_dependence` is its posterior without that, if it converged.
    """

    study: Study
    posterior: Posterior
    prior_draws: Draws
    prior: Estimates
    fit: FitCheck
    rules: dict[str, Estimates]
    variants: list[PriorVariant]
    followed_cells: list[dict[str, str]]
    with_dependence: Posterior | None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """One row a quantity, with its mean, SD and 95% interval."""
        import pandas as pd

        def frame(estimates: Estimates) -> pd.DataFrame:
            return pd.DataFrame({name: vars(found) for name, found in estimates.items() if found}).T

        tables = {"posterior": frame(self.posterior.estimates), "prior": frame(self.prior)}
        tables["rules"] = pd.concat({name: frame(each) for name, each in self.rules.items()})
        tables["other_priors"] = pd.concat({str(each.shifts_years): frame(each.estimates) for each in self.variants})
        return tables | ({"with_dependence": frame(self.with_dependence.estimates)} if self.with_dependence else {})

    def __repr__(self) -> str:
        return f"{self.study.title}\n{self.tables['posterior'].filter(['children', *RATES], axis=0).round(3)}"


def analyse_study(study: Study, *, progress: Progress = silent) -> StudyAnalysis:
    prior_draws = sample_prior(CountModel(study))
    posterior = sample_posterior(study, progress=progress)
    model, variants, all_shifts = posterior.model, [], _shifts(study)
    for done, shifts in enumerate(all_shifts):
        progress("Other priors", done, len(all_shifts))
        variants.append(_variant(shifts, posterior.with_shifts(shifts) if any(shifts) else posterior))
    rules = {name: classification(posterior.children, model.counts, each) for name, each in _rules(study).items()}
    with_dependence = None
    if study.assumes_independence:
        progress("With dependence", 0, 1)
        with_dependence = sample_if_possible(study.with_factor(True))
    return StudyAnalysis(
        with_dependence=with_dependence,
        study=study,
        posterior=posterior,
        prior_draws=prior_draws,
        prior=prior_estimates(model, prior_draws),
        fit=check_fit(posterior),
        rules={name: estimate_each(values, posterior.draws.weights) for name, values in rules.items()},
        variants=variants,
        followed_cells=study.robustness.cells or _most_children_classed_adult(posterior),
    )


def _shifts(study: Study) -> list[tuple[float, ...]]:
    """Every combination for two indicators. With more: each alone, and all together."""
    step, count = study.robustness.shift_years, len(study.indicators)
    combinations = itertools.product(sorted({0.0, -step, step}), repeat=count)
    return [shifts for shifts in combinations if count <= 2 or len(set(shifts)) == 1 or np.count_nonzero(shifts) == 1]


def _variant(shifts_years: tuple[float, ...], posterior: Posterior | None) -> PriorVariant:
    if posterior is None:
        return PriorVariant(shifts_years, {}, None, None)
    differences = posterior.values[DIFFERENCE][posterior.draws.evenly(20_000)] if len(shifts_years) > 1 else None
    return PriorVariant(shifts_years, posterior.estimates, posterior.diagnostics, differences)


def _rules(study: Study) -> dict[str, np.ndarray]:
    """The study's rules, and then those of the usual ones that differ from them."""
    count = len(study.indicators)
    usual = [Rule(kind="any_mature"), Rule(kind="all_mature")]
    usual[1:1] = [Rule(kind="at_least", mature=mature) for mature in range(2, count)]
    candidates = {str(rule): rule for rule in usual}
    for name, item in study.indicators.items():
        immature = [stage for stage in item.stages if stage not in item.mature_stages]
        candidates[f"{name} alone"] = Rule(
            kind="cells", adult=[{name: item.mature_stages}], child=[{name: immature}], unclassified=[{name: [NO_DATA]}]
        )
    rules = {f"{study.rule} (in use)": study.decisions(study.rule)}
    rules |= {name: study.decisions(rule) for name, rule in study.other_rules.items()}
    for name, rule in candidates.items():
        decisions = study.decisions(rule)
        if not any(np.array_equal(decisions, known) for known in rules.values()):
            rules.setdefault(name, decisions)
    return rules


def _most_children_classed_adult(posterior: Posterior) -> list[dict[str, str]]:
    study = posterior.model.study
    children = (posterior.draws.weights @ posterior.children) * (study.decisions(study.rule) == Decision.ADULT)
    return [study.cells[number] for number in np.argsort(-children)[:2] if children[number] > 0]
