"""The limits past which a model refuses an image."""

import logging

import numpy as np
from numpy.typing import NDArray

from boneage.model.anatomy_check import AnatomyCheck
from boneage.model.ensemble import EnsembleOutput
from boneage.model.folder import NOVELTY, ModelFolder
from boneage.model.manifest import HandCheck, youth
from boneage.model.novelty import Novelty
from boneage.training.finishing.bench import Bench, Rows, months_of

_NOVELTY_IMAGES = 1500
# Above this the images are of another kind than the network knows. Below it, they are poor radiographs.
_MOST_REFUSED_SHARE = 0.5

log = logging.getLogger(__name__)


def fit_hand_check(
    bench: Bench, ensemble: bytes, training: Rows, held_out: Rows, outputs: list[EnsembleOutput]
) -> tuple[Novelty, HandCheck]:
    """Natural limits, eased where this model's own hands would fail them. `outputs` are those of `held_out`."""
    familiar = np.random.default_rng(bench.recipe.seed).permutation(training)[:_NOVELTY_IMAGES]
    novelty = Novelty.fit(np.array([each.features for each in bench.outputs("Hand check", ensemble, familiar)]))
    novelties, young = np.array([novelty(each.features) for each in outputs]), youth(months_of(outputs))
    infant_novelty = _infant_novelty(novelties, young)
    novelties /= infant_novelty**young
    placements = bench.each("Hand check", lambda row: bench.located(row)[1], held_out)
    hand, whole, second_hand = np.array([(p.hand, p.whole, p.second_hand) for p in placements]).T
    # The locator can give a foot 0.95, so it counts as sure only down to a fifth of the odds of the least sure hands.
    doubtful = np.quantile(hand, 0.003)
    return novelty, HandCheck(
        least_hand=min(0.5, 0.95 * doubtful),
        sure_hand=min(0.99, doubtful / (doubtful + 5 * (1 - doubtful))),
        least_whole=min(0.5, 0.95 * np.quantile(whole, 0.003)),
        most_second_hand=max(0.3, np.quantile(second_hand, 0.99)),
        most_novelty=np.quantile(novelties, 0.997),
        most_novelty_in_doubt=np.quantile(novelties, 0.99),
        infant_novelty=infant_novelty,
    )


def _infant_novelty(novelties: NDArray, young: NDArray) -> float:
    """The slope of the log novelty on youth. A ridge keeps it small where few hands are young."""
    centred = young - young.mean()
    return max(float(np.exp(centred @ np.log(novelties) / (centred @ centred + 1))), 1)


def fitting_anatomy_check(bench: Bench, rows: Rows) -> AnatomyCheck | None:
    """The borrowed check, unless it would refuse many of the hands that the new model is for."""
    if (check := bench.finder.check) is None:
        return None

    def refused(row: int) -> bool:
        return bench.finder.sound_anatomy(*bench.located(row)) is None

    share = np.mean(bench.each("Anatomy check", refused, rows))
    if share > _MOST_REFUSED_SHARE:
        log.warning("The checks of anatomy would refuse %.0f%% of these hands, so the model has none.", 100 * share)
    return None if share > _MOST_REFUSED_SHARE else check


def carry_over_hand_check(
    source: ModelFolder, before: list[EnsembleOutput], after: list[EnsembleOutput]
) -> tuple[Novelty, HandCheck]:
    """The source's checks, which saw far more hands. Tuning moves the features, and the limits move with them."""
    novelty, limits = Novelty.from_bytes(source.read(NOVELTY)), source.manifest.hand_check
    ratio = float(
        np.median([novelty(new.features) / novelty(old.features) for old, new in zip(before, after, strict=True)])
    )
    moved = {name: ratio * getattr(limits, name) for name in ("most_novelty", "most_novelty_in_doubt")}
    return novelty, limits.model_copy(update=moved)
