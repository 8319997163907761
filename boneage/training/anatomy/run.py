"""Training on a few labelled hands, and then on many more that the network has labelled itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from boneage.core.files import write_bytes
from boneage.core.progress import Progress, silent
from boneage.imaging.anatomy import VIEW_SHAPE, AnatomyNetwork, find_anatomy
from boneage.imaging.placement import Locator, Placement, locate_in_positive
from boneage.imaging.reading import read_radiograph
from boneage.model.folder import LOCATOR, ModelFolder
from boneage.model.runtime import Network
from boneage.tables.table import TableOptions
from boneage.training.anatomy.joints import read_joints
from boneage.training.anatomy.network import JointNetwork, anatomy_loss
from boneage.training.anatomy.scenes import MarkedHand, make_scene
from boneage.training.data.folds import CALIBRATION, assign_folds
from boneage.training.data.labels import read_labels
from boneage.training.finishing.export import export_finder
from boneage.training.fitting.age_stages import age_weights
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.loop import fit, reporting_to
from boneage.training.fitting.stage import Example, Stage, warm_then_fall
from boneage.training.recipe import load_recipe

# Each round's scenes, and the hands that the round before it labels.
ROUNDS = ((20_000, 0), (90_000, 2500), (130_000, 6000))
# The share of the scenes that show a hand labelled by a person.
_LABELLED_SHARE = 0.3
# A hand is kept if no joint moves by more than this share of the frame's height when the frame is changed.
_MOST_DISAGREEMENT = 0.02


def train_anatomy(rsna: Path, out: Path, *, progress: Progress = silent) -> Path:
    """`rsna` holds train/, train.csv and joints.csv. Called again, it resumes. Gives the ONNX file."""
    hardware, locator = Hardware.set_up(), Network(ModelFolder.open().read(LOCATOR)).first_output
    rows, joints = rsna_rows(rsna), read_joints(rsna / "joints.csv")
    joints["id"] = joints["id"].astype(str)
    rows = rows[rows["fold"] > CALIBRATION]
    labelled = []
    for row in rows.merge(joints[~joints["held_out"]], on="id").itertuples():
        pixels, placement = framed(row.path, locator)
        labelled.append(MarkedHand(pixels, placement.frame, row.points * pixels.shape[::-1]))
    torch.manual_seed(0)
    network, others, content = JointNetwork(pretrained=True), rows[~rows["id"].isin(joints["id"])], b""
    for number, (scenes, count) in enumerate(ROUNDS, start=1):
        spread = _model_labelled(others, count, locator, Network(content).first_output) if count else labelled
        stage = _stage(f"Anatomy, round {number} of {len(ROUNDS)}", scenes, labelled, spread)
        checkpoint = out / f"round-{number}.safetensors"
        fit(network, stage, checkpoint, hardware, reporting_to(progress))
        write_bytes(path := checkpoint.with_suffix(".onnx"), content := export_finder(network, VIEW_SHAPE))
    return path


def rsna_rows(rsna: Path) -> pd.DataFrame:
    """With the bundled model's folds, so that its calibration split stays out of every network."""
    rows = read_labels(rsna / "train.csv", rsna / "train", TableOptions()).rows
    return rows.assign(fold=assign_folds(rows, load_recipe("bundled")))


def framed(path: Path, locator: Locator) -> tuple[NDArray[np.uint8], Placement]:
    return locate_in_positive(read_radiograph(path).pixels, locator)[:2]


def _model_labelled(rows: pd.DataFrame, count: int, locator: Locator, network: AnatomyNetwork) -> list[MarkedHand]:
    """Those hands, the rare ages first, whose joints the network finds alike in two frames."""
    weights, hands = age_weights(rows["months"].to_numpy(), 1), []
    for path in np.random.default_rng(0).choice(rows["path"], count, replace=False, p=weights / weights.sum()):
        pixels, placement = framed(path, locator)
        frame = placement.frame
        frames = [replace(frame, height=frame.height * (1 + side), angle=frame.angle + side) for side in (-0.07, 0.07)]
        one, other = (find_anatomy(pixels, replace(placement, frame=each), network) for each in frames)
        apart = np.linalg.norm(one.points - other.points, axis=1) / frame.height
        if apart.max() < _MOST_DISAGREEMENT and np.minimum(one.seen, other.seen).min() > 0.5:
            hands.append(MarkedHand(pixels, frame, (one.points + other.points) / 2))
    return hands


def _stage(name: str, scenes: int, labelled: list[MarkedHand], spread: list[MarkedHand]) -> Stage:
    def examples(_row: int, _epoch: int, rng: np.random.Generator) -> list[Example]:
        def pick_hand() -> MarkedHand:
            hands = labelled if rng.random() < _LABELLED_SHARE else spread
            return hands[rng.integers(len(hands))]

        return [make_scene(pick_hand, rng)]

    return Stage(
        name=name,
        seed=0,
        epochs=1,
        rows=range(scenes),
        batch_size=16,
        weight_decay=0.02,
        examples=examples,
        loss=anatomy_loss,
        learning_rate=lambda done: warm_then_fall(4e-3, done),
    )
