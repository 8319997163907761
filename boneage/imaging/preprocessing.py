"""From an image to the array that the age networks see. Training and prediction share it."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from boneage.imaging.anatomy import Anatomy
from boneage.imaging.frame import Frame, Reduction, reduce_for, warp
from boneage.imaging.placement import Placement

# Training images are seldom tilted further, and augmentation covers this much.
UPRIGHT_DEGREES = 30
Enlargement = Annotated[float, Field(ge=0.5, le=2)]
Shift = Annotated[float, Field(ge=-0.5, le=0.5)]


class Preprocessing(BaseModel):
    """The settings, which a model folder stores. The defaults are the São Paulo paper's."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: int = Field(default=550, ge=64, le=2048)
    fit: Literal["pad", "stretch"] = "pad"
    # "when-needed" takes an image as it is unless the hand is turned or small in it. "always" cuts out the
    # locator's frame, and "joints" that of the joints, where they were found.
    placement: Literal["when-needed", "always", "joints"] = "when-needed"
    # The part of the square that the networks see: left, top, right and bottom, as fractions.
    crop: tuple[float, float, float, float] = (0, 0, 1, 1)

    # How many of the networks' pixels cover one of the square's: down, and across. It adds no detail, but a network
    # resolves small bones better at a finer stride.
    enlarge: tuple[Enlargement, Enlargement] = (1, 1)
    # Prediction must reduce large images as the training images were reduced, or it shows the networks sharper ones.
    reduction: Reduction = "area"
    # Where the mean and SD are taken. No border or marker reaches the middle.
    greys_from: Literal["frame", "middle"] = "frame"

    @model_validator(mode="after")
    def _crop_is_inside(self) -> Self:
        if min(self.crop) < 0 or max(self.crop) > 1 or min(self.shape) < 32:
            raise ValueError("crop is [left, top, right, bottom], each from 0 to 1, and must leave 32 pixels a side")
        return self

    @property
    def square_shape(self) -> tuple[int, int]:
        """The square's rows and columns, once enlarged."""
        return round(self.size * self.enlarge[0]), round(self.size * self.enlarge[1])

    @property
    def window(self) -> tuple[slice, slice]:
        """The crop's rows and columns."""
        left, top, right, bottom = (round(x) for x in np.multiply(self.crop, self.square_shape[::-1] * 2))
        return slice(top, bottom), slice(left, right)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.window
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def working_size(self) -> int:
        """Images are first halved to within this, which keeps the detail of a hand in a wide field."""
        return max(1400, 3 * self.size)

    def crop_of(self, frame: Frame) -> Frame:
        """Where in the image the crop lies, for a hand in this frame."""
        (rows, columns), square = self.window, frame.squared() if self.fit == "pad" else frame
        middle = [(columns.start + columns.stop) / 2, (rows.start + rows.stop) / 2, 1]
        x, y, _ = square.to_image(self.square_shape) @ middle
        height, width = np.multiply(self.shape, [square.height, square.width]) / self.square_shape
        return replace(square, x=x, y=y, width=width, height=height)

    def shape_of(self, frame: Frame, square_shape: tuple[int, int]) -> tuple[int, int]:
        """The rows and columns that this frame takes of a square."""
        square = frame.squared() if self.fit == "pad" else frame
        rows, columns = np.multiply(square_shape, [frame.height / square.height, frame.width / square.width])
        return max(round(rows), 1), max(round(columns), 1)


@dataclass(frozen=True)
class View:
    """One way of looking at a framed hand. Shifts are shares of the frame's sides."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    mirrored: bool = False
    zoom: Enlargement = 1.0
    widen: Enlargement = 1.0
    degrees: Annotated[float, Field(ge=-180, le=180)] = 0.0
    right: Shift = 0.0
    down: Shift = 0.0


def plain_views(mirror: bool) -> tuple[View, ...]:
    return (View(), View(mirrored=True)) if mirror else (View(),)


@dataclass(frozen=True)
class FramedHand:
    """An image with its bones bright, reduced to the model's resolution."""

    pixels: NDArray[np.float32]
    # Where the hand lies in the original image, and how much smaller `pixels` is: across, and down.
    frame: Frame
    scale: tuple[float, float]
    # Set where the image is taken as it is, as in the paper: its mean and SD before it was reduced.
    whole_greys: tuple[float, float] | None = None


def frame_hand(
    pixels: NDArray[np.uint8], settings: Preprocessing, placement: Placement, anatomy: Anatomy | None = None
) -> FramedHand:
    """The part of the preprocessing that all views share, for an image with its bones bright."""
    whole = Frame.around(pixels)
    as_it_is = (
        settings.placement == "when-needed"
        and abs(placement.degrees) <= UPRIGHT_DEGREES
        and min(placement.frame.width / whole.width, placement.frame.height / whole.height) > 0.65
    )
    frame = whole if as_it_is else placement.frame
    if anatomy and settings.placement == "joints":
        frame = anatomy.frame
    to_image = frame.to_image(settings.shape_of(frame, (settings.size, settings.size)))
    reduced, _ = reduce_for(pixels, to_image, settings.reduction)
    scale = reduced.shape[1] / whole.width, reduced.shape[0] / whole.height
    return FramedHand(reduced, frame, scale, mean_and_sd(pixels) if as_it_is else None)


def network_input(hand: FramedHand, settings: Preprocessing, view: View = View()) -> NDArray[np.float32]:
    """The standardised crop. The image is interpolated once, whatever the view."""
    frame, (rows, columns) = hand.frame, settings.square_shape
    x, y, _ = frame.matrix @ [-view.right, -view.down, 1]
    width, height = frame.width / (view.zoom * view.widen), frame.height / view.zoom
    seen = Frame(x, y, width, height, frame.angle - math.radians(view.degrees))
    shape = settings.shape_of(frame, (rows, columns))
    to_image = np.diag([*hand.scale, 1]) @ seen.to_image(shape)
    greys = warp(hand.pixels, to_image, shape, fill=None if hand.whole_greys else 0, interpolation=cv2.INTER_CUBIC)
    if not hand.whole_greys:
        # So that no marker or collimation border sets the scale.
        low, high = np.percentile(middle_of(greys), [2, 99.5]).tolist()
        greys = greys.clip(low - 0.1 * (high - low), high + 0.3 * (high - low))
    # Dividing by 255 first, as the paper does, changes nothing once the image is standardised.
    mean, sd = (
        mean_and_sd(middle_of(greys)) if settings.greys_from == "middle" else hand.whole_greys or mean_and_sd(greys)
    )
    top, left = (rows - shape[0]) // 2, (columns - shape[1]) // 2
    square = np.zeros((rows, columns), np.float32)
    square[top : top + shape[0], left : left + shape[1]] = (greys - mean) / max(sd, 1e-3)
    return np.ascontiguousarray(square[settings.window][:, :: -1 if view.mirrored else 1])


def middle_of(greys: NDArray) -> NDArray:
    """A sample of the palm and the bases of the fingers, in an upright frame."""
    rows, columns = greys.shape
    return greys[rows // 5 : rows * 3 // 4 + 1 : 2, columns * 3 // 10 : columns * 7 // 10 + 1 : 2]


def mean_and_sd(greys: NDArray) -> tuple[float, float]:
    mean, sd = cv2.meanStdDev(greys)
    return mean.item(), sd.item()
