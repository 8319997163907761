"""Our training loop beside a plain one, on the same network and the same full-size DICOM files."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pydicom
import timm
import torch

from benchmarks.inputs import full_size_dicom
from benchmarks.measuring import print_header, print_row
from boneage.cores import usable_cores
from boneage.model.folder import LOCATOR, ModelFolder
from boneage.model.runtime import Network
from boneage.progress import silent
from boneage.training.augmentation import Augmentation
from boneage.training.cache import ImageCache
from boneage.training.hardware import Hardware
from boneage.training.loop import fit
from boneage.training.networks import AgeNetwork
from boneage.training.recipe import Recipe, load_recipe
from boneage.training.stages import Examples, age_stage

_SHORT = ["pretrained=false", "shared_epochs=0", "frozen_before=", "batch_size=16"]
# The recipe, what is changed in it, and the images in an epoch.
CASES = {
    "ResNet-18, 550 px": ("default", ["backbone=resnet18", *_SHORT], 16),
    "the bundled network, 240 px": ("bundled", _SHORT, 128),
}


def run(data: Path, scratch: Path) -> None:
    labels = full_size_dicom(data, scratch / "images", max(count for _, _, count in CASES.values()))
    labels = labels.assign(path=[scratch / "images" / f"{name}.dcm" for name in labels["id"]])
    print_header("network", "plain loop, images/s", "ours at full size", "ours with the recipe's growing images")
    for number, (name, (config, changes, count)) in enumerate(CASES.items()):
        full, growing = (
            load_recipe(config, [*changes, *more]) for more in (["start_scale=1", "epochs=8"], ["epochs=8"])
        )
        rates = []
        for loop, recipe in ((_plain, full), (_ours, full), (_ours, growing)):
            # Each in a process of its own, since our loop tunes the allocator.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rates.append(pool.submit(loop, recipe, labels[:count], scratch / f"{number}-{len(rates)}").result())
        print_row(name, f"{rates[0]:.2f}", *(f"{rate:.2f} ({rate / rates[0]:.2f}×)" for rate in rates[1:]))


def cached_examples(labels: pd.DataFrame, recipe: Recipe, folder: Path) -> Examples:
    """The images of a table of `path`, `male` and `boneage`, framed by the bundled locator."""
    cache = ImageCache(folder, recipe.preprocessing, usable_cores(), silent)
    if problems := cache.decode(labels.assign(sex="")):
        raise SystemExit(problems[0])
    cache.preprocess(len(labels), Network(ModelFolder.open().read(LOCATOR)).first_output)
    return Examples(cache.square, labels["male"].to_numpy(np.float32), labels["boneage"].to_numpy(np.float32))


def _plain(recipe: Recipe, labels: pd.DataFrame, _: Path) -> float:
    """Float32 in the default layout, decoding each file in every epoch."""
    torch.set_num_threads(usable_cores())
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = timm.create_model(recipe.backbone, num_classes=0).to(device)
    head = torch.nn.LazyLinear(1, device=device)
    optimizer = torch.optim.AdamW([*network.parameters(), *head.parameters()])
    augment, rng, size = (
        Augmentation(recipe.augmentation, recipe.preprocessing.window),
        np.random.default_rng(0),
        recipe.preprocessing.size,
    )

    def load(path: Path) -> np.ndarray:
        pixels = pydicom.dcmread(path).pixel_array.astype(np.float32)
        return augment(
            cv2.resize((pixels - pixels.mean()) / pixels.std(), (size, size), interpolation=cv2.INTER_AREA), rng
        )

    seconds = []
    for _epoch in range(recipe.epochs):
        started = time.perf_counter()
        for _step, batch in labels.groupby(labels.index // recipe.batch_size):
            images = torch.from_numpy(np.stack([load(path) for path in batch["path"]]))[:, None].repeat(1, 3, 1, 1)
            months = torch.tensor(batch["boneage"].tolist(), device=device)
            loss = (head(network.forward_features(images.to(device)).mean((2, 3)))[:, 0] - months).abs().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()
        seconds.append(time.perf_counter() - started)
    return len(labels) / np.median(seconds[1:])


def _ours(recipe: Recipe, labels: pd.DataFrame, folder: Path) -> float:
    """Decoding and preprocessing happen once in a run of hundreds of epochs, and are left out."""
    hardware, examples = Hardware.set_up(), cached_examples(labels, recipe, folder)
    network = AgeNetwork(recipe, pretrained=False)
    stage = age_stage("", network, examples, recipe, hardware, rows=range(len(labels)), held_out=[0])
    seconds = [epoch["seconds"] for epoch in fit(network, stage, folder / "checkpoint.safetensors", hardware, silent)]
    return len(labels) / (np.median(seconds[1:]) if recipe.start_scale == 1 else np.mean(seconds))
