"""Importance sampling, and the check of its weights."""

import numpy as np
from scipy import special

from boneage.validation.indicators.draws import Draws, efficiency, normalise
from boneage.validation.indicators.model import profiles
from boneage.validation.indicators.proposal import Noise, Proposal
from boneage.validation.indicators.screen import Screen

MAX_PARETO_K = 0.7
BATCH = 1024


class ImportanceSampler:
    def __init__(self, proposal: Proposal, random: np.random.Generator) -> None:
        self.proposal, self.random = proposal, random
        self.proposals = 0
        self._log_weights: list[np.ndarray] = []
        self._log_sums = np.full(2, -np.inf)  # of the weights, and of their squares
        self._kept: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        # The pilot draws only teach the screen. The second round has more effective samples to learn from.
        model = proposal.model
        pilot = int(np.clip(model.study.sampler.draws // 8, 500, 3000))
        prior = proposal.noise(model.prior_gammas(pilot, random), random)
        self.screen = Screen(model, prior.psi, prior.psi, normalise(proposal.weigh(prior)[1]))
        noise, _, log_weights = self._draw(pilot)
        self.screen = Screen(model, prior.psi, noise.psi, normalise(log_weights))

    def _draw(self, count: int) -> tuple[Noise, np.ndarray, np.ndarray]:
        passed: list[tuple[np.ndarray, np.ndarray]] = []
        while sum(len(chances) for _, chances in passed) < count:
            gammas = self.proposal.model.prior_gammas(512, self.random)
            chances = self.screen.chances(profiles(gammas))
            lucky = self.random.random(len(chances)) < chances
            passed.append((gammas[lucky], chances[lucky]))
        gammas, chances = (np.concatenate(parts)[:count] for parts in zip(*passed, strict=True))
        noise = self.proposal.noise(gammas, self.random)
        theta, log_weights = self.proposal.weigh(noise)
        return noise, theta, log_weights - np.log(chances)

    def advance(self) -> None:
        noise, theta, log_weights = self._draw(BATCH)
        self.proposals += BATCH
        self._log_weights.append(log_weights)
        self._log_sums = np.logaddexp(self._log_sums, special.logsumexp([log_weights, 2 * log_weights], axis=1))
        # Light draws are kept by lot and made heavier to match. That adds no bias, and bounds the memory.
        floor = self._log_sums[1] - self._log_sums[0] - np.log(8)
        keep = log_weights > floor - self.random.exponential(size=BATCH)
        self._kept.append((theta[keep], noise.take(keep).psi, np.maximum(log_weights[keep], floor)))

    def draws(self) -> Draws:
        theta, psi, log_weights = map(np.concatenate, zip(*self._kept, strict=True))
        return Draws(theta, psi, normalise(log_weights), np.arange(len(theta)))

    @property
    def efficiency(self) -> float:
        return efficiency(np.concatenate(self._log_weights))

    @property
    def pareto_k(self) -> float:
        return pareto_k(np.concatenate(self._log_weights))


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape of a generalised Pareto distribution fitted to the largest weights.

    Above 0.7 they are so heavy-tailed that draws yet unseen would change the answer. The likelihood is averaged over
    a grid of rates (shape / scale), given each of which the best shape has a closed form.
    """
    size = int(min(len(log_weights) / 5, 3 * np.sqrt(len(log_weights))))
    tail = np.sort(normalise(log_weights))[-size - 1 :]
    excess = tail[1:] - tail[0]
    if excess[size // 4] < 1e-100:  # a few draws carry everything
        return np.inf
    rates = (np.sqrt(60 / (np.arange(60) + 0.5)) - 1) / (3 * excess[size // 4]) - 1 / excess[-1]
    shapes = np.log1p(rates[:, None] * excess).mean(axis=1)
    rate = normalise(size * (np.log(rates / shapes) - shapes)) @ rates
    return float(np.log1p(rate * excess).mean())
