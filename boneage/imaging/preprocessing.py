"""From an image to the array that the age networks see. Training and prediction both call `preprocess`."""

from dataclasses import replace
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from boneage.imaging.frame import Frame, resample
from boneage.imaging.placement import Placement

# Training images are seldom tilted further, and augmentation covers this much.
UPRIGHT_DEGREES = 30


class Preprocessing(BaseModel):
    """The settings, which a model folder stores. The defaults are the São Paulo paper's."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: int = Field(default=550, ge=64, le=2048)
    fit: Literal["pad", "stretch"] = "pad"
    # "when-needed" takes an image as it is unless the hand is turned or small in it.
    placement: Literal["when-needed", "always"] = "when-needed"
    # The part of the square that the networks see: left, top, right and bottom, as fractions.
    crop: tuple[float, float, float, float] = (0, 0, 1, 1)

    @model_validator(mode="after")
    def _crop_is_inside(self) -> Self:
        if min(self.crop) < 0 or max(self.crop) > 1 or min(self.shape) < 32:
            raise ValueError("crop is [left, top, right, bottom], each from 0 to 1, and must leave 32 pixels a side")
        return self

    @property
    def window(self) -> tuple[slice, slice]:
        """The crop's rows and columns."""
        left, top, right, bottom = (round(edge * self.size) for edge in self.crop)
        return slice(top, bottom), slice(left, right)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.window
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def working_size(self) -> int:
        """Images are first halved to within this, which keeps the detail of a hand in a wide field."""
        return max(1400, 3 * self.size)

    def crop_of(self, square: Frame) -> Frame:
        """Where in the image the crop of this square lies."""
        rows, columns = self.window
        middle = [(columns.start + columns.stop) / 2, (rows.start + rows.stop) / 2, 1]
        x, y, _ = square.to_image((self.size, self.size)) @ middle
        height, width = np.multiply(self.shape, [square.height, square.width]) / self.size
        return replace(square, x=x, y=y, width=width, height=height)


def preprocess(
    pixels: NDArray[np.uint8], settings: Preprocessing, placement: Placement
) -> tuple[NDArray[np.float32], Frame]:
    """The standardised square, before its crop, and where it lies in the image."""
    if placement.inverted:
        pixels = 255 - pixels
    whole = Frame.around(pixels)
    as_it_is = (
        settings.placement == "when-needed"
        and abs(placement.degrees) <= UPRIGHT_DEGREES
        and min(placement.frame.width / whole.width, placement.frame.height / whole.height) > 0.65
    )
    frame = whole if as_it_is else placement.frame
    square = frame.squared() if settings.fit == "pad" else frame
    shape = (
        max(round(settings.size * frame.height / square.height), 1),
        max(round(settings.size * frame.width / square.width), 1),
    )
    view = resample(pixels, frame.to_image(shape), shape, fill=None if as_it_is else 0, interpolation=cv2.INTER_CUBIC)
    if not as_it_is:
        view = _within_the_hands_range(view)
    # Dividing by 255 first, as the paper does, changes nothing once the image is standardised.
    mean, deviation = (figure.item() for figure in cv2.meanStdDev(pixels if as_it_is else view))
    top, left = ((settings.size - side) // 2 for side in shape)
    padded = np.zeros((settings.size, settings.size), np.float32)
    padded[top : top + shape[0], left : left + shape[1]] = (view - mean) / max(deviation, 1e-3)
    return padded, square


def _within_the_hands_range(view: NDArray[np.float32]) -> NDArray[np.float32]:
    """Clip to the greys of the frame's middle, so that no marker or collimation border sets the scale."""
    rows, columns = view.shape
    middle = view[rows // 5 : rows * 3 // 4 + 1 : 2, columns * 3 // 10 : columns * 7 // 10 + 1 : 2]
    low, high = np.percentile(middle, [2, 99.5]).tolist()
    return view.clip(low - 0.1 * (high - low), high + 0.3 * (high - low))
