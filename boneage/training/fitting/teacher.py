"""Distillation (Hinton et al., arXiv:1503.02531): a large network's readings are less noisy than the labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from boneage.core.files import atomic_path
from boneage.core.progress import Progress
from boneage.training.fitting.age_stages import LabelledHands, age_stage, read_months
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.loop import fit, reporting_to
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe


def taught_months(
    hands: LabelledHands, rows: Sequence[int], recipe: Recipe, hardware: Hardware, folder: Path, progress: Progress
) -> NDArray[np.float32] | None:
    """Train the recipe's teacher on `rows`, unless that is done, and give its reading of every hand."""
    if recipe.teacher is None:
        return None
    readings, checkpoint = folder / "teacher.npy", folder / "teacher.safetensors"
    if hardware.from_leader(not readings.exists()):
        own = recipe.teacher.model_dump(exclude={"share", "epochs"})
        own |= {"shared_epochs": recipe.teacher.epochs, "schedule": "restart", "frozen_before": "", "start_scale": 1}
        recipe = recipe.model_copy(update=own)
        torch.manual_seed(recipe.seed)
        network = AgeNetwork(recipe, pretrained=recipe.pretrained and not checkpoint.exists())
        stage = age_stage("Teacher", network, hands, recipe, hardware, rows=rows, held_out=None)
        fit(network, stage, checkpoint, hardware, reporting_to(progress))
        if hardware.leads:
            every = range(len(hands.months))
            months = [read_months(network, hands, every, recipe, hardware, view) for view in recipe.all_views]
            with atomic_path(readings) as temporary, temporary.open("wb") as file:
                np.save(file, np.mean(months, axis=0))
        hardware.wait_for_all()
    return np.load(readings)
