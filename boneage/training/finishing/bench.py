"""Running exported networks over a run's cached images, as prediction will."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from boneage.core.errors import BoneAgeError
from boneage.core.threads import map_in_order
from boneage.imaging.placement import Placement, locate
from boneage.imaging.preprocessing import FramedHand
from boneage.model.ensemble import Ensemble, EnsembleOutput, run_ensemble
from boneage.model.intervals import within_range
from boneage.model.runtime import Network
from boneage.training.data.cache import ImageCache
from boneage.training.data.framing import HandFinder
from boneage.training.networks.age import ExportedMember
from boneage.training.networks.loading import networks_in
from boneage.training.recipe import Recipe

type Rows = Sequence[int] | NDArray | pd.Index
_AGREEMENT_IMAGES = 8
MOST_DISAGREEMENT_MONTHS = 0.1


@dataclass(frozen=True)
class Bench:
    rows: pd.DataFrame
    recipe: Recipe
    cache: ImageCache
    finder: HandFinder
    # Where PyTorch is to compute in place of ONNX Runtime: a GPU saves hours at full size.
    device: torch.device | None = None

    def outputs(
        self, step: str, content: bytes, rows: Rows, hand: Callable[[int], FramedHand] | None = None
    ) -> list[EnsembleOutput]:
        ensemble: Ensemble = Network(content)
        if self.device:
            exported, ensemble = ensemble, TorchEnsemble(content, self.recipe, self.device)
            one, other = (self._run(step, each, rows[:_AGREEMENT_IMAGES], hand) for each in (exported, ensemble))
            if not (apart := np.abs(months_of(one) - months_of(other)).max()) <= MOST_DISAGREEMENT_MONTHS:
                raise BoneAgeError(
                    f"The exported networks and PyTorch on {self.device} differ by {apart:.2f} months. "
                    "To measure the exported ones throughout, repeat the command with --set device=cpu."
                )
        return self._run(step, ensemble, rows, hand)

    def errors(self, outputs: list[EnsembleOutput], rows: Rows) -> NDArray:
        return months_of(outputs) - self.rows["months"].to_numpy()[rows]

    def located(self, row: int) -> tuple[NDArray[np.uint8], Placement]:
        return self.finder.located(self.cache.pixels(row))

    def noisy_hand(self, row: int) -> FramedHand:
        """With noise of half a grey level."""
        pixels, _ = self.located(row)
        noisy = pixels + np.random.default_rng(row).uniform(-0.5, 0.5, pixels.shape).astype(np.float32)
        return self.finder.framed(noisy, locate(noisy, self.finder.locator), self.recipe.preprocessing)

    def _run(
        self, step: str, ensemble: Ensemble, rows: Rows, hand: Callable[[int], FramedHand] | None
    ) -> list[EnsembleOutput]:
        male, settings, views = (self.rows["sex"] == "male").tolist(), self.recipe.preprocessing, self.recipe.all_views
        hand_of = hand or self.cache.hand
        return self.each(step, lambda row: run_ensemble(ensemble, hand_of(row), settings, views, male=male[row]), rows)

    def each[Result](self, step: str, work: Callable[[int], Result], rows: Rows) -> list[Result]:
        results = []
        for result in map_in_order(work, rows, self.cache.threads):
            results.append(result)
            self.cache.progress(step, len(results), len(rows))
        return results


def months_of(outputs: list[EnsembleOutput]) -> NDArray:
    return within_range(np.array([each.months for each in outputs]))


class TorchEnsemble:
    """An exported ensemble's very weights, rounded or not, in PyTorch."""

    def __init__(self, content: bytes, recipe: Recipe, device: torch.device) -> None:
        torch.backends.cudnn.allow_tf32 = False  # its ten bits would move the answers
        self._device = device
        self._members = [ExportedMember(each).to(device) for each in networks_in(content, recipe)]

    @torch.inference_mode()
    def __call__(self, *inputs: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        tensors = [torch.from_numpy(each).to(self._device) for each in inputs]
        return [torch.cat(rows).cpu().numpy() for rows in zip(*(each(*tensors) for each in self._members), strict=True)]
