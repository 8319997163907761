"""Training the one network that reads an age from any of a hand's four regions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from boneage.core.files import write_bytes
from boneage.core.progress import Progress, silent
from boneage.imaging.placement import Placement
from boneage.imaging.preprocessing import FramedHand, frame_hand
from boneage.imaging.regions import REGION_PREPROCESSING, TILE_SHAPE, outlines, tile
from boneage.model.folder import LOCATOR, REGIONAL, ModelFolder
from boneage.model.regional import range_months, regional_months
from boneage.model.runtime import Network
from boneage.training.anatomy.run import framed, rsna_rows
from boneage.training.anatomy.scenes import MarkedHand
from boneage.training.data.augmentation import from_other_equipment
from boneage.training.data.folds import CALIBRATION
from boneage.training.data.framing import HandFinder
from boneage.training.finishing.export import export_member, with_8_bit_weights
from boneage.training.fitting.age_stages import LabelledHands, age_stage
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.loop import fit, reporting_to
from boneage.training.fitting.stage import Example, Stage
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe

RECIPE = Recipe(
    backbone="mobilenetv3_small_100.lamb_in1k",
    shared_epochs=6,
    schedule="restart",
    batch_size=6,
    learning_rate=2e-3,
    agreement=1,
)
# How far off a landmark may be, as a share of the frame's height: each by itself, and all together.
_JITTER, _SHIFT = 0.004, 0.005


def train_regions(rsna: Path, out: Path, *, progress: Progress = silent) -> tuple[Path, float]:
    """On the joints that the bundled model finds. Called again, it resumes. Gives the ONNX file and `usual_range`."""
    hardware, rows, model = Hardware.set_up(), rsna_rows(rsna), ModelFolder.open()
    marked, training = _marked(rows[rows["fold"] > CALIBRATION], model)
    male, months = (training["sex"] == "male").to_numpy(np.float32), training["months"].to_numpy(np.float32)
    torch.manual_seed(0)
    network = AgeNetwork(RECIPE, pretrained=True)
    stage = region_stage(network, marked, male, months, hardware)
    fit(network, stage, out / "regions.safetensors", hardware, reporting_to(progress))
    write_bytes(out / REGIONAL, content := with_8_bit_weights(export_member(network, TILE_SHAPE)))
    return out / REGIONAL, usual_range(content, rows[rows["fold"] == CALIBRATION], model)


def usual_range(content: bytes, held_out: pd.DataFrame, model: ModelFolder) -> float:
    """The months within which the regions of 95% of these hands lie."""
    (marked, rows), network, ranges = _marked(held_out, model), Network(content).first_output, []
    for hand, sex, whole in zip(marked, rows["sex"], rows["months"], strict=True):
        months = regional_months(network, hand.pixels, _placement(hand), outlines(hand.points), sex)
        ranges.append(range_months(months, whole, sex))
    return float(np.quantile(ranges, 0.95))


def _marked(rows: pd.DataFrame, model: ModelFolder) -> tuple[list[MarkedHand], pd.DataFrame]:
    """The hands that pass the model's checks of anatomy, and their rows."""
    finder, marked = HandFinder(model.read(LOCATOR), model), {}
    assert finder.check
    for row, path in rows["path"].items():
        pixels, placement = framed(path, finder.locator)
        if anatomy := finder.sound_anatomy(pixels, placement):
            marked[row] = MarkedHand(pixels, placement.frame, anatomy.points)
    return list(marked.values()), rows.loc[list(marked)]


def _placement(hand: MarkedHand) -> Placement:
    return Placement(hand.frame, inverted=False, hand=1, whole=1, second_hand=0)


def region_stage(
    network: AgeNetwork,
    marked: list[MarkedHand],
    male: NDArray[np.float32],
    months: NDArray[np.float32],
    hardware: Hardware,
) -> Stage:
    """Every region learns the whole hand's label. A region's two looks follow each other, for the agreement loss."""

    def hand_of(row: int) -> FramedHand:
        return frame_hand(marked[row].pixels, REGION_PREPROCESSING, _placement(marked[row]))

    def examples(row: int, _epoch: int, rng: np.random.Generator) -> list[Example]:
        hand = hand_of(row)
        looks = [_tiles(hand, marked[row].points, rng) for _ in range(2)]
        return [(each[None], male[row], months[[row]]) for pair in zip(*looks, strict=True) for each in pair]

    hands = LabelledHands(hand_of, male, months)
    stage = age_stage("Regions", network, hands, RECIPE, hardware, rows=range(len(marked)), held_out=None)
    return replace(stage, examples=examples)


def _tiles(hand: FramedHand, points: NDArray, rng: np.random.Generator) -> list[NDArray[np.float32]]:
    if rng.random() < 0.7:
        hand = from_other_equipment(hand, rng)
    points = points + hand.frame.height * (rng.normal(0, _JITTER, points.shape) + rng.normal(0, _SHIFT, 2))
    return [tile(hand, each, turn=rng.normal(0, 0.1))[:, :: rng.choice([-1, 1])] for each in outlines(points)]
