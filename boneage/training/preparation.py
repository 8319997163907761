"""What happens once before the age networks train: checking the data, the locator, and the image cache."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from boneage.core.errors import BoneAgeError
from boneage.core.files import write_bytes
from boneage.model.folder import LOCATOR, ModelFolder
from boneage.training.data.cache import ImageCache
from boneage.training.data.folds import CALIBRATION
from boneage.training.data.framing import HandFinder
from boneage.training.finishing.export import export_finder
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.locator import train_locator
from boneage.training.recipe import Recipe
from boneage.training.run_folder import RunFolder

_MOST_PROBLEMS_SHOWN = 200


def read_images(rows: pd.DataFrame, cache: ImageCache, folder: RunFolder, labels: Path, problems: list[str]) -> None:
    """Decode every image, and stop with all of the data set's problems at once."""
    if not folder.begun:
        shutil.rmtree(cache.folder, ignore_errors=True)  # left by a run that never began
    if problems := problems + cache.decode(rows):
        shutil.rmtree(cache.folder, ignore_errors=True)
        hidden = len(problems) - _MOST_PROBLEMS_SHOWN
        lines = problems[:_MOST_PROBLEMS_SHOWN] + ([f"and {hidden} more"] if hidden > 0 else [])
        raise BoneAgeError("\n  ".join([f"The data set of {labels} has {len(problems)} problem(s):", *lines]))


def frame_hands(
    rows: pd.DataFrame,
    cache: ImageCache,
    folder: RunFolder,
    recipe: Recipe,
    hardware: Hardware,
    *,
    locator_from: ModelFolder | None,
    anatomy_from: ModelFolder | None,
) -> None:
    """Take or train the locator, and frame every hand with it."""
    if hardware.from_leader(not folder.locator.exists()):
        if locator_from is None:
            training = np.flatnonzero(rows["fold"] > CALIBRATION)
            network = train_locator(cache, training, recipe, folder.checkpoints, hardware)
        if hardware.leads:
            write_bytes(folder.locator, locator_from.read(LOCATOR) if locator_from else export_finder(network))
    if hardware.leads:
        cache.preprocess(len(rows), HandFinder(folder.locator.read_bytes(), anatomy_from))
    hardware.wait_for_all()
