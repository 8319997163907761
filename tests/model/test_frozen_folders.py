"""Model folders with the answers that they first gave. The files are never written again.

Commit 1145fcb wrote `trained` and `recalibrated`, which are of version 1.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from boneage import Predictor

FROZEN = Path(__file__).with_name("frozen")


def stored(name, folder):
    """A folder's missing files are those of the versions before it."""
    versions = sorted(each.name for each in FROZEN.glob("version-*") if each.name <= name)
    for each in ("trained", *versions, name):
        shutil.copytree(FROZEN / each, folder, dirs_exist_ok=True)
    return Predictor(folder)


@pytest.mark.parametrize("name", ["trained", "recalibrated", "version-2", "version-4"])
def test_a_stored_folder_keeps_its_identity_and_its_answers(name, tmp_path):
    predictor, answers = stored(name, tmp_path), pd.read_csv(FROZEN / "answers.csv").query("folder == @name")
    assert len(answers) == 3
    for answer in answers.itertuples():
        result = predictor.predict(FROZEN / answer.image, answer.sex)
        assert result.model == answer.model
        for key in ("bone_age_months", "lower_months", "upper_months"):
            # The images span all greys already, since 1145fcb did not stretch those of a PNG.
            assert getattr(result, key) == pytest.approx(getattr(answer, key), abs=0.05)


def test_a_stored_folder_of_version_3_keeps_its_regional_ages(tmp_path):
    result = stored("version-3", tmp_path).predict(FROZEN / "phantom-1.png", "male", regions=True)
    assert result.model == "synthetic-phantom-9543a259c5" and result.regions.usual_range_months == 40.2
    assert [age.months for age in result.regions.ages] == pytest.approx([47.83, 64.68, 146.51, 52.02], abs=0.5)
