"""Radiograph -> Prediction."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boneage.core.person import Sex
from boneage.imaging.anatomy import Anatomy, find_anatomy
from boneage.imaging.frame import halve
from boneage.imaging.placement import Placement, locate_in_positive
from boneage.imaging.preprocessing import FramedHand, frame_hand
from boneage.imaging.radiograph import RefusedError, UnknownSexError, agreed_sex
from boneage.imaging.reading import ImageSource, as_radiograph
from boneage.imaging.regions import REGIONS, outlines
from boneage.inference import refusal
from boneage.inference.prediction import HeatMap, Prediction, RegionalAge, RegionalAges
from boneage.model.ensemble import EnsembleOutput, run_ensemble
from boneage.model.folder import ANATOMY, ENSEMBLE, LOCATOR, NOVELTY, REGIONAL, ModelFolder
from boneage.model.intervals import within_range
from boneage.model.novelty import Novelty
from boneage.model.regional import range_months, regional_months, says_little
from boneage.model.runtime import Device, Network, choose_device
from boneage.tables.spellings import require_sex


class _Reading(NamedTuple):
    found: EnsembleOutput
    sex: Sex
    placement: Placement
    hand: FramedHand
    pixels: NDArray[np.uint8]
    anatomy: Anatomy | None
    inverted: bool


class Predictor:
    """A loaded model. `predict` may be called from several threads, and each call uses one core."""

    def __init__(self, model: str | Path | ModelFolder | None = None, *, device: Device = "auto") -> None:
        folder = model if isinstance(model, ModelFolder) else ModelFolder.open(model)
        self._folder = folder
        self.manifest = folder.manifest
        self.identity = folder.identity
        self.device = choose_device(device)
        self.working_size = self.manifest.preprocessing.working_size
        self._locator = Network(folder.read(LOCATOR), self.device).first_output
        self._anatomy = Network(folder.read(ANATOMY), self.device) if self.manifest.anatomy_check else None
        self._ensemble = Network(folder.read(ENSEMBLE), self.device)
        self._novelty = Novelty.from_bytes(folder.read(NOVELTY))

    @property
    def has_regions(self) -> bool:
        """Whether the model can give regional ages."""
        return self._anatomy is not None and self.manifest.usual_regional_range_months is not None

    @cached_property
    def _regional(self) -> Network:
        """Loaded on first use, so that a plain prediction starts sooner."""
        return Network(self._folder.read(REGIONAL), self.device)

    def predict(self, radiograph: ImageSource, sex: str | None = None, *, regions: bool = False) -> Prediction:
        """The bone age of a file, a pydicom Dataset, a Pillow image, an 8- or 16-bit array or a Radiograph.

        `sex` fills in what the header lacks, in any spelling that a table may have, such as "M". With `regions`,
        a model that `has_regions` also gives an age for each region.

        Raises RefusedError for anything but one whole hand, and UnreadableError for a damaged file or for a sex that
        is unknown or contradicts the header.
        """
        reading, manifest = self._examine(radiograph, sex), self.manifest
        found, sex, placement = reading.found, reading.sex, reading.placement
        months = float(within_range(found.months))
        half = float(manifest.intervals.half_width_months(months, found.sd_months, found.spread_months, sex == "male"))
        lower, upper = max(months - half, 0.0), months + half
        for correction in manifest.corrections:
            months, lower, upper = map(float, correction.apply(sex, months, lower, upper))
        return Prediction(
            bone_age_months=months,
            lower_months=lower,
            upper_months=upper,
            sex=sex,
            model=self.identity,
            turned_degrees=placement.degrees,
            inverted=reading.inverted,
            heat_map=HeatMap(found.heat, manifest.preprocessing.crop_of(reading.hand.frame), reading.pixels.shape),
            regions=self._regional_ages(reading) if regions else None,
        )

    def features(self, radiograph: ImageSource, sex: str | None = None) -> NDArray[np.float32]:
        """The first member's pooled features, from which it reads the age. It takes and refuses what `predict` does."""
        return self._examine(radiograph, sex).found.features

    def _examine(self, radiograph: ImageSource, sex: str | None) -> _Reading:
        given = None if sex is None else require_sex(sex)
        radiograph = as_radiograph(radiograph, self.working_size)
        manifest, settings = self.manifest, self.manifest.preprocessing
        sex = agreed_sex(radiograph.header.sex, given, "the call")
        pixels = halve(radiograph.pixels, self.working_size)
        refusal.check_not_blank(pixels)
        pixels, placement, inverted = locate_in_positive(pixels, self._locator)
        refusal.check_one_hand(placement, manifest.hand_check)
        anatomy = find_anatomy(pixels, placement, self._anatomy.first_output) if self._anatomy else None
        fault = manifest.anatomy_check.fault(anatomy) if manifest.anatomy_check and anatomy else None
        refusal.check_whole(placement, manifest.hand_check, fault)
        if sex is None:
            raise UnknownSexError
        if sex not in manifest.training_data.sexes:
            raise RefusedError(f"the model was trained on no {sex} hands")

        hand = frame_hand(pixels, settings, placement, anatomy)
        found = run_ensemble(self._ensemble, hand, settings, manifest.all_views, male=sex == "male")
        refusal.check_novelty(self._novelty(found.features), found.months, placement, manifest.hand_check)
        return _Reading(found, sex, placement, hand, pixels, anatomy, inverted)

    def _regional_ages(self, reading: _Reading) -> RegionalAges | None:
        usual, sex, whole = self.manifest.usual_regional_range_months, reading.sex, reading.found.months
        if usual is None or reading.anatomy is None:
            return None
        polygons = outlines(reading.anatomy.points)
        months = regional_months(self._regional.first_output, reading.pixels, reading.placement, polygons, sex)
        for correction in self.manifest.corrections:
            months, usual = correction.line(sex).at(months), usual * correction.line(sex).slope
        shares = [tuple(map(tuple, (each / reading.pixels.shape[::-1]).tolist())) for each in polygons]
        ages = tuple(
            RegionalAge(region, age, outline, says_little(region, whole, sex))
            for region, age, outline in zip(REGIONS, months.tolist(), shares, strict=True)
        )
        return RegionalAges(ages, range_months(months, whole, sex), usual)
