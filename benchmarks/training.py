"""Our training loop beside a plain one, on the same network and the same full-size DICOM files."""

import os
import resource
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pydicom
import timm
import torch

from benchmarks.inputs import full_size_dicom
from benchmarks.measuring import print_header, print_row, run_module
from boneage.core.cores import usable_cores
from boneage.core.progress import silent
from boneage.imaging.frame import Frame
from boneage.imaging.preprocessing import FramedHand
from boneage.model.folder import LOCATOR, ModelFolder
from boneage.training.data.augmentation import augmented
from boneage.training.data.cache import ImageCache
from boneage.training.data.framing import HandFinder
from boneage.training.fitting.age_stages import LabelledHands, age_stage
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.loop import fit
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe, load_recipe

_SHORT = ["pretrained=false", "shared_epochs=0", "frozen_before=", "batch_size=16", "agreement=0", "epochs=5"]
_ROUNDS, _WARM_UP_EPOCHS = 3, 2
_LOOPS = {"plain": ("plain", 1), "ours": ("ours", 1), "ours, two `torchrun` processes": ("ours", 2)}
# The recipe, what is changed in it, and the images in an epoch.
CASES = {
    "ResNet-18, 550 px": ("default", ["backbone=resnet18", *_SHORT], 16),
    "the bundled recipe's network": ("bundled", _SHORT, 64),
}


def run(data: Path, scratch: Path) -> None:
    labels = full_size_dicom(data, scratch / "images", max(count for _, _, count in CASES.values()))
    labels["path"] = [scratch / "images" / f"{name}.dcm" for name in labels["id"]]
    labels.to_csv(scratch / "labels.csv", index=False)
    print_header("network", "loop", "images/s", "against the plain loop (lowest to highest round)", "peak MB")
    for case in CASES:
        # The loops take turns, since a shared machine's speed drifts. Each has its own process: ours tunes malloc.
        rounds = [
            [
                run_module(
                    __name__, scratch, case, loop, processes=processes, THP_MEM_ALLOC_ENABLE=str(int(loop == "ours"))
                ).split()
                for loop, processes in _LOOPS.values()
            ]
            for _ in range(_ROUNDS)
        ]
        rates, peaks = np.array(rounds, float).T
        for name, rate, ratio, peak in zip(_LOOPS, rates, rates / rates[0], peaks, strict=True):
            spread = f"{np.median(ratio):.2f}× ({ratio.min():.2f} to {ratio.max():.2f})"
            print_row(case, name, f"{np.median(rate):.2f}", spread, f"{peak.max():,.0f}")


def _measure(scratch: str, case: str, loop: str) -> None:
    """Prints the images a second in the median epoch, and the peak memory of all processes in MB."""
    config, changes, count = CASES[case]
    labels = pd.read_csv(Path(scratch) / "labels.csv", converters={"path": Path})[:count]
    seconds = {"plain": _plain, "ours": _ours}[loop](load_recipe(config, changes), labels, Path(scratch) / config)
    if os.environ.get("RANK", "0") == "0":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 * int(os.environ.get("WORLD_SIZE", 1))
        print(count / np.median(seconds[_WARM_UP_EPOCHS:]), peak / 1e6)


def cached_hands(labels: pd.DataFrame, recipe: Recipe, folder: Path) -> LabelledHands:
    """The images of a table of `path`, `male` and `boneage`, framed by the bundled locator."""
    cache = ImageCache(folder, recipe.preprocessing, usable_cores(), silent)
    if problems := cache.decode(labels.assign(sex="", line=labels.index + 2)):
        raise SystemExit(problems[0])
    cache.preprocess(len(labels), HandFinder(ModelFolder.open().read(LOCATOR)))
    return LabelledHands(cache.hand, labels["male"].to_numpy(np.float32), labels["boneage"].to_numpy(np.float32))


def _plain(recipe: Recipe, labels: pd.DataFrame, _: Path) -> list[float]:
    """Float32 in the default layout, decoding each file in every epoch."""
    torch.set_num_threads(usable_cores())
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = timm.create_model(recipe.backbone, num_classes=0).to(device)
    head = torch.nn.LazyLinear(1, device=device)
    optimizer = torch.optim.AdamW([*network.parameters(), *head.parameters()])
    rng, size = np.random.default_rng(0), recipe.preprocessing.size

    def load(path: Path) -> np.ndarray:
        pixels = pydicom.dcmread(path).pixel_array.astype(np.float32)
        small = cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA)
        return augmented(FramedHand(small, Frame.around(small), (1, 1)), recipe.preprocessing, recipe.augmentation, rng)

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
    return seconds


def _ours(recipe: Recipe, labels: pd.DataFrame, folder: Path) -> list[float]:
    """Decoding and preprocessing happen once in a run of hundreds of epochs, and are left out."""
    hardware, examples = Hardware.set_up(), cached_hands(labels, recipe, folder)
    network = AgeNetwork(recipe, pretrained=False)
    stage = age_stage("", network, examples, recipe, hardware, rows=range(len(labels)), held_out=[0])
    history = fit(network, stage, checkpoint := folder / "checkpoint.safetensors", hardware, lambda *_: None)
    checkpoint.unlink(missing_ok=True)
    return [epoch["seconds"] for epoch in history]


if __name__ == "__main__":
    _measure(*sys.argv[1:])
