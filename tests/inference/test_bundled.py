"""The bundled model on real radiographs. `python -m benchmarks accuracy refusal` measures the whole sets."""

from contextlib import suppress

import cv2
import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import CHANGES, predicted
from benchmarks.regions import pastings, read_hands
from boneage import Predictor, Radiograph, RefusedError, predict_files
from boneage.demo.phantoms import draw_phantom
from boneage.model.folder import BUNDLED
from tests.exports import EXPORTS, eight_bits


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


@pytest.fixture(scope="module")
def original(shared_data):
    return cv2.imread(str(shared_data / "rsna" / "originals" / "1382.png"), 0)


def read(predictor, pixels):
    return predictor.predict(Radiograph(np.ascontiguousarray(pixels)), "male")


def test_it_is_the_best_four_of_five_and_small_enough(predictor):
    assert (len(predictor.manifest.folds), len(predictor.manifest.members)) == (5, 4)
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 48e6


def test_the_rsna_test_images_as_dicom(shared_data, tmp_path):
    rows = predicted(shared_data, tmp_path, "test")
    assert len(rows) == 100 and (rows["status"] == "ok").sum() >= 99
    assert rows["error"].mean() <= 6.8


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_bone_age(name, predictor, original, tmp_path):
    path = EXPORTS[name](tmp_path / "image.dcm", original.astype(np.uint16) * 16)
    assert predictor.predict(path, "male").bone_age_months == pytest.approx(
        read(predictor, original).bone_age_months, abs=1
    )


@pytest.mark.parametrize("name", CHANGES)
def test_any_placement_gives_about_the_same_bone_age_and_is_reported(name, predictor, original):
    changed = read(predictor, CHANGES[name](original))
    assert changed.bone_age_months == pytest.approx(read(predictor, original).bone_age_months, abs=4)
    assert (changed.turned, changed.inverted) == ("turn" in name, name == "inverted")


def test_two_hands_and_part_of_one_are_refused_with_their_reason(predictor, original):
    rows = len(original)
    for reason, pixels in [
        ("two hands", np.hstack([original, original[:, ::-1]])),
        ("wrist is cut off", original[: rows * 7 // 10]),
        ("wrist is cut off", original[: rows // 2]),
        ("fingertips are cut off", original[rows // 4 :]),
        ("fingertips are cut off|no whole hand", original[rows // 2 :]),
    ]:
        with pytest.raises(RefusedError, match=reason):
            read(predictor, pixels)


@pytest.mark.parametrize(("kind", "reason"), [("oblique", "not flat"), ("cast", "a cast"), ("held", "")])
def test_another_hospitals_unreadable_views_are_refused(kind, reason, predictor, shared_data):
    for path in sorted((shared_data / "other-hospital" / kind).glob("*[02468].jpg"))[:4]:
        with pytest.raises(RefusedError, match=reason or None):
            predictor.predict(path, "male")


def test_other_body_parts_are_refused(shared_data, run, tmp_path):
    outcome = run("predict", shared_data / "not-hands", "--sex", "female", "--out", tmp_path / "p.csv")
    assert (pd.read_csv(tmp_path / "p.csv")["status"] == "rejected").mean() >= 0.98, outcome.out


def test_blank_and_noise_images_are_refused(predictor):
    noise = np.random.default_rng(0).integers(0, 256, (600, 500), np.uint8)
    for pixels in (np.zeros_like(noise), noise, cv2.blur(noise, (15, 15))):
        with pytest.raises(RefusedError):
            read(predictor, pixels)


def test_nine_drawn_hands_in_ten_are_refused(predictor):
    answered = []
    for seed in range(20):
        with suppress(RefusedError):
            answered.append(read(predictor, eight_bits(draw_phantom(10 * seed + 15, "male", seed=seed))))
    assert len(answered) <= 2


def test_the_library_and_a_batch_give_a_jpeg_2000_file_one_answer(predictor, original, tmp_path):
    path = EXPORTS["jpeg-2000"](tmp_path / "a.dcm", original.astype(np.uint16) * 16)
    [row] = predict_files(path, tmp_path / "predictions.csv").rows
    assert predictor.predict(path).bone_age_months == pytest.approx(row.bone_age_months, abs=0.01)


def test_each_region_reads_its_own_pixels_and_is_within_a_year(predictor, shared_data):
    hands = read_hands(predictor, shared_data)
    assert np.mean([np.abs(hand.months - hand.label_months) for hand in hands], axis=0).max() <= 12
    host, donor, pasted = pastings(predictor, hands).transpose(1, 2, 0)
    assert (pasted - host)[0].mean() < 0.7 * (donor - host)[0].mean() < -20
    assert np.abs(pasted - host)[3].mean() < 2


def test_a_negative_gives_its_positives_bone_age(predictor, original):
    pixels = cv2.normalize(cv2.resize(original, None, fx=0.4, fy=0.4), None, 0, 255, cv2.NORM_MINMAX)
    pixels[:20, :20], pixels[:20, -20:] = 0, 255  # so that no grey is rounded
    positive, negative = (predictor.predict(each, "male") for each in (pixels, ~pixels))
    assert negative.inverted and not positive.inverted
    assert negative.bone_age_months == pytest.approx(positive.bone_age_months, abs=0.001)
