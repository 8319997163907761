"""A random look at a training hand: other equipment, and another frame."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from boneage.imaging.frame import warp
from boneage.imaging.preprocessing import FramedHand, Preprocessing, View, mean_and_sd, middle_of, network_input
from boneage.training.data.equipment import through_equipment
from boneage.training.recipe import AugmentationRecipe


def augmented(
    hand: FramedHand, settings: Preprocessing, recipe: AugmentationRecipe, rng: np.random.Generator
) -> NDArray[np.float32]:
    """The pixels change before the preprocessing, which thus meets them as it will in prediction."""
    if rng.random() < recipe.equipment:
        hand = from_other_equipment(hand, rng)
    image = network_input(hand, settings, _random_view(recipe, rng))
    if recipe.gamma > 1 and rng.random() < recipe.probability:
        image = _with_gamma(image, recipe.gamma ** rng.uniform(-1, 1))
    if recipe.sharpness and rng.random() < recipe.probability / 2:
        image = image + recipe.sharpness * rng.uniform(-1, 1) * (image - cv2.GaussianBlur(image, (5, 5), 0.9))
    return image


def _random_view(recipe: AugmentationRecipe, rng: np.random.Generator) -> View:
    limits = np.array([recipe.zoom, recipe.aspect, recipe.rotation_degrees, recipe.shift, recipe.shift])
    zoom, widen, degrees, right, down = rng.uniform(-limits, limits) * (rng.random() < recipe.probability)
    return View(recipe.flip and rng.random() < 0.5, 1 + zoom, 1 + widen, degrees, right, down)


def from_other_equipment(hand: FramedHand, rng: np.random.Generator) -> FramedHand:
    to_image = np.diag([*hand.scale, 1]) @ hand.frame.to_image((100, 100))
    upright = warp(hand.pixels, to_image, (100, 100), fill=None, interpolation=cv2.INTER_NEAREST)
    low, high = np.percentile(middle_of(upright), [2, 99]).tolist()
    span, unit = max(high - low, 1), float(np.linalg.norm(to_image[:2, 1]))
    # Kept above zero, the grey that stands for whatever lies outside the image.
    pixels = through_equipment(((hand.pixels - low) / span).clip(-0.5, 2), unit, rng) * 100 + 100
    return replace(hand, pixels=pixels, whole_greys=hand.whole_greys and mean_and_sd(pixels))


def _with_gamma(image: NDArray[np.float32], gamma: float) -> NDArray[np.float32]:
    """Another contrast curve, at the same mean and SD."""
    curved = (image - image.min() + 0.05) ** gamma
    return (curved - curved.mean()) * (image.std() / (curved.std() + 1e-6)) + image.mean()
