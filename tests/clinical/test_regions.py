import base64
import re
import subprocess
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from boneage.clinical.case_report import render_case_page, write_case_report
from boneage.clinical.dicom_results import build_results
from boneage.clinical.dicom_source import read_source
from boneage.clinical.region_marks import draw_close_up, regions_layer
from boneage.clinical.wording.regions import word_regions
from boneage.imaging.anatomy import CARPUS
from tests.browser import open_in_browser
from tests.clinical.samples import make_case, make_regions, program, with_regions, write_dicom
from tests.skeleton import POINTS

SHAPE = (900, 700)


def placed(degrees, size, mirrored=False):
    """The skeleton's landmarks in an image of SHAPE, turned clockwise."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    upright = (POINTS - (100, 110)) * (-size if mirrored else size, size)
    return upright @ [[cos, sin], [-sin, cos]] + np.array(SHAPE[::-1]) / 2


def outline(svg, region):
    path = svg.find(f".//{{*}}path[@class='{region}']").get("d").partition("Z")[0]
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), np.float32)


def labels(svg):
    """Each one's corners."""
    for group in svg.findall(".//{*}rect/.."):
        x, y, width, height = (float(group[0].get(name)) for name in ("x", "y", "width", "height"))
        yield np.array(re.findall(r"-?[\d.]+", group.get("transform")), float) + np.add(
            [x, y], [[0], [1]] * np.array([width, height])
        )


def test_disagreement_names_the_two_furthest_regions():
    assert word_regions(make_regions(100, 110, 124, 112)).disagreement == ""
    words = word_regions(make_regions(100, 110, 125, 112))
    assert "carpals 8 years 4 months, metacarpals 10 years 5 months" in words.disagreement
    assert "no diagnosis" in words.disagreement and len(words.notes) == 1


def test_mature_carpals_are_marked_and_not_compared():
    assert word_regions(make_regions(120, 190, 195, 200, mature=True)).disagreement == ""
    words = word_regions(make_regions(120, 170, 195, 200, mature=True))
    assert "radius and ulna 14 years 2 months, phalanges 16 years 8 months" in words.disagreement
    assert ("carpals", "Carpals*", "10 years") in words.ages and words.notes[1].startswith("* The carpals are mature")


@pytest.mark.parametrize(
    ("degrees", "size", "mirrored", "inverted"),
    [(0, 4, False, False), (90, 4, True, False), (-135, 1, False, True), (180, 2, True, True)],
)
def test_the_close_up_is_upright_with_its_labels_apart(degrees, size, mirrored, inverted):
    points, pixels = placed(degrees, size, mirrored), np.zeros(SHAPE, np.uint8)
    cv2.circle(pixels, points[CARPUS].round().astype(int).tolist(), 2 * size, (255,), cv2.FILLED)
    regions = make_regions(100, 110, 120, 130, points=points, shape=SHAPE)
    prediction = replace(make_case().prediction, regions=regions, turned_degrees=degrees, inverted=inverted)
    svg = ElementTree.fromstring(draw_close_up(~pixels if inverted else pixels, prediction))

    left, top, width, height = map(float, svg.get("viewBox").split())
    jpeg = base64.b64decode(svg.find("image").get("href").partition(",")[2])
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    bright = np.argwhere(picture > 128)[:, ::-1] / picture.shape[::-1] * (width, height) + (left, top)
    assert len(bright) and all(cv2.pointPolygonTest(outline(svg, "carpals"), each, False) > 0 for each in bright)
    downwards = [outline(svg, name)[:, 1].mean() for name in ("phalanges", "metacarpals", "carpals", "radius_ulna")]
    assert downwards == sorted(downwards) and downwards[-1] - downwards[0] > height / 2
    boxes = np.array([*labels(svg)])
    assert len(boxes) == 4 and (boxes > (left, top)).all() and (boxes < (left + width, top + height)).all()
    assert all((np.maximum(a[0], b[0]) > np.minimum(a[1], b[1])).any() for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_the_layer_lies_on_the_image_and_keeps_its_labels_inside(degrees):
    points = placed(degrees, 4)
    regions = make_regions(100, 110, 120, 130, points=points - points.min(0), shape=SHAPE)
    svg = ElementTree.fromstring(regions_layer(regions, SHAPE, degrees))
    matrix = np.array(re.findall(r"-?[\d.]+", svg[0].get("transform")), float).reshape(3, 2)
    for age in regions.ages:
        drawn = outline(svg, age.region) @ matrix[:2] + matrix[2]
        np.testing.assert_allclose(drawn, np.multiply(age.outline, SHAPE[::-1]), atol=0.5)
    corners = np.vstack([*labels(svg)]) @ matrix[:2] + matrix[2]
    assert (corners > -0.5).all() and (corners < np.add(SHAPE[::-1], 0.5)).all()


def test_the_page_explains_its_regions_and_warns_only_of_a_disagreement():
    agreeing = render_case_page(with_regions(make_case(), 100, 110, 112, 114))
    assert "8 y 4 m" in agreeing and "not a rating of those bones" in agreeing and "disagree" not in agreeing
    assert not re.search(r"(src|href)=\"(?!data:)|https?:", agreeing)
    assert "The regions disagree" in render_case_page(with_regions(make_case(reader=96.0), 70, 110, 112, 114))
    assert "egional age" not in render_case_page(make_case())


def test_a_full_page_with_regions_prints_on_one_sheet(tmp_path):
    case = replace(make_case(height_cm=132), weight_kg=28, mother_cm=160, father_cm=175)
    path = write_case_report(with_regions(case, 170, 100, 131, 140, mature=True), tmp_path, language="pt-BR")
    open_in_browser(path, tmp_path / "page.pdf")
    printed = subprocess.check_output([program("pdftotext"), tmp_path / "page.pdf", "-"], text=True)
    assert all(text in printed for text in ("Carpo*", "10a 11m", "As regiões divergem")) and printed.count("\f") == 1


def test_the_dicom_picture_outlines_the_regions_and_is_another_object(tmp_path):
    case = make_case(write_dicom(tmp_path / "hand.dcm"), pixels=np.zeros((640, 512), np.uint8))
    regional = with_regions(case, 100, 110, 120, 130)
    plain, outlined = (build_results(each, read_source(case.path))[1] for each in (case, regional))
    changed = np.argwhere((plain.pixel_array[:640, :512] != outlined.pixel_array[:640, :512]).any(2))[:, ::-1]
    corners = np.vstack([age.outline for age in regional.prediction.regions.ages]) * (512, 640)
    np.testing.assert_allclose([changed.min(0), changed.max(0)], [corners.min(0), corners.max(0)], atol=3)
    assert plain.SOPInstanceUID != outlined.SOPInstanceUID
