"""The regional ages: their error, how often they disagree, and whether each follows its own region alone."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.measuring import print_header, print_row
from boneage import Prediction, Predictor, RefusedError, read_radiograph
from boneage.imaging.regions import REGIONS
from boneage.model.regional import MATURE_CARPALS_MONTHS


@dataclass(frozen=True)
class Hand:
    pixels: np.ndarray
    label_months: float
    prediction: Prediction

    @property
    def months(self) -> np.ndarray:
        return np.array([age.months for age in self.prediction.regions.ages])

    @property
    def carpals(self) -> np.ndarray:
        return np.multiply(self.prediction.regions.ages[0].outline, self.pixels.shape[::-1])


def read_hands(predictor: Predictor, data: Path, count: int | None = None) -> list[Hand]:
    hands = []
    for name, months, male in pd.read_csv(data / "rsna" / "clinic.csv")[:count].itertuples(index=False):
        pixels = read_radiograph(data / "rsna" / "clinic" / f"{name}.jpg").pixels
        with suppress(RefusedError):
            hands.append(Hand(pixels, months, predictor.predict(pixels, "male" if male else "female", regions=True)))
    return hands


def with_carpals_of(donor: Hand, host: Hand) -> np.ndarray:
    """Fitted to the host's outline and greys, with a soft edge."""
    corners = np.column_stack([donor.carpals, np.ones(len(donor.carpals))])
    pasted = cv2.warpAffine(donor.pixels, np.linalg.lstsq(corners, host.carpals)[0].T, host.pixels.shape[::-1])
    inside = cv2.fillPoly(np.zeros_like(pasted), [host.carpals.astype(np.int32)], (1,))
    old, new = host.pixels[inside > 0], pasted[inside > 0]
    matched = (pasted - new.mean()) * old.std() / new.std() + old.mean()
    share = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), len(inside) / 400)
    return np.rint(host.pixels + share * (matched - host.pixels)).clip(0, 255).astype(np.uint8)


def pastings(predictor: Predictor, hands: list[Hand]) -> np.ndarray:
    """For each hand of 8 to 13 years that has a donor 4 to 6 years younger: (host, donor, pasted) by region."""
    rng, rows = np.random.default_rng(0), []
    for host in (hand for hand in hands if 96 <= hand.label_months < 156):
        sex = host.prediction.sex
        donors = [each for each in hands if each.prediction.sex == sex]
        if donors := [each for each in donors if 48 <= host.label_months - each.label_months <= 72]:
            donor = donors[rng.integers(len(donors))]
            with suppress(RefusedError):
                pasted = predictor.predict(with_carpals_of(donor, host), sex, regions=True)
                rows.append([host.months, donor.months, [age.months for age in pasted.regions.ages]])
    return np.array(rows)


def run(data: Path, scratch: Path) -> None:
    predictor = Predictor()
    hands = read_hands(predictor, data)
    labels, months = np.array([hand.label_months for hand in hands]), np.array([hand.months for hand in hands])
    mature = labels >= [MATURE_CARPALS_MONTHS[hand.prediction.sex] for hand in hands]
    print_header(
        f"{len(hands)} hands of clinic", "MAE, months", "bias", f"MAE of the {mature.sum()} with mature carpals"
    )
    for region, errors in zip(REGIONS, months.T - labels, strict=True):
        print_row(region, f"{abs(errors).mean():.1f}", f"{errors.mean():+.1f}", f"{abs(errors[mature]).mean():.1f}")
    share = np.mean([hand.prediction.regions.disagree for hand in hands])
    print(f"\nThey disagree by over {predictor.manifest.usual_regional_range_months:.0f} months in {share:.1%}.")

    host, donor, pasted = pastings(predictor, hands).transpose(1, 2, 0)
    print_header(
        f"{host.shape[1]} hands with younger carpals", "donor − host", "mean change", "its mean size", "largest"
    )
    for region, gap, change in zip(REGIONS, donor - host, pasted - host, strict=True):
        print_row(region, *(f"{x:.1f}" for x in (gap.mean(), change.mean(), abs(change).mean(), abs(change).max())))
