"""A whole training run, which goes on from wherever it was stopped."""

import logging
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from boneage.core.cores import usable_cores
from boneage.core.errors import BoneAgeError, UsageError
from boneage.core.files import check_writable
from boneage.core.progress import Progress, silent
from boneage.model.folder import ModelFolder
from boneage.tables.table import Source, TableOptions
from boneage.training.data.cache import ImageCache
from boneage.training.data.folds import CALIBRATION, assign_folds
from boneage.training.data.labels import read_labels
from boneage.training.finishing.assembly import assemble
from boneage.training.finishing.export import export_member
from boneage.training.fitting.age_stages import LabelledHands, age_stage, read_months
from boneage.training.fitting.batches import steps_per_epoch
from boneage.training.fitting.checkpoint import restore
from boneage.training.fitting.habit import with_habit
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.loop import DivergedError, fit
from boneage.training.fitting.monitor import Monitor
from boneage.training.fitting.teacher import taught_months
from boneage.training.networks.age import AgeNetwork
from boneage.training.networks.loading import load_networks
from boneage.training.preparation import frame_hands, read_images
from boneage.training.recipe import Recipe, for_source, load_recipe
from boneage.training.run_folder import RunFolder, settings_of

log = logging.getLogger(__name__)


def train(
    labels: Source,
    images: str | Path,
    out: str | Path,
    recipe: Recipe | None = None,
    *,
    options: TableOptions = TableOptions(),
    source: str | Path | None = None,
    fold: int | None = None,
    progress: Progress = silent,
) -> ModelFolder | None:
    """Train the ensemble into the folder `out`; with `source`, "bundled" or a model folder, fine-tune that model.

    With `fold`, train only that one and return None; a last call without it assembles the model. Under `torchrun`
    only the first process returns the model.
    """
    start = None if source is None else ModelFolder.named(source)
    members = load_networks(start) if start else []
    recipe = for_source(recipe or load_recipe("tune" if start else "default"), start)
    if fold is not None and not 1 <= fold <= recipe.folds:
        raise UsageError(f"--fold must be from 1 to {recipe.folds}.")
    hardware = Hardware.set_up(recipe.device, recipe.precision)
    folder, progress = RunFolder(Path(out), hardware.leads), progress if hardware.leads else silent
    table = read_labels(labels, Path(images), options)
    if hardware.leads:
        log.info("%s", table.account)
    rows, cache = table.rows, ImageCache(folder.checkpoints / "images", recipe.preprocessing, usable_cores(), progress)
    settings = hardware.from_leader(
        settings_of(rows, recipe, start.identity if start else None) if hardware.leads else {}
    )
    folder.check_same(settings)
    if folder.finished:
        return ModelFolder.open(out) if hardware.leads else None
    check_writable(folder.checkpoints)
    run = _Run(rows, recipe, members, folder, cache, hardware)
    anatomy_from = (start or ModelFolder.open()) if recipe.anatomy else None
    folds = list(range(1, recipe.folds + 1)) if fold is None else [fold]
    with folder.alone("preparation"):
        if hardware.leads:
            folder.check_same(settings)  # another job may have begun meanwhile
            read_images(rows, cache, folder, table.path, table.problems)
        hardware.wait_for_all()
        rows["fold"] = assign_folds(rows, recipe)
        locator_from = start or (ModelFolder.named(recipe.locator.source) if recipe.locator.source else None)
        if hardware.leads:
            if not folder.begun:  # a backbone that cannot be made or exported fails now, and binds nothing
                export_member(run.network_for(CALIBRATION), recipe.preprocessing.shape)
            folder.bind(settings)
        frame_hands(rows, cache, folder, recipe, hardware, locator_from=locator_from, anatomy_from=anatomy_from)
        if recipe.shared_epochs:
            run.fit(CALIBRATION, later=folds)
        run = run.with_teacher()
    networks = run.fit_folds(folds)
    model = None
    if fold is None and hardware.leads:
        model = assemble(
            folder, rows, recipe, cache, networks, device=hardware.device, source=start, anatomy_from=anatomy_from
        )
        shutil.rmtree(cache.folder)
    # Across machines, torchrun gives up on a job five minutes after its other processes have left.
    hardware.wait_for_all()
    return model


@dataclass(frozen=True)
class _Run:
    """Its stages go by the fold's number, and the shared one by CALIBRATION, the only split that it leaves out."""

    rows: pd.DataFrame
    recipe: Recipe
    # The source's, when tuning.
    members: list[AgeNetwork]
    folder: RunFolder
    cache: ImageCache
    hardware: Hardware
    taught_months: NDArray[np.float32] | None = None

    @property
    def hands(self) -> LabelledHands:
        male, months = (self.rows["sex"] == "male").to_numpy(np.float32), self.rows["months"].to_numpy(np.float32)
        return LabelledHands(self.cache.hand, male, months, self.taught_months)

    def with_teacher(self) -> _Run:
        rows, checkpoints = self._training_rows(CALIBRATION), self.folder.checkpoints
        months = taught_months(self.hands, rows, self.recipe, self.hardware, checkpoints, self.cache.progress)
        return replace(self, taught_months=months)

    def fit_folds(self, folds: list[int]) -> dict[int, AgeNetwork]:
        """The folds that came through."""
        networks = {}
        for position, fold in enumerate(folds):
            with self.folder.alone(f"fold-{fold}"):
                try:
                    networks[fold] = self.fit(fold, later=folds[position + 1 :])
                except DivergedError as error:
                    if self.hardware.leads:
                        log.warning("%s It is left out.", error)
        if not networks:
            raise BoneAgeError("No fold came through. Try a lower learning_rate, or --set precision=float32.")
        return networks

    def fit(self, fold: int, later: list[int]) -> AgeNetwork:
        rows, recipe, network = self.rows, self.recipe, self.network_for(fold)
        training, held_out = self._training_rows(fold), np.flatnonzero(rows["fold"] == fold).tolist()
        hands, shared = self.hands, fold == CALIBRATION
        if self.members:
            answers = read_months(network.to(self.hardware.device).eval(), hands, training, recipe, self.hardware)
            bins = with_habit(network.bin_months.cpu().numpy(), answers, hands.months[training])
            network.bin_months.copy_(torch.from_numpy(bins))
        stage = age_stage(
            self._name(fold),
            network,
            hands,
            recipe,
            self.hardware,
            rows=training,
            held_out=None if shared else held_out,
        )
        guessing_mae = float(np.abs(hands.months[held_out] - hands.months[training].mean()).mean())
        monitor = Monitor(
            self.folder, recipe.folds, sum(map(self._steps_left, later)), guessing_mae, self.cache.progress
        )
        fit(network, stage, self.folder.checkpoint(fold), self.hardware, monitor)
        return network.cpu()

    def network_for(self, fold: int) -> AgeNetwork:
        """A stage's network as it starts."""
        recipe, shared = self.recipe, self.folder.checkpoint(CALIBRATION)
        torch.manual_seed(int(np.random.default_rng([recipe.seed, *self._name(fold).encode()]).integers(2**31)))
        network = AgeNetwork(recipe, pretrained=recipe.pretrained and not self.members and not shared.exists())
        if self.members:
            network.load_state_dict(self.members[(fold - 1) % len(self.members)].state_dict())
        restore(shared, network)
        return network

    def _name(self, fold: int) -> str:
        return "Shared stage" if fold == CALIBRATION else f"Fold {fold} of {self.recipe.folds}"

    def _training_rows(self, fold: int) -> list[int]:
        return np.flatnonzero((self.rows["fold"] > CALIBRATION) & (self.rows["fold"] != fold)).tolist()

    def _steps_left(self, fold: int) -> int:
        epochs = self.recipe.epochs - len(restore(self.folder.checkpoint(fold)).history)
        return epochs * steps_per_epoch(len(self._training_rows(fold)), self.recipe.batch_size, self.hardware)
