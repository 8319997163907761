import itertools
from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from boneage.validation.indicators.posterior import sample_posterior
from boneage.validation.indicators.sampling.factor import loadings, probit_prior
from boneage.validation.indicators.sampling.model import CountModel, profiles
from boneage.validation.indicators.study import load_study
from boneage.validation.indicators.study_parts import LoadingPrior
from tests.validation.indicators.simulation import indicator, make_study, simulate

QUICK = {"draws": 1000, "effective_samples": 200}
PAIR = {"teeth": indicator([19.5], 1.6), "knee": indicator([18.5], 1.4)}
EIGHT_AGES = {"distribution": "uniform", "min_age_years": 14, "max_age_years": 24, "alpha": 3, "grid_size": 8}


@pytest.mark.parametrize(("mean", "sd"), [(0.69, 0.27), (0.3, 0.15), (0.93, 0.05), (0.5, 0.001)])
def test_a_loading_has_the_mean_and_sd_of_its_prior(mean, sd):
    drawn = loadings(stats.norm(*probit_prior(mean, sd)).ppf((np.arange(20_000) + 0.5) / 20_000))
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, sd), rel=0.01)


def test_by_default_any_correlation_is_about_as_likely_as_another():
    prior = LoadingPrior()
    first, second = loadings(np.random.default_rng(0).normal(*probit_prior(prior.mean, prior.sd), (2, 50_000)))
    assert stats.kstest(first * second, stats.uniform(0, 0.95).cdf).statistic < 0.015


@pytest.mark.parametrize("shares", [(0.3, 0.95, 0.95), (0.97, 0.97, 0.97), (0.01, 0.5, 0.7)])
def test_cell_probabilities_agree_with_scipys_multivariate_normal(shares):
    indicators = {"a": indicator([17, 19], 1.6), "b": indicator([18], 1.2), "c": indicator([17.5], 2)}
    model = CountModel(make_study(indicators, {("s0", "s0", "s0"): 1}, format_version=2))
    theta, psi = model.prior_mean[None].copy(), profiles(np.random.default_rng(1).gamma(1, size=(1, 30)))
    theta[0, [block.loading for block in model.blocks]] = special.ndtri(np.array(shares) / 0.975)
    scales = np.array([1.6, 1.2, 2])
    covariance = np.where(np.eye(3), 1, np.outer(shares, shares)) * np.outer(scales, scales)
    np.random.seed(0)
    cdf = partial(stats.multivariate_normal.cdf, cov=covariance, abseps=1e-3, maxpts=1000)
    edges = [itertools.pairwise([-99, *item["location"]["mean"], 99]) for item in indicators.values()]
    ends = [np.array(cell).T[:, None] - model.ages_years[:, None] for cell in itertools.product(*edges)]
    by_age = np.array([cdf(high, lower_limit=low) for low, high in ends]) * psi
    children, everyone = model.cell_probabilities(theta, psi)
    assert everyone[0] == pytest.approx(by_age.sum(axis=1), abs=0.0015)
    assert children[0] == pytest.approx(by_age[:, model.ages_years < 18].sum(axis=1), abs=0.0015)


@pytest.fixture(scope="module")
def small_posterior():
    counts = {("s0", "s0"): 7, ("s0", "s1"): 2, ("s1", "s0"): 0, ("s1", "s1"): 7}
    sampler = {"draws": 6000, "effective_samples": 1000}
    return sample_posterior(make_study(PAIR, counts, format_version=2, population=EIGHT_AGES, sampler=sampler))


@pytest.mark.parametrize("shifts", [(0, 0), (-0.5, 0.5)])
def test_the_posterior_agrees_with_simulating_studies_and_keeping_those_with_the_same_counts(small_posterior, shifts):
    random, studies, people = np.random.default_rng(2), 300_000, 16
    places = random.random((people, studies, 1)) > random.dirichlet(np.full(8, 3 / 8), studies).cumsum(axis=1)
    ages = 15.25 + 1.25 * places.sum(axis=2)
    correlation = 0.95 * random.random(studies)
    first, other = random.normal(size=(2, people, studies))
    location = random.normal(19.5 + shifts[0], 0.8, studies)
    teeth = ages + random.normal(1.6, 0.3, studies) * first > location
    second = correlation * first + np.sqrt(1 - correlation**2) * other
    knee = ages + random.normal(1.4, 0.3, studies) * second > random.normal(18.5 + shifts[1], 0.8, studies)
    same = (teeth.sum(axis=0) == 7) & (knee.sum(axis=0) == 9) & ((teeth & knee).sum(axis=0) == 7)
    expected = {"theta11": location, "correlation12": correlation, "children": (ages < 18).mean(axis=0)}
    expected["n_children_classed_adult"] = ((ages < 18) & (teeth | knee)).sum(axis=0)
    posterior = small_posterior.with_shifts(shifts) if any(shifts) else small_posterior
    assert ("reweighted" in posterior.diagnostics.method) == any(shifts)
    for name, values in expected.items():
        found = posterior.estimates[name]
        error = found.sd * np.sqrt(1 / same.sum() + 1 / posterior.effective_sizes[name])
        assert abs(found.mean - values[same].mean()) < 3.5 * error < 0.15 * found.sd, name
        assert found.sd == pytest.approx(values[same].std(), rel=0.08), name


def test_priors_that_move_far_are_sampled_anew(small_posterior):
    assert "reweighted" not in small_posterior.with_shifts((2, 2)).diagnostics.method


def test_many_more_people_in_a_two_by_two_table_need_no_more_draws():
    counts = {("s0", "s0"): 148_000, ("s0", "s1"): 236_000, ("s1", "s0"): 47_000, ("s1", "s1"): 569_000}
    study = make_study(PAIR, counts, format_version=2, sampler={"draws": 4000, "effective_samples": 400})
    posterior = sample_posterior(study)
    assert posterior.diagnostics.method == "importance sampling" and posterior.diagnostics.importance_efficiency > 0.1
    # Four shares are known to 0.5% from 10,000 people already, so a hundredth of these gives the same posterior.
    fewer = make_study(PAIR, {cell: count // 100 for cell, count in counts.items()}, format_version=2)
    for name, found in sample_posterior(fewer).estimates.items():
        if not name.startswith("n_"):
            assert posterior.estimates[name].mean == pytest.approx(found.mean, abs=0.15 * found.sd + 1e-9), name


def test_without_loadings_the_model_is_the_independent_one():
    indicators = {name: item | {"loading": {"mean": 0, "sd": 0.001}} for name, item in PAIR.items()}
    counts = {("s0", "s0"): 40, ("s0", "s1"): 30, ("s1", "s0"): 10, ("s1", "s1"): 90, ("no_data", "s1"): 20}
    study = make_study(indicators, counts, sampler={"draws": 3000})
    independent, shared = (sample_posterior(study.with_factor(each)).estimates for each in (False, True))
    for name, found in independent.items():
        assert shared[name].mean == pytest.approx(found.mean, abs=0.12 * found.sd + 1e-9), name


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_intervals_cover_the_truth_whatever_the_correlation(correlation):
    random, covered = np.random.default_rng(1), []
    for _ in range(6):
        study, truth = simulate(PAIR, 300, random, correlation=correlation, format_version=2, sampler=QUICK)
        found = sample_posterior(study).estimates
        covered += [found[name].q025 <= value <= found[name].q975 for name, value in truth.items()]
    assert np.mean(covered) >= 0.9


def test_four_indicators_converge_by_default_and_show_which_go_together():
    random, shares = np.random.default_rng(0), np.array([0.2, 0.95, 0.95, 0.6])
    early = random.multivariate_normal([0] * 4, np.where(np.eye(4), 1, np.outer(shares, shares)), 150)
    stages = np.where(random.uniform(14, 24, (150, 1)) + 1.5 * early > 18.5, "s1", "s0")
    indicators = {name: indicator([18.5]) for name in "abcd"}
    study = make_study(indicators, Counter(map(tuple, stages.tolist())), format_version=2)
    found = sample_posterior(study).estimates
    assert found["correlation23"].mean > found["correlation12"].mean + 0.25


def test_dependence_holds_the_known_share_of_children_classed_as_adults(shared_data):
    study = load_study(
        shared_data.parent / "cases" / "indicators" / "svad-males.toml", ["sampler.effective_samples=400"]
    )
    independent, shared = (
        sample_posterior(study.with_factor(each).with_fewer_draws()).estimates for each in (False, True)
    )
    assert shared["specificity"].q025 < 1 - 0.45 < shared["specificity"].q975
    assert independent["specificity"].q025 > 1 - 0.45
    assert shared["correlation23"].q025 > 0.55 > shared["correlation12"].mean
