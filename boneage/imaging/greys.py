"""Stored pixel values -> 8-bit grey levels, on a scale that the anatomy sets."""

import cv2
import numpy as np
from numpy.typing import NDArray

from boneage.imaging.radiograph import RefusedError

_QUANTILES = np.linspace(0, 1, 201)
# A stretch of this share of the range, with no pixels in it, parts a marker or a border from the anatomy.
_GAP = 0.35


def sample_of(pixels: NDArray) -> NDArray:
    """About 128 x 128 of the pixels, for statistics."""
    return pixels[:: max(pixels.shape[0] // 128, 1), :: max(pixels.shape[1] // 128, 1)]


def stretch(pixels: NDArray[np.uint8] | NDArray[np.uint16]) -> NDArray[np.uint8]:
    """Values that are already the greys to show, on the scale of every other source."""
    return to_8_bits(pixels, np.arange(256.0**pixels.itemsize))


def to_8_bits(stored: NDArray, shown: NDArray[np.floating], padding: NDArray[np.bool_] | None = None) -> NDArray:
    """`shown` gives the brightness of each possible stored value, and `padding` marks those that are no image."""
    sample = sample_of(stored).ravel()
    if padding is not None:
        sample = sample[~padding[sample]]
    low, high = _anatomy_range(shown[sample]) if sample.size else (0.0, 1.0)
    table = np.rint((shown - low) * (255 / max(high - low, 1e-9))).clip(0, 255).astype(np.uint8)
    blank = np.zeros(len(table), bool) if padding is None else padding.copy()
    # A digital shutter is padding that was not declared: one value, beyond any of the anatomy's, around the image.
    rim = _rim(stored)
    shutter = np.bincount(rim).argmax()
    blank[shutter] |= not low <= shown[shutter] <= high and (rim == shutter).mean() > 0.5
    if (blank | (table == 0) | (table == 255))[rim].mean() > 0.5:
        table = table.clip(1, 254)  # so that `positive_of` can tell a blank surround from a negative's densest bone
    table[blank] = 0
    # In bands, since `take` widens its indices to 64 bits: these stay in the cache.
    greys = np.empty(stored.shape, np.uint8)
    for row in range(0, len(stored), 32):
        table.take(stored[row : row + 32], out=greys[row : row + 32], mode="wrap")
    return greys


def positive_of(negative: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A blank surround stays black."""
    return ~negative * (negative > 0) if (_rim(negative) == 0).mean() > 0.5 else ~negative


def _rim(pixels: NDArray) -> NDArray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _anatomy_range(values: NDArray) -> tuple[float, float]:
    """The range of the values, less any cluster that stands far apart and is flatter than the rest."""
    levels = np.quantile(values, _QUANTILES, method="nearest")
    low, high = levels[0], levels[-1]
    while len(levels) > 8 and np.diff(levels).max() > _GAP * np.ptp(levels):
        gap = np.diff(levels).argmax() + 1
        darker, brighter = levels[:gap], levels[gap:]
        # Distinct levels, since a blank surround may fill far more of the image than the hand does.
        levels = max(darker, brighter, key=lambda side: len(np.unique(side)) * np.ptp(side))
        if not np.ptp(levels):
            break
        # The margin keeps what was left out distinct from the anatomy's edge.
        margin = 0.15 * np.ptp(levels)
        low, high = max(low, levels[0] - margin), min(high, levels[-1] + margin)
    return float(low), float(high)


def from_colour(rgb: NDArray) -> NDArray[np.uint16]:
    """Grey that was stored as colour. A coloured marker or a tinted film is fine; a photograph is not."""
    sample = sample_of(rgb).reshape(-1, 3).astype(np.float64)
    sample /= max(sample.max(), 1)
    spread = np.ptp(sample, axis=1)
    tinted = (spread > 0.05).mean() > 0.25 and _is_tint(sample)
    if (spread > 0.2).mean() > 0.25 and not tinted:
        raise RefusedError("a colour image, not a radiograph")
    deep = np.ascontiguousarray(rgb, np.uint16) << (16 - 8 * rgb.itemsize)
    if not tinted:
        return np.asarray(cv2.cvtColor(deep, cv2.COLOR_RGB2GRAY), np.uint16)
    # A tint's strongest channel has the finest steps, unless it is burnt out where the others are not.
    burnt = (sample == sample.max(axis=0)).mean(axis=0)
    return deep[..., np.argmax(sample.std(axis=0) * (burnt <= burnt.min() + 0.005))].astype(np.uint16, copy=False)


def _is_tint(colours: NDArray) -> bool:
    """Whether the brightness varies, and decides the colour."""
    brightness = colours.mean(axis=1)
    powers = np.vander(brightness, 3)
    residuals = colours - powers @ np.linalg.lstsq(powers, colours)[0]
    return bool(brightness.std() > 0.03 and (np.ptp(residuals, axis=1) > 0.1).mean() < 0.15)
