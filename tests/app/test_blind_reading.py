import re
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import get_args

import numpy as np

from boneage.app import room
from boneage.app.records.worklist import Filter, Selection
from tests.app.rooms import desk_at, hand
from tests.clinical.samples import make_regions
from tests.exports import dicom

CHILD = {"PatientID": "730591", "PatientName": "Zyxwvu^Qponml", "PatientBirthDate": "20160615", "PatientSize": 1.4}
PARTS = ["", "/radiograph", "/overlays/heat-map", "/overlays/regions", "/page", "/sr.dcm", "/sc.dcm"]


def test_every_response_is_the_same_whatever_a_sealed_answer_is(tmp_path, library, monkeypatch):
    """Two rooms differ only in the model's answer for case 2, a later visit of the child of case 1."""
    monkeypatch.setattr(room, "_now", lambda: datetime(2026, 7, 1, tzinfo=UTC))
    readers, predictor = library
    earlier, sealed = hand(tmp_path / "a.dcm", 96, StudyDate="20240615", **CHILD), hand(tmp_path / "b.dcm", **CHILD)
    sorts = get_args(Selection.model_fields["sort"].annotation)
    views = [f"?show={show}" for show in get_args(Filter)] + [f"?sort={sort}&order=asc" for sort in sorts]
    addresses = [f"{page}{view}" for page in ("/", "/cases/2") for view in views]
    addresses += [f"/cases/2{part}" for part in PARTS] + ["/cases/1", "/cases/1/page", "/predictions.csv"]
    addresses += ["/validation", "/state"]

    def responses(name, months):
        shift = {}
        stand_in = SimpleNamespace(predict=lambda radiograph, regions: replace(predictor.predict(radiograph), **shift))
        with desk_at(tmp_path / name, readers, stand_in) as desk:
            desk.add(earlier)
            desk.set_blind(True)
            shift |= {"bone_age_months": months, "lower_months": months - 15, "upper_months": months + 15}
            shift["regions"] = make_regions(100, 100, 100, months)
            sent = {"upload": desk.upload(sealed)}
            desk.set_blind(False)
            sent["details"] = desk.post(2, "details", mother_cm=160)
            sent["signature"] = desk.post(2, "signature", 422, years=10)
            sent |= {address: desk.get(address).content for address in addresses}
            desk.post(2, "blind-reading", years=10)
            return sent, desk.get("/cases/1").text

    (one, revealed), (other, other_revealed) = responses("one", 40.0), responses("other", 140.0)
    assert [address for address in one if one[address] != other[address]] == []
    assert revealed != other_revealed


def test_the_same_pixels_under_another_header_give_nothing_away(desk, tmp_path):
    desk.set_blind(True)
    first = desk.add(hand(tmp_path / "a.dcm", seed=1))
    desk.set_blind(False)
    second = desk.add(hand(tmp_path / "b.dcm", seed=1))
    assert desk.record(second).state == "blind"
    for number in (first, second):
        desk.post(number, "blind-reading", years=10)
    assert [desk.record(number).blind_months for number in (first, second)] == [120, None]


def test_a_reading_after_the_other_hands_answer_is_not_blind(desk, tmp_path):
    desk.set_blind(True)
    numbers = [desk.add(hand(tmp_path / f"{name}.dcm", StudyInstanceUID="1.2.3", **CHILD)) for name in "ab"]
    for number in numbers:
        desk.post(number, "blind-reading", years=10)
    assert [desk.record(number).blind_months for number in numbers] == [120, None]


def test_the_report_compares_the_model_with_first_blind_readings_alone(desk, tmp_path):
    assert "at least 3 blind readings. So far: 0." in desk.get("/validation").text
    desk.post(desk.add(hand(tmp_path / "seen.dcm")), "signature", years=2)
    desk.set_blind(True)
    desk.add(hand(tmp_path / "waiting.dcm"))
    desk.add(dicom(tmp_path / "blank.dcm", np.zeros((300, 300), np.uint16)))
    desk.add(hand(tmp_path / "no-sex.dcm", PatientSex=None))
    errors = []
    for months in range(60, 180, 20):
        number = desk.add(hand(tmp_path / f"child-{months}.dcm", months, age_months=months))
        desk.post(number, "blind-reading", months=months + 5)
        desk.post(number, "blind-reading", 422, months=months)
        desk.post(number, "signature", years=19)
        errors.append(abs(round(desk.record(number).prediction.bone_age_months, 2) - months - 5))
    report = re.sub(r'"data:[^"]*"', "", desk.get("/validation").text)
    assert f"{np.mean(errors):.2f}" in report
    assert "1 of 7 examinations was excluded" in report
    assert "child-" not in report
    summary = desk.folder / "blind-validation" / "report" / "summary.json"
    assert summary.exists()
    desk.post(number, "deletion")
    assert not (desk.folder / "blind-validation").exists()
