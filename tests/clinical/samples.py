"""Small cases and DICOM files, made without a model."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, generate_uid

from boneage.clinical.case import Case
from boneage.core.person import Age
from boneage.imaging.anatomy import VIEW_SHAPE
from boneage.imaging.frame import Frame
from boneage.imaging.radiograph import Header, Radiograph
from boneage.imaging.regions import REGIONS, outlines
from boneage.inference.prediction import HeatMap, Prediction, RegionalAge, RegionalAges
from boneage.inference.predictor import Predictor
from tests.skeleton import POINTS

PIXELS = np.tile(np.linspace(30, 200, 128).astype(np.uint8), (160, 1))


def make_case(
    path=Path("hand.dcm"), *, id="hand", months=104.0, sex="male", model="test-1", reader=None, pixels=PIXELS, **header
):
    """A boy of exactly ten, unless told otherwise. The heat lies in the top right quarter."""
    cells = np.zeros((8, 8), np.float32)
    cells[1:3, 5:7] = 1
    prediction = Prediction(
        bone_age_months=months,
        lower_months=months - 12,
        upper_months=months + 12,
        sex=sex,
        model=model,
        heat_map=HeatMap(cells, Frame.around(pixels), pixels.shape),
    )
    radiograph = Radiograph(pixels, Header(**{"sex": sex, "age": Age(120.0), **header}))
    return Case(id=id, path=path, radiograph=radiograph, prediction=prediction, reader_bone_age_months=reader)


def make_regions(*months, mature=False, points=POINTS, shape=VIEW_SHAPE):
    """From the ages of the carpals, radius and ulna, metacarpals and phalanges. They disagree beyond 24 months."""
    ages = tuple(
        RegionalAge(region, age, tuple(map(tuple, (outline / shape[::-1]).tolist())), mature and region == "carpals")
        for region, age, outline in zip(REGIONS, months, outlines(points), strict=True)
    )
    return RegionalAges(ages, float(np.ptp(months[mature:])), 24.0)


def give_regions(monkeypatch, *months, **options):
    """Make every model, the demo's too, answer with these regional ages. Gives the list of its calls' `regions`."""
    predict, asked = Predictor.predict, []

    def with_these(self, radiograph, sex=None, *, regions=False):
        asked.append(regions)
        return replace(predict(self, radiograph, sex), regions=make_regions(*months, **options) if regions else None)

    monkeypatch.setattr(Predictor, "predict", with_these)
    monkeypatch.setattr(Predictor, "has_regions", True)
    return asked


def with_regions(case, *months, **options):
    return replace(case, prediction=replace(case.prediction, regions=make_regions(*months, **options)))


def make_dicom(pixels=PIXELS, **attributes):
    """A radiograph of a hand. An attribute given as ... is left out."""
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.set_pixel_data(pixels, "MONOCHROME2", 8)
    usual = {
        "SOPClassUID": ComputedRadiographyImageStorage,
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "Modality": "CR",
        "BodyPartExamined": "HAND",
        "PatientName": "Test^Child",
        "PatientID": "P-1",
        "PatientSex": "M",
        "PatientBirthDate": "20140301",
        "StudyDate": "20240301",
        "StudyTime": "101500",
        "StudyID": "1",
        "AccessionNumber": "A-1",
    }
    image.update({keyword: value for keyword, value in (usual | attributes).items() if value is not ...})
    return image


def write_dicom(path, pixels=PIXELS, **attributes):
    make_dicom(pixels, **attributes).save_as(path, enforce_file_format=True)
    return path


def program(name):
    """The program's path; the test is skipped without it."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}")


def run_program(name, *arguments):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)


def conformance_errors(path):
    checked = run_program("dciodvfy", path)
    assert "SCImage" in checked.stderr or "ComprehensiveSR" in checked.stderr, checked.stderr
    return [line for line in checked.stderr.splitlines() if "Error" in line]


def report_numbers(item, of=""):
    """Each number by its code. A property's follows its measurement's."""
    found = {}
    for child in item.get("ContentSequence", []):
        if child.ValueType == "NUM":
            name = of + child.ConceptNameCodeSequence[0].CodeValue
            found |= {name: child.MeasuredValueSequence[0].NumericValue} | report_numbers(child, f"{name} ")
        else:
            found |= report_numbers(child)
    return found
