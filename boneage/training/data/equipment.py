"""What other detectors, vendors' processing, scanners and archives would have made of a radiograph.

Each step takes an image whose hand spans about 0 to 1, and `unit`, the pixels in a hundredth of the frame's height.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

type Image = NDArray[np.float32]
type Step = Callable[[Image, float, Generator], Image]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def through_equipment(image: Image, unit: float, rng: Generator) -> Image:
    """The image after a random few of the steps, in the order in which real ones occur."""
    for chance, step in STEPS:
        if rng.random() < chance:
            image = step(image, unit, rng).astype(np.float32, copy=False)
    return image


def _uneven_exposure(image: Image, unit: float, rng: Generator) -> Image:
    """The heel effect, scatter, or a light box that is brighter on one side."""
    gain, offset = (_resized(rng.standard_normal((3, 3), np.float32), image.shape) for _ in range(2))
    return image * np.exp(rng.uniform(0, 0.2) * gain) + rng.uniform(0, 0.12) * offset


def _lost_resolution(image: Image, unit: float, rng: Generator) -> Image:
    if rng.random() < 0.5:
        return _blurred(image, unit * rng.uniform(0.1, 0.42))
    factor = min(rng.uniform(1.1, 2.6) / unit, 1)  # 110 to 260 pixels to the frame
    small = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return _resized(small, image.shape, int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])))


def _noise(image: Image, unit: float, rng: Generator) -> Image:
    """Quantum mottle or film grain: white or coarse, even or following the exposure."""
    noise = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.4:
        noise = _blurred(noise, unit * rng.uniform(0.15, 0.35))
        noise *= 0.6 / noise.std()
    if rng.random() < 0.4:
        noise *= 1 + rng.uniform(-0.7, 0.7) * (2 * image.clip(0, 1) - 1)
    return image + log_uniform(rng, 0.004, 0.06) * noise


def _band_gains(image: Image, unit: float, rng: Generator) -> Image:
    """Unsharp masking and its multi-scale successors, which also lift faint detail more than strong edges."""
    result, power = image, rng.uniform(0.65, 1) if rng.random() < 0.35 else 1
    for _ in range(rng.integers(1, 4)):
        detail = image - _blurred(image, unit * log_uniform(rng, 0.2, 6))
        if power < 1:
            detail *= (np.abs(detail) / 0.05 + 0.1) ** (power - 1)
        result = result + (log_uniform(rng, 0.2, 2.2) if rng.random() < 0.8 else -rng.uniform(0, 0.45)) * detail
    return result


def _local_contrast(image: Image, unit: float, rng: Generator) -> Image:
    tiles, levels = int(rng.integers(3, 13)), rng.uniform(90, 190)
    equalised = cv2.createCLAHE(log_uniform(rng, 1, 5), (tiles, tiles)).apply(_as_bytes(image, levels))
    low, high = np.percentile(equalised[::4, ::4], [5, 99]).tolist()
    return (equalised.astype(np.float32) - low) / max(high - low, 1)


def _tone_curve(image: Image, unit: float, rng: Generator) -> Image:
    """A gamma with a random rising curve on top, such as a film's toe and shoulder."""
    greys = np.linspace(-0.3, 1.5, 1024)
    slopes = np.exp(np.interp(greys, np.linspace(-0.1, 1.1, 5), rng.normal(0, rng.uniform(0, 0.5), 5)))
    curve = np.cumsum(slopes * (greys.clip(0) + 0.1) ** (log_uniform(rng, 0.5, 2) - 1))
    black, white = np.interp([0, 1], greys, curve)
    table = ((curve - black) / (white - black)).astype(np.float32)
    return table.take(((image + 0.3) * (1023 / 1.8) + 0.5).astype(np.int32), mode="clip")


def _clipping(image: Image, unit: float, rng: Generator) -> Image:
    """A window that turns soft tissue black, or the wrist white."""
    low, high = np.percentile(image[::4, ::4], [rng.uniform(35, 78), rng.uniform(95, 100)]).tolist()
    return image.clip(min(low, 0.5) if rng.random() < 0.8 else None, max(high, 0.75) if rng.random() < 0.4 else 9)


def _screen(image: Image, unit: float, rng: Generator) -> Image:
    """The lines of an anti-scatter grid, or the dots of a printed plate."""
    rows, columns = (np.arange(side, dtype=np.float32) for side in image.shape)
    angle, frequency = rng.choice([0, math.pi / 4, rng.uniform(0, math.pi)]), rng.uniform(2, 9) / unit
    pattern = sum(
        np.sin(np.add.outer(rows * (frequency * math.cos(turn)), columns * (frequency * math.sin(turn))))
        for turn in (angle + math.pi / 2 * rng.permutation(2)[: rng.integers(1, 3)]).tolist()
    )
    return image + log_uniform(rng, 0.005, 0.04) * pattern


def _marks(image: Image, unit: float, rng: Generator) -> Image:
    """Side markers, burnt-in text, labels and scratches."""
    mask = np.zeros(image.shape, np.uint8)
    for _ in range(rng.integers(1, 4)):
        place, kind = rng.uniform(0, image.shape[::-1]), rng.random()
        if kind < 0.6:
            text = "".join(rng.choice(list("LRDEPA0123456789"), rng.choice([1, 1, 2, 6])))
            size, weight = unit * rng.uniform(0.08, 0.25), int(rng.integers(1, 3))
            cv2.putText(mask, text, place.astype(int).tolist(), cv2.FONT_HERSHEY_SIMPLEX, size, (255,), weight)
        elif kind < 0.85:
            start, end = np.array([place, place + unit * rng.uniform(2, 16, 2)], int).tolist()
            cv2.rectangle(mask, start, end, (255,), cv2.FILLED)
        else:
            start, end = np.array([place, place + unit * rng.normal(0, 30, 2)], int).tolist()
            cv2.line(mask, start, end, (int(rng.uniform(20, 120)),), 1, cv2.LINE_AA)
    return image + (rng.uniform(-0.2, 1.6) - image) * (mask / np.float32(255))


def _borders(image: Image, unit: float, rng: Generator) -> Image:
    """Collimation, or the margin of a film or a page. It stays clear of the hand's middle."""
    rows, columns = image.shape
    left, right, top, bottom = rng.uniform(0, [0.1, 0.1, 0.05, 0.1]) * (rng.random(4) < 0.75)
    corners = np.array([[left, top], [1 - right, top], [1 - right, 1 - bottom], [left, 1 - bottom]])
    field = np.zeros(image.shape, np.uint8)
    cv2.fillConvexPoly(field, ((corners + rng.normal(0, 0.008, (4, 2))) * [columns, rows]).astype(np.int32), (1,))
    return np.where(field, image, np.float32(rng.choice([-0.3, 1.5, rng.uniform(-0.3, 1.5)])))


def _compression(image: Image, unit: float, rng: Generator) -> Image:
    """Few grey levels, or JPEG at the size and the contrast at which it was stored. A faint hand loses most."""
    levels = log_uniform(rng, 30, 190)
    if rng.random() < 0.2:
        return np.rint(image * levels) / levels
    factor = max(rng.uniform(3, 9) / unit, 1)  # 300 to 900 pixels to the frame
    large = cv2.resize(_as_bytes(image, levels), None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    _, stored = cv2.imencode(".jpg", large, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(30, 90))])
    decoded = cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE)
    assert decoded is not None
    return _resized(decoded, image.shape, cv2.INTER_AREA) / np.float32(levels) - 0.15


def _as_bytes(image: Image, levels: float) -> NDArray[np.uint8]:
    return ((image + 0.15) * levels + 0.5).clip(0, 255).astype(np.uint8)


def _blurred(image: Image, sigma: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _resized(image: NDArray, shape: tuple[int, ...], interpolation: int = cv2.INTER_CUBIC) -> NDArray:
    return cv2.resize(image, shape[::-1], interpolation=interpolation)


STEPS: tuple[tuple[float, Step], ...] = (
    (0.25, _uneven_exposure),
    (0.22, _lost_resolution),
    (0.3, _noise),
    (0.4, _band_gains),
    (0.18, _local_contrast),
    (0.5, _tone_curve),
    (0.22, _clipping),
    (0.05, _screen),
    (0.25, _marks),
    (0.2, _borders),
    (0.28, _compression),
)
