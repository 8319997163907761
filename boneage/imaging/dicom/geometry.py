"""The part of a DICOM image that a viewer shows, and in which proportions."""

from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from boneage.imaging.dicom.header import MALFORMED, numbers
from boneage.imaging.limits import LEAST_SIDE, check_size

# Each holds a pixel's height and then its width.
_PIXEL_SIZES = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio")
_MOST_ASPECT = 4


def is_shown_as_stored(dataset: Dataset) -> bool:
    """Whether the pixels are square, and no shutter hides any."""
    shape = (dataset.Rows, dataset.Columns)
    shown, hidden = within_shutter(dataset, np.broadcast_to(0, shape))
    return _is_square(_aspect(dataset)) and shown.shape == shape and (hidden is None or not hidden.any())


def within_shutter(dataset: Dataset, stored: NDArray) -> tuple[NDArray, NDArray[np.bool_] | None]:
    """The image cut to its Display Shutter (PS3.3 C.7.6.11), and what is still hidden in it.

    A shutter that is malformed, or leaves next to nothing, is ignored.
    """
    if dataset.get("ShutterShape"):
        with suppress(*MALFORMED, cv2.error):
            shown = _opening(dataset, *stored.shape[:2])
            left, top, width, height = cv2.boundingRect(shown)
            if min(width, height) >= LEAST_SIDE:
                box = np.s_[top : top + height, left : left + width]
                return stored[box], shown[box] == 0
    return stored, None


def _opening(dataset: Dataset, rows: int, columns: int) -> NDArray:
    """What all the shapes leave open. Their coordinates count from 1, and a point's row comes first."""
    shapes, shown = str(dataset.ShutterShape).upper(), np.ones((rows, columns), np.uint8)
    if "RECTANGULAR" in shapes:
        edges = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")
        corners = [int(dataset.get(f"Shutter{edge}Edge")) - 1 for edge in edges]
        shown &= cv2.rectangle(np.zeros_like(shown), corners[:2], corners[2:], (1,), cv2.FILLED) > 0
    if "CIRCULAR" in shapes:
        row, column = numbers(dataset, "CenterOfCircularShutter")
        down, across = np.ogrid[1 : rows + 1, 1 : columns + 1]
        # The radius counts pixels along a row.
        distances = np.square((down - row) * _aspect(dataset)), np.square(across - column)
        shown &= distances[0] <= float(dataset.RadiusOfCircularShutter) ** 2 - distances[1]
    if "POLYGONAL" in shapes:
        points = np.reshape(numbers(dataset, "VerticesOfThePolygonalShutter"), (-1, 2))[:, ::-1] - 1
        shown &= cv2.fillPoly(np.zeros_like(shown), [points.clip(-65535, 65535).astype(np.int32)], (1,)) > 0
    return shown


def with_square_pixels(dataset: Dataset, greys: NDArray) -> NDArray:
    """Enlarged along the axis with the coarser pixels."""
    aspect = _aspect(dataset)
    if _is_square(aspect):
        return greys
    rows, columns = round(greys.shape[0] * max(aspect, 1)), round(greys.shape[1] / min(aspect, 1))
    check_size(rows, columns)
    return cv2.resize(greys, (columns, rows), interpolation=cv2.INTER_CUBIC)


def _is_square(aspect: float) -> bool:
    return abs(aspect - 1) < 0.01


def _aspect(dataset: Dataset) -> float:
    """A pixel's height over its width (PS3.3 C.7.6.3.1.7 and 10.7.1.3)."""
    for keyword in _PIXEL_SIZES:
        with suppress(*MALFORMED, ZeroDivisionError):
            height, width = numbers(dataset, keyword)
            if 1 / _MOST_ASPECT <= height / width <= _MOST_ASPECT:
                return height / width
    return 1.0
