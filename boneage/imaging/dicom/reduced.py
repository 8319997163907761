"""A JPEG 2000 image at a half, a quarter or less of its size, from the coarse wavelet bands alone.

Each band that is left out saves three quarters of the decoding. But the wavelet mixes neighbouring stored values before
anything can look at them, so an image in which a value is more than a brightness is left to the full decoder.
"""

import io
import re
import struct

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from pydicom import Dataset, uid

from boneage.imaging.dicom.display import display, has_surround
from boneage.imaging.dicom.geometry import is_shown_as_stored
from boneage.imaging.dicom.pixels import stream_of
from boneage.imaging.limits import LEAST_SIDE
from boneage.imaging.streams import JPEG_2000_START, check_jpeg_2000

# The number of wavelet levels in a COD or COC segment of any tile (ITU-T T.800 A.6.1, A.6.2). A match by chance, in the
# coded data, can only cost time.
_LEVELS = re.compile(rb"\xff(?:\x52\0[\x0c-\x2d][\0-\7][\0-\4]...|\x53\0[\x09-\x2a]\0[\0\1])(.)", re.DOTALL)
# A wavelet overshoots a step by less than this share of its height, and in no more than this share of an image.
_MOST_OVERSHOOT, _MOST_AT_STEPS = 0.5, 0.02


def reduced_greys(dataset: Dataset, longest_side: int) -> NDArray[np.uint8] | None:
    """Nearly what `halve` makes of the displayed image on its way to `longest_side`. None if it must be read whole."""
    if not (halvings := _halvings(dataset, longest_side)):
        return None
    stored = _within_bits_stored(dataset, _decode(stream_of(dataset), halvings))
    if stored is None or has_surround(dataset, stored):
        return None
    greys = _centred(display(dataset, _without_ringing(stored)), halvings)
    return greys[: dataset.Rows >> halvings, : dataset.Columns >> halvings]


def _halvings(dataset: Dataset, longest_side: int) -> int:
    """As many as `longest_side` asks for, and the stream allows."""
    sides = (dataset.Rows, dataset.Columns)
    if (
        dataset.file_meta.TransferSyntaxUID not in uid.JPEG2000TransferSyntaxes
        or max(sides) <= longest_side
        or dataset.get("PhotometricInterpretation") not in ("MONOCHROME1", "MONOCHROME2")
        or not dataset.get("PixelData")
        or not (stream := stream_of(dataset)).startswith(JPEG_2000_START)
    ):
        return 0
    check_jpeg_2000(stream, *sides)
    has_offset, components, bits, signed = _layout(stream)
    if has_offset or components != 1 or not 8 <= bits <= 16 or signed != (dataset.get("PixelRepresentation") == 1):
        return 0
    levels = min(map(ord, _LEVELS.findall(stream)), default=0)
    possible = [
        count
        for count in range(1, levels + 1)
        if max(sides) >> (count - 1) > longest_side
        and min(sides) >> count >= LEAST_SIDE
        # Pillow rounds a reduced side to the nearest and OpenJPEG rounds it up. Where they differ, decoding fails.
        and not any(0 < side % 2**count < 2 ** (count - 1) for side in sides)
    ]
    return max(possible) if possible and is_shown_as_stored(dataset) else 0


def _layout(stream: bytes) -> tuple[bool, int, int, bool]:
    """Whether the image is offset on its grid, its components, and the first one's bits and sign (T.800 A.5.1)."""
    left, top, components, depth = struct.unpack_from(">2L16xHB", stream, 16)
    return bool(left or top), components, depth % 128 + 1, depth >= 128


def _decode(stream: bytes, halvings: int) -> NDArray:
    """Pillow makes the values unsigned, and shifts them up to fill 8 or 16 bits. Both are undone."""
    with Jpeg2KImageFile(io.BytesIO(stream)) as image:
        image.reduce = halvings
        image.load()
        filled = np.asarray(image)
    _, _, bits, signed = _layout(stream)
    stored = filled >> (8 * filled.itemsize - bits)
    return (stored - 2 ** (bits - 1)).view(f"i{stored.itemsize}") if signed else stored


def _within_bits_stored(dataset: Dataset, stored: NDArray) -> NDArray | None:
    """Without the overshoot that a stream of more bits lets through. None where those bits hold more than that."""
    span = 2 ** min(int(dataset.get("BitsStored") or 16), 8 * stored.itemsize)
    lowest = -span // 2 if stored.dtype.kind == "i" else 0
    clipped = stored.clip(lowest, lowest + span - 1)
    excess = np.abs(stored - clipped)
    is_overshoot = excess.max() <= _MOST_OVERSHOOT * span and np.count_nonzero(excess) <= _MOST_AT_STEPS * excess.size
    return clipped if is_overshoot else None


def _without_ringing(stored: NDArray) -> NDArray:
    """The wavelet draws a thin line of the opposite shade around a marker, which must not set the grey scale."""
    low, high, *_ = cv2.minMaxLoc(cv2.medianBlur(stored.astype(np.float32), 5))
    return stored.clip(int(low), int(high))


def _centred(greys: NDArray[np.uint8], halvings: int) -> NDArray[np.uint8]:
    """A band's sample lies on the first pixel of its block, and a mean over the block on its middle.

    Linear interpolation moves it there. With the lossless 5/3 wavelet, it also blurs by just what is missing: together,
    the two filters have the variance of the block's mean.
    """
    shift = (1 - 2.0**-halvings) / 2
    taps = np.array([0, 1 - shift, shift])
    return np.asarray(cv2.sepFilter2D(greys, -1, taps, taps, borderType=cv2.BORDER_REPLICATE), np.uint8)
