"""Sampling a study's posterior until it has converged, or refusing to answer."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from boneage.core.errors import BoneAgeError
from boneage.core.progress import Progress, silent
from boneage.validation.indicators.sampling.chains import CHAINS, MAX_R_HAT, Chains, r_hat
from boneage.validation.indicators.sampling.draws import Draws, Estimates, estimate_each, normalise
from boneage.validation.indicators.sampling.importance import BATCH, MAX_PARETO_K, ImportanceSampler
from boneage.validation.indicators.sampling.model import CountModel
from boneage.validation.indicators.sampling.proposal import Proposal
from boneage.validation.indicators.statistics.quantities import all_quantities
from boneage.validation.indicators.study import Study

# Effective samples for each importance draw. Below this, the chains give more effective samples for the same work.
_MIN_EFFICIENCY = 0.003
# Reweighting may divide the effective samples by this at most. Beyond it, the draws miss the other posterior's tail.
_MAX_REWEIGHTING_LOSS = 3


class NotConvergedError(BoneAgeError):
    """Neither sampler reached the study's `effective_samples` within its `max_draws`."""


@dataclass(frozen=True, kw_only=True)
class SamplerDiagnostics:
    """`ess` is the lowest effective sample size, that of `worst_quantity`. Importance sampling has no `r_hat`."""

    method: str
    ess: float
    worst_quantity: str
    proposals: int
    seconds: float
    importance_efficiency: float
    pareto_k: float | None
    r_hat: float | None


@dataclass(frozen=True)
class PosteriorSample:
    """`children` is the number of children in each cell (Eq. 16), and `values` each quantity, for every draw."""

    model: CountModel
    draws: Draws
    children: np.ndarray
    values: dict[str, np.ndarray]

    @cached_property
    def effective_sizes(self) -> dict[str, float]:
        return {name: self.draws.effective_size(values) for name, values in self.values.items()}

    @property
    def ess(self) -> float:
        return min(self.effective_sizes.values())

    @property
    def worst_quantity(self) -> str:
        return min(self.effective_sizes, key=self.effective_sizes.__getitem__)

    @cached_property
    def r_hat(self) -> float:
        """The highest over the quantities, for draws from chains. A rate that does not exist ranks lowest."""
        return max(r_hat(np.nan_to_num(values, nan=-1).reshape(-1, CHAINS)) for values in self.values.values())


@dataclass(frozen=True, repr=False)
class Posterior(PosteriorSample):
    """A sample that has converged."""

    diagnostics: SamplerDiagnostics
    _shifted: dict[tuple[float, ...], Posterior | None] = field(default_factory=dict, repr=False)

    @cached_property
    def estimates(self) -> Estimates:
        return estimate_each(self.values, self.draws.weights)

    @cached_property
    def for_one_person(self) -> Posterior:
        study = self.model.study.for_one_person()
        return self if study.has_factor == self.model.study.has_factor else sample_posterior(study)

    def with_shifts(self, shifts_years: tuple[float, ...]) -> Posterior | None:
        """With each indicator's location prior moved. None if that does not converge."""
        if shifts_years not in self._shifted:
            study = self.model.study.with_shifts(shifts_years).with_fewer_draws()
            self._shifted[shifts_years] = _reweighted(self, study) or sample_if_possible(study)
        return self._shifted[shifts_years]

    def __repr__(self) -> str:
        return f"<Posterior of '{self.model.study.title}', with {self.ess:,.0f} effective samples>"


def sample_posterior(study: Study, *, progress: Progress = silent) -> Posterior:
    """The same study gives the same draws. Raises NotConvergedError rather than return a doubtful answer."""
    started = time.perf_counter()
    random = np.random.default_rng(study.sampler.seed)
    proposal = Proposal(CountModel(study))
    importance = ImportanceSampler(proposal, random)
    sample, chains = _by_importance(importance, progress), None
    if sample is None:
        chains = Chains(proposal, random, study.sampler.effective_samples)
        sample = _by_chains(chains, study.sampler.max_draws - importance.proposals, progress)
    diagnostics = SamplerDiagnostics(
        method="Metropolis chains" if chains else "importance sampling",
        ess=sample.ess,
        worst_quantity=sample.worst_quantity,
        proposals=importance.proposals + (chains.proposals if chains else 0),
        seconds=time.perf_counter() - started,
        importance_efficiency=importance.efficiency,
        pareto_k=None if chains else importance.pareto_k,
        r_hat=sample.r_hat if chains else None,
    )
    return Posterior(sample.model, sample.draws, sample.children, sample.values, diagnostics)


def sample_if_possible(study: Study) -> Posterior | None:
    try:
        return sample_posterior(study)
    except NotConvergedError:
        return None


def _reweighted(main: Posterior, study: Study) -> Posterior | None:
    """The main draws, weighted by the ratio of two priors with other means, if that leaves enough effective samples.

    Draws without a factor are cheap, and are made anew, so that a version 1 file's seed keeps giving its figures.
    """
    if not study.has_factor:
        return None
    model, normal = CountModel(study), main.model.has_normal_prior
    shift = (model.prior_mean - main.model.prior_mean)[normal]
    ratios = normalise(main.draws.theta[:, normal] @ np.linalg.solve(model.prior_covariance[normal][:, normal], shift))
    ratios /= main.draws.weights @ ratios
    sample = PosteriorSample(
        model, replace(main.draws, weights=main.draws.weights * ratios), main.children, main.values
    )
    if main.draws.weights @ ratios**2 > _MAX_REWEIGHTING_LOSS or sample.ess < study.sampler.effective_samples:
        return None
    diagnostics = replace(
        main.diagnostics,
        method="main draws, reweighted",
        ess=sample.ess,
        worst_quantity=sample.worst_quantity,
        seconds=0,
    )
    return Posterior(model, sample.draws, sample.children, sample.values, diagnostics)


def _by_importance(sampler: ImportanceSampler, progress: Progress) -> PosteriorSample | None:
    """None if the weights are too uneven or too heavy-tailed."""
    study = sampler.proposal.model.study
    settings = study.sampler
    limit = min(settings.max_draws, max(study.least_draws, settings.effective_samples / _MIN_EFFICIENCY))
    goal, heavy_tails = min(study.least_draws, limit), 0
    while True:
        while sampler.proposals < goal:
            sampler.advance()
            progress("Sampling", min(sampler.proposals, int(goal)), int(goal))
            if sampler.proposals in (16 * BATCH, 64 * BATCH) and sampler.efficiency < _MIN_EFFICIENCY:
                return None
        sample = _measure(sampler)
        ess = min(sample.ess, sampler.efficiency * sampler.proposals)
        if ess >= settings.effective_samples:
            if sampler.pareto_k <= MAX_PARETO_K:
                return sample
            heavy_tails += 1  # k is itself an estimate, so a few more draws may settle it
        if goal >= limit or heavy_tails == 3:
            return None
        goal = min(limit, sampler.proposals * _growth(settings.effective_samples / ess))


def _by_chains(chains: Chains, limit: int, progress: Progress) -> PosteriorSample:
    wanted = chains.proposal.model.study.sampler.effective_samples
    goal, ess, reached = 0.0, 0.0, "no usable sample"
    while chains.proposals < limit:
        chains.advance()
        progress("Running chains (effective samples)", min(int(ess), wanted), wanted)
        if chains.warm and chains.proposals >= goal:
            sample = _measure(chains)
            ess = sample.ess
            if ess >= wanted and sample.r_hat <= MAX_R_HAT:
                return sample
            goal = min(limit, chains.proposals * _growth(wanted / ess))
            reached = f"{ess:.0f} effective samples and an R-hat of {sample.r_hat:.2f}"
    raise NotConvergedError(
        f"The sampler did not converge, so there is no result: it has {reached}, and needs {wanted} and at most "
        f"{MAX_R_HAT}. Check that the priors can explain the counts, merge rare stages, or raise sampler.max_draws."
    )


def _growth(shortfall: float) -> float:
    return float(np.clip(1.1 * shortfall, 1.25, 2))


def _measure(sampler: ImportanceSampler | Chains) -> PosteriorSample:
    model, draws = sampler.proposal.model, sampler.draws()
    young, everyone = model.cell_probabilities(draws.theta, draws.psi)
    children = sampler.random.binomial(model.counts, np.minimum(young / everyone, 1))
    return PosteriorSample(model, draws, children, all_quantities(model, draws.theta, children))
