"""The anatomy network against people's labels, and what it refuses among another hospital's hands."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import predicted
from benchmarks.inputs import refusal_of
from benchmarks.measuring import print_header, print_row, seconds_each
from boneage import Predictor, read_radiograph
from boneage.imaging.anatomy import find_anatomy
from boneage.imaging.placement import locate, locate_in_positive
from boneage.model.folder import ANATOMY, LOCATOR, ModelFolder
from boneage.model.runtime import Network
from boneage.training.anatomy.joints import LABELLED, read_joints

CUTS = {
    "without its bottom 30%": lambda image: image[: len(image) * 7 // 10],
    "without its top 25%": lambda image: image[len(image) // 4 :],
}


def run(data: Path, scratch: Path) -> None:
    model, predictor = ModelFolder.open(), Predictor()
    locator, network = (Network(model.read(name)).first_output for name in (LOCATOR, ANATOMY))

    def find(path: Path) -> np.ndarray:
        pixels, placement, _ = locate_in_positive(read_radiograph(path).pixels, locator)
        return find_anatomy(pixels, placement, network).points / pixels.shape[::-1]

    _print_joints(data / "rsna", find)
    print_header("images", "refused", "commonest reasons")
    for kind in ("held", "oblique", "cast", "frontal"):
        # The even numbers served to develop the checks.
        paths = [path for path in (data / "other-hospital" / kind).iterdir() if int(path.stem[-1]) % 2]
        _print_refusals(f"other-hospital/{kind}", [refusal_of(predictor, path) for path in paths])
    for name, cut in CUTS.items():
        _print_refusals(f"clinic, {name}", predicted(data, scratch, "clinic", cut)["reason"].fillna("").tolist())

    hand = read_radiograph(data / "rsna" / "originals" / "1382.png")
    placement = locate(hand.pixels, locator)
    check = seconds_each(lambda: find_anatomy(hand.pixels, placement, network), 41)
    whole = seconds_each(lambda: predictor.predict(hand, "male"), 41)
    print(f"\nThe checks of anatomy add {check / (whole - check):.0%} to the time of a prediction.")


def _print_joints(rsna: Path, find) -> None:
    """On the held-out images that have both labellers."""
    rows = read_joints(rsna / "joints.csv").query("held_out")
    pairs = rows.pivot(index=["folder", "id"], columns="labeller", values="points").dropna()
    pairs["network"] = pd.Series([find(rsna / folder / f"{name}.jpg") for folder, name in pairs.index], pairs.index)
    print_header(f"{len(pairs)} hands' 17 joints", "mean distance, % of the image's side", "95th percentile")
    for one, other in (("expert", "non-expert"), ("network", "non-expert"), ("network", "expert")):
        apart = 100 * np.linalg.norm(np.stack(pairs[one] - pairs[other])[:, LABELLED], axis=2)
        print_row(f"{one} and {other}", f"{apart.mean():.2f}", f"{np.quantile(apart, 0.95):.2f}")


def _print_refusals(name: str, reasons: list[str]) -> None:
    counts = Counter(reason.partition(":")[0] for reason in reasons if reason)
    commonest = "; ".join(f"{reason} ({count})" for reason, count in counts.most_common(4))
    print_row(name, f"{counts.total()} of {len(reasons)}", commonest)
