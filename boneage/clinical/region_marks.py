"""The regions' outlines and ages, drawn on the radiograph."""

import base64
import math
from typing import NamedTuple

import cv2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from boneage.clinical.wording.quantities import short_duration
from boneage.clinical.wording.regions import region_name, regions_title
from boneage.imaging.anatomy import moved
from boneage.imaging.frame import Frame, resample
from boneage.imaging.greys import positive_of
from boneage.imaging.regions import Region
from boneage.inference.prediction import Prediction, RegionalAge, RegionalAges

# RGB. Okabe and Ito's colours, lightened to show on black. Each outline has its name too, for print in grey.
COLOURS: dict[Region, tuple[int, int, int]] = {
    "carpals": (250, 235, 90),
    "radius_ulna": (240, 165, 210),
    "metacarpals": (80, 220, 170),
    "phalanges": (125, 200, 250),
}
# In a drawing's units the hand is this long, so that its labels are in proportion however small it is in the image.
_HAND_LENGTH = 400
# A viewer shows the whole image large, so there the units are no coarser than this many to its longer side.
_LAYER_LENGTH = 720
_LABEL_WIDTH, _LABEL_HEIGHT, _GAP = 130, 48, 6
_HALF_LABEL = np.array([_LABEL_WIDTH, _LABEL_HEIGHT]) / 2
# A label would hide these regions, so it stands to their left (-1) or right, with a line that leads in.
_BESIDE: dict[Region, int] = {"carpals": -1, "radius_ulna": 1}
_CLOSE_UP_ROWS = 480


class _View(NamedTuple):
    """The outlines in a drawing's units, and the map from those to the image's pixels."""

    outlines: dict[Region, NDArray]
    to_image: NDArray


def draw_close_up(pixels: NDArray[np.uint8], prediction: Prediction) -> Markup:
    """SVG of the hand alone, upright and with its bones bright, under the regions."""
    assert prediction.regions
    view = _view(prediction.regions, pixels.shape, prediction.turned_degrees)
    centres = _label_centres(view)
    labels = np.array([*centres.values()])
    corners = np.vstack([*view.outlines.values(), labels - _HALF_LABEL, labels + _HALF_LABEL])
    low, high = corners.min(0) - _GAP, corners.max(0) + _GAP
    (left, top), (width, height) = low, high - low

    shape = (_CLOSE_UP_ROWS, round(_CLOSE_UP_ROWS * width / height))
    to_image = view.to_image @ Frame(left + width / 2, top + height / 2, width, height).to_image(shape)
    greys = cv2.convertScaleAbs(
        resample(positive_of(pixels) if prediction.inverted else pixels, to_image, shape, fill=0)
    )
    jpeg = base64.b64encode(cv2.imencode(".jpg", greys, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()).decode()
    box = f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return Markup(
        f'<svg viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}" role="group" aria-label="{regions_title()}">'
        f'<image {box} preserveAspectRatio="none" href="data:image/jpeg;base64,{jpeg}"/>'
        f"{_marks(prediction.regions, view, centres)}</svg>"
    )


def regions_layer(regions: RegionalAges, shape: tuple[int, ...], turned_degrees: float) -> str:
    """An SVG file to lay over the whole image. Its labels read level once the image is turned back by that much."""
    rows, columns = shape
    view = _view(regions, shape, turned_degrees, most_pixels_a_unit=max(shape) / _LAYER_LENGTH)
    corners = moved(np.array([[0, 0], [columns, rows]]), np.linalg.inv(view.to_image))
    centres = {
        region: centre.clip(corners.min(0) + _HALF_LABEL, corners.max(0) - _HALF_LABEL)
        for region, centre in _label_centres(view).items()
    }
    matrix = " ".join(f"{value:.5f}" for value in view.to_image[:2].T.flat)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {columns} {rows}" preserveAspectRatio="none">'
        f'<g transform="matrix({matrix})">{_marks(regions, view, centres)}</g></svg>'
    )


def outline_regions(picture: NDArray[np.uint8], regions: RegionalAges) -> None:
    """Draw the outlines alone into an RGB picture of the whole image."""
    polygons = {age.region: _in_pixels(age, picture.shape).astype(np.int32) for age in regions.ages}
    cv2.polylines(picture, list(polygons.values()), True, (0, 0, 0), 2, cv2.LINE_AA)
    for region, polygon in polygons.items():
        cv2.polylines(picture, [polygon], True, COLOURS[region], 1, cv2.LINE_AA)


def _in_pixels(age: RegionalAge, shape: tuple[int, ...]) -> NDArray:
    return np.multiply(age.outline, (shape[1], shape[0]))


def _view(
    regions: RegionalAges, shape: tuple[int, ...], turned_degrees: float, most_pixels_a_unit: float = math.inf
) -> _View:
    outlines, angle = {age.region: _in_pixels(age, shape) for age in regions.ages}, math.radians(turned_degrees)
    upright = moved(np.vstack(list(outlines.values())), Frame(0, 0, 1, 1, -angle).matrix)
    scale = min(np.ptp(upright, axis=0).max() / _HAND_LENGTH, most_pixels_a_unit)
    to_image = Frame(0, 0, scale, scale, angle).matrix
    return _View({region: moved(each, np.linalg.inv(to_image)) for region, each in outlines.items()}, to_image)


def _label_centres(view: _View) -> dict[Region, NDArray]:
    centres = {region: (each.min(0) + each.max(0)) / 2 for region, each in view.outlines.items()}
    for region, side in _BESIDE.items():
        centres[region][0] += side * (np.ptp(view.outlines[region][:, 0]) / 2 + _GAP + _HALF_LABEL[0])
    return centres


def _marks(regions: RegionalAges, view: _View, centres: dict[Region, NDArray]) -> str:
    """Only our own words and numbers go in, so nothing needs escaping. Black edges keep the lines clear of bone."""
    edges, lines, labels = [], [], []
    for age in regions.ages:
        outline, (x, y) = view.outlines[age.region], centres[age.region]
        colour = "#" + bytes(COLOURS[age.region]).hex()
        path = "M" + " ".join(f"{across:.1f},{down:.1f}" for across, down in outline) + "Z"
        if age.region in _BESIDE:
            side = _BESIDE[age.region]
            inside = outline.mean(0) + np.array([side * np.ptp(outline[:, 0]) / 4, 0])
            path += f"M{x - side * _HALF_LABEL[0]:.1f},{y:.1f} {inside[0]:.1f},{inside[1]:.1f}"
        edges.append(path)
        lines.append(f'<path class="{age.region}" d="{path}" stroke="{colour}"/>')
        labels.append(
            f'<g transform="translate({x:.1f} {y:.1f})"><rect x="{-_LABEL_WIDTH / 2}" y="{-_LABEL_HEIGHT / 2}" '
            f'width="{_LABEL_WIDTH}" height="{_LABEL_HEIGHT}" rx="5" fill-opacity=".75" stroke="{colour}"/>'
            f'<text y="-4" font-size="17" fill="{colour}">{region_name(age)}</text> '
            f'<text y="18" font-size="22" font-weight="bold" fill="#fff">{short_duration(age.months)}</text></g>'
        )
    return (
        f'<g fill="none" stroke-linejoin="round" stroke-width="1.9"><path d="{"".join(edges)}" stroke="#000" '
        f'stroke-width="3.4" stroke-opacity=".6"/>{"".join(lines)}</g>'
        f'<g font-family="Arial, Helvetica, sans-serif" text-anchor="middle">{"".join(labels)}</g>'
    )
