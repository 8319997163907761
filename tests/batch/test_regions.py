import json
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from boneage import Predictor, predict_files, validate
from boneage.batch.journal import Journal, JournalEntry
from boneage.demo import MODEL
from boneage.model.folder import BUNDLED, REGIONAL
from tests.batch.batches import hand, predict, read
from tests.clinical.samples import give_regions, make_case, with_regions
from tests.exports import dicom

REGIONAL_COLUMNS = ["carpals_months", "radius_ulna_months", "metacarpals_months", "phalanges_months"]


@pytest.fixture
def asked(monkeypatch):
    monkeypatch.setattr("boneage.batch.run.REGIONAL", "ensemble.onnx")
    return give_regions(monkeypatch, 90.0, 100.126, 110.0, 120.0)


def test_the_bundled_model_gives_the_librarys_regional_ages(shared_data, run, tmp_path):
    image = shared_data / "rsna" / "originals" / "1382.png"
    outcome = run("predict", image, "--sex", "male", "--regions", "--out", tmp_path / "p.csv", "--reports", tmp_path)
    assert outcome.status == 0, outcome.err
    expected = [age.months for age in Predictor().predict(image, "male", regions=True).regions.ages]
    assert pd.read_csv(tmp_path / "p.csv").loc[0, REGIONAL_COLUMNS].tolist() == pytest.approx(expected, abs=0.01)
    assert "Radius and ulna" in (tmp_path / "1382.html").read_text(encoding="utf-8")


def test_a_second_run_adds_the_columns_and_later_ones_repeat_no_work(images, asked):
    dicom(images / "blank.dcm", 0 * hand())
    _, plain = predict(images)
    assert asked == [False] * 5
    summary, rows = predict(images, regions=True)
    assert list(rows.columns) == list(summary.predictions.columns) == [*plain.columns, *REGIONAL_COLUMNS]
    pd.testing.assert_frame_equal(rows[plain.columns], plain)
    assert rows[REGIONAL_COLUMNS].to_numpy().tolist() == [["90.00", "100.13", "110.00", "120.00"]] * 4 + [[""] * 4]
    pd.testing.assert_frame_equal(predict(images, regions=True)[1], rows)
    pd.testing.assert_frame_equal(predict(images)[1], plain)
    assert asked == [False] * 5 + [True] * 4


def test_pages_show_regions_that_the_table_does_not(images, asked, tmp_path):
    _, plain = predict(images)
    _, rows = predict(images, reports=tmp_path / "pages")
    assert list(rows.columns) == list(plain.columns)
    first = (tmp_path / "pages" / "0.html").read_text(encoding="utf-8")
    assert "7 y 6 m" in first
    assert predict(images, reports=tmp_path / "again")[0].reused == 4
    assert (tmp_path / "again" / "0.html").read_text(encoding="utf-8") == first


def test_shards_give_the_same_rows_and_validate_takes_the_whole_hands_age(images, asked, tmp_path):
    _, whole = predict(images, regions=True)
    shards = [tmp_path / f"s{index}.csv" for index in range(2)]
    for index, shard in enumerate(shards):
        predict_files(images, shard, model=MODEL, regions=True, shard=(index, 2))
    pd.testing.assert_frame_equal(pd.concat(map(read, shards)).sort_index(), whole)
    readings = pd.DataFrame({"id": whole["id"], "bone_age_months": whole["bone_age_months"].astype(float) + 2})
    readings.to_csv(tmp_path / "readings.csv", index=False)
    validate(shards, tmp_path / "report", reference=tmp_path / "readings.csv")
    assert json.loads((tmp_path / "report" / "summary.json").read_text())["overall"]["mae"] == pytest.approx(2)


def test_a_model_without_regions_refuses_the_option_and_writes_pages_without_them(images, run, tmp_path):
    command = ["predict", images, "--out", tmp_path / "out" / "p.csv", "--model", MODEL, "--reports", tmp_path / "out"]
    outcome = run(*command, "--regions")
    assert outcome.status == 2 and "gives no regional ages" in outcome.err and not (tmp_path / "out").exists()
    assert run(*command).status == 0
    assert "Carpals" not in (tmp_path / "out" / "0.html").read_text(encoding="utf-8")


def test_a_damaged_regional_network_stops_the_run(images, run, tmp_path):
    shutil.copytree(BUNDLED, tmp_path / "model")
    (tmp_path / "model" / REGIONAL).write_bytes(b"half")
    outcome = run("predict", images, "--out", tmp_path / "p.csv", "--model", tmp_path / "model", "--regions")
    assert outcome.status == 1 and f"{REGIONAL} is damaged" in outcome.err and not (tmp_path / "p.csv").exists()


def test_the_journal_keeps_regions_and_reads_an_entry_that_does_not_name_them(tmp_path):
    entry = JournalEntry.of(with_regions(make_case(), 170, 180, 190, 200, mature=True).prediction, "pixels")
    with Journal(tmp_path / "p.csv") as journal:
        journal.put("a", "inputs", entry)
        assert journal.get("a", "inputs") == entry
    with closing(sqlite3.connect(journal.path)) as database, database:
        stored = json.loads(database.execute("SELECT entry FROM entries").fetchone()[0])
        del stored["prediction"]["regions"]
        database.execute("UPDATE entries SET entry = ?", [json.dumps(stored)])
    with journal:
        assert journal.get("a", "inputs").prediction == make_case().prediction
