"""The stages that train an age network: an optional shared one, then one for each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from boneage.core.threads import map_in_order
from boneage.imaging.preprocessing import FramedHand, View, network_input
from boneage.training.data.augmentation import augmented
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.stage import Example, Stage, warm_then_fall
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe

# The share of all epochs over which images grow from `start_scale` to their full size.
_GROWTH = 0.75
# No hand is drawn more than this many times as often as one of the commonest age.
_MOST_WEIGHT = 5


@dataclass(frozen=True)
class LabelledHands:
    """Hands and their labels, by row."""

    hand: Callable[[int], FramedHand]
    male: NDArray[np.float32]
    months: NDArray[np.float32]
    # A teacher's readings, if the recipe has one and this stage learns from it.
    taught_months: NDArray[np.float32] | None = None


def age_stage(
    name: str,
    network: AgeNetwork,
    hands: LabelledHands,
    recipe: Recipe,
    hardware: Hardware,
    *,
    rows: Sequence[int],
    held_out: Sequence[int] | None,
) -> Stage:
    """A fold, or without `held_out` the shared stage."""
    first, epochs = (0, recipe.shared_epochs) if held_out is None else (recipe.shared_epochs, recipe.epochs)
    targets, shares = hands.months[:, None], [1.0]
    if recipe.teacher and hands.taught_months is not None:
        targets = np.column_stack([hands.months, hands.taught_months])
        shares = [1 - recipe.teacher.share, recipe.teacher.share]

    def examples(row: int, epoch: int, rng: np.random.Generator) -> list[Example]:
        hand, shape, looks = hands.hand(row), shape_at(recipe, first + epoch), []
        for _ in range(2 if recipe.agreement else 1):
            image: NDArray = augmented(hand, recipe.preprocessing, recipe.augmentation, rng)
            if shape != image.shape:
                image = cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA)
            looks.append((image[None].astype(np.float32, copy=False), hands.male[row], targets[row]))
        return looks

    def loss(logits: Tensor, months: Tensor) -> Tensor:
        error = torch.stack([share * network.loss(logits, months[:, n]) for n, share in enumerate(shares)]).sum()
        return error + recipe.agreement * network.disagreement(logits) if recipe.agreement else error

    def learning_rate(epoch: float) -> float:
        if recipe.schedule == "constant":
            return recipe.learning_rate
        # A fold starts with a new optimizer, whose first steps are too large without a warm-up of their own.
        settled = min(0.1 + epoch * len(rows) / recipe.batch_size / 20, 1.0)
        through_both = (first + epoch) / (recipe.shared_epochs + recipe.epochs)
        done = epoch / epochs if recipe.schedule == "restart" else through_both
        return settled * warm_then_fall(recipe.learning_rate, done)

    def validate() -> float:
        assert held_out is not None
        return float(np.abs(read_months(network, hands, held_out, recipe, hardware) - hands.months[held_out]).mean())

    return Stage(
        name=name,
        seed=recipe.seed,
        epochs=epochs,
        rows=rows,
        weights=age_weights(hands.months[rows], recipe.age_balance) if recipe.age_balance else None,
        batch_size=recipe.batch_size,
        weight_decay=recipe.weight_decay,
        examples=examples,
        loss=loss,
        learning_rate=learning_rate,
        frozen=() if held_out is None else network.trunk,
        validate=None if held_out is None else validate,
    )


@torch.inference_mode()
def read_months(
    network: AgeNetwork,
    hands: LabelledHands,
    rows: Sequence[int],
    recipe: Recipe,
    hardware: Hardware,
    view: View = View(),
) -> NDArray[np.float32]:
    """What a network in training makes of these hands as they are."""

    def images_of(batch: NDArray) -> NDArray:
        return np.stack([network_input(hands.hand(row), recipe.preprocessing, view) for row in batch])[:, None]

    parts, months = np.array_split(rows, -(-len(rows) // recipe.batch_size)), []
    for batch, images in zip(parts, map_in_order(images_of, parts, hardware.cores), strict=True):
        with hardware.fast_arithmetic():
            logits = network(*(torch.from_numpy(x).to(hardware.device) for x in (images, hands.male[batch])))
        months.append(network.months(logits))
    return torch.cat(months).cpu().numpy()


def age_weights(months: NDArray, balance: float) -> NDArray[np.float64]:
    """Each hand's weight: the density of its age to the power of −`balance`, with a mean of 1.

    The density is smoothed over a year either way, since readers favour the atlas's own ages.
    """
    ages, which, counts = np.unique(months.round(), return_inverse=True, return_counts=True)
    density = np.exp(-0.5 * (np.subtract.outer(ages, ages) / 12) ** 2) @ counts
    weights = np.minimum((density.max() / density) ** balance, _MOST_WEIGHT)[which].astype(np.float64)
    return weights / weights.mean()


def shape_at(recipe: Recipe, epoch: int) -> tuple[int, int]:
    """The size of the training images: small ones teach the coarse features at a fraction of the cost."""
    growing = int(_GROWTH * (recipe.shared_epochs + recipe.epochs))
    full = recipe.preprocessing.shape
    if recipe.start_scale == 1 or epoch >= growing:
        return full
    scale = recipe.start_scale + (1 - recipe.start_scale) * epoch / growing
    rows, columns = (min(max(round(side * scale / 32), 1) * 32, side) for side in full)
    return rows, columns
