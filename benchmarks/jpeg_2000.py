"""How far the answer moves because JPEG 2000 is decoded at a lower resolution."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.inputs import converted, full_size_dicom
from benchmarks.measuring import print_header, print_row
from boneage import predict_files
from boneage.demo.phantoms import as_dicom


def run(data: Path, scratch: Path) -> None:
    print_header(
        "JPEG 2000 against uncompressed",
        "both answered",
        "only one",
        "mean shift, months",
        "largest",
        "signed mean",
        "MAE, uncompressed",
        "MAE, JPEG 2000",
    )
    _compare("full-size originals", scratch / "originals", full_size_dicom(data, scratch / "originals", 20))
    _compare("`test-half`, enlarged to full size", scratch / "test", _enlarged_test_set(data, scratch / "test"))


def _enlarged_test_set(data: Path, folder: Path) -> pd.DataFrame:
    """Many more hands than there are originals. Noise stands in for the finest detail, which they lack."""
    folder.mkdir()
    labels, rng = pd.read_csv(data / "rsna" / "test.csv"), np.random.default_rng(0)
    for number, (name, months, male) in enumerate(labels.itertuples(index=False)):
        half = cv2.imread(str(data / "rsna" / "test-half" / f"{name}.jpg"), cv2.IMREAD_GRAYSCALE).astype(np.float32)
        whole = cv2.resize(half, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        pixels = (16 * (whole + rng.normal(0, 1.5, whole.shape))).clip(0, 4095).astype(np.uint16)
        dataset = as_dicom(pixels, name=str(number), sex="male" if male else "female", age_months=months)
        dataset.save_as(folder / f"{number}.dcm", enforce_file_format=True)
    return labels.assign(id=labels.index)


def _compare(name: str, plain: Path, labels: pd.DataFrame) -> None:
    compressed = converted(plain, plain.with_name(f"{plain.name}-j2k"), len(labels), "gdcmconv", "--j2k")
    answers = pd.DataFrame({"plain": _answers(plain), "compressed": _answers(compressed)})
    both = answers.dropna()
    shifts, errors = both["compressed"] - both["plain"], both.sub(labels["boneage"][both.index], axis=0).abs().mean()
    figures = [shifts.abs().mean(), shifts.abs().max(), shifts.mean(), *errors]
    print_row(name, len(both), (answers.count(axis=1) == 1).sum(), *(f"{figure:.2f}" for figure in figures))


def _answers(folder: Path) -> pd.Series:
    rows = predict_files(folder, folder.with_suffix(".csv")).rows
    return pd.Series({int(row.id): row.bone_age_months for row in rows}, dtype=float)
