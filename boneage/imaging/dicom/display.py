"""DICOM stored values -> grey levels, in the order of PS3.3 C.11 and PS3.4 N.2: modality, VOI, polarity."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from boneage.imaging.dicom.header import MALFORMED, numbers
from boneage.imaging.greys import from_colour, sample_of, stretch, to_8_bits


def display(dataset: Dataset, stored: NDArray) -> NDArray[np.uint8]:
    """Each step works on the table of possible stored values; only the last touches the pixels."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)[..., :3]
    stored = stored.astype(stored.dtype.newbyteorder("="), copy=False)
    if stored.ndim == 3:
        return stretch(from_colour(stored))

    codes = stored.view(f"u{stored.itemsize}")
    return to_8_bits(codes, *_brightness(dataset, stored))


def has_surround(dataset: Dataset, stored: NDArray) -> bool:
    """Whether padding, or one value around the image, is bright or stands far from the image's own values."""
    codes = stored.view(f"u{stored.itemsize}")
    shown, flat = _brightness(dataset, stored)
    rim = np.bincount(np.concatenate([codes[0], codes[-1], codes[:, 0], codes[:, -1]]))
    flat[rim.argmax()] |= rim.max() > rim.sum() / 4
    sample = sample_of(codes).ravel()
    surround, image = shown[sample[flat[sample]]], shown[sample[~flat[sample]]]
    if not surround.size or not image.size:
        return bool(surround.size)
    low, middle, high = np.quantile(image, [0.05, 0.5, 0.95])
    return bool(surround.max() > middle or surround.min() < low - (high - low) / 2)


def _brightness(dataset: Dataset, stored: NDArray) -> tuple[NDArray, NDArray[np.bool_]]:
    """How bright each possible stored value is shown, and which of them are padding."""
    codes = stored.view(f"u{stored.itemsize}")
    values = np.arange(256**stored.itemsize, dtype=codes.dtype).view(stored.dtype).astype(np.float64)
    padding = _padding(dataset, values)
    values = _modality(dataset, values)
    edges = _edges(sample_of(codes), values, padding)
    shown = next((voi for voi in _vois(dataset, values) if _shows(voi, edges)), values)
    # Presentation LUT Shape restates what MONOCHROME1 means; the two together are one inversion.
    if dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        shown = -shown
    return shown, padding


def _padding(dataset: Dataset, values: NDArray) -> NDArray[np.bool_]:
    with suppress(*MALFORMED):
        ends = [dataset.PixelPaddingValue, dataset.get("PixelPaddingRangeLimit", dataset.PixelPaddingValue)]
        # Writers mix up US and SS here.
        low, high = np.sort(np.array(ends).astype(np.int16 if values.min() < 0 else np.uint16))
        return (values >= low) & (values <= high)
    return np.zeros(len(values), bool)


def _modality(dataset: Dataset, values: NDArray) -> NDArray:
    if dataset.get("ModalityLUTSequence"):
        return _look_up(dataset.ModalityLUTSequence[0], values, dataset)
    slope, intercept = (sum(numbers(dataset, f"Rescale{part}")[:1]) for part in ("Slope", "Intercept"))
    return values * (slope or 1) + intercept


def _vois(dataset: Dataset, values: NDArray) -> Iterator[NDArray]:
    """Each well-formed VOI LUT and window, the preferred first."""
    for item in dataset.get("VOILUTSequence") or []:
        with suppress(*MALFORMED):
            yield _look_up(item, values, dataset)
    with suppress(*MALFORMED):
        function = dataset.get("VOILUTFunction")
        for centre, width in zip(numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth"), strict=False):
            if width > 1 or (width > 0 and function in ("LINEAR_EXACT", "SIGMOID")):
                if function == "SIGMOID":
                    yield np.tanh(2 * (values - centre) / width)
                elif function == "LINEAR_EXACT":
                    yield ((values - centre) / width).clip(-0.5, 0.5)
                else:
                    yield ((values - centre + 0.5) / (width - 1)).clip(-0.5, 0.5)


def _look_up(item: Dataset, values: NDArray, dataset: Dataset) -> NDArray:
    entries, first, _ = item.LUTDescriptor
    entries = entries % 65536 or 65536
    if first >= 32768 and values.min() < 0:
        first -= 65536
    data = item.LUTData
    if isinstance(data, bytes):
        words = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        data = np.frombuffer(data, words if len(data) >= 2 * entries else "u1")
    elif len(data) < entries:  # two 8-bit entries to a word
        data = np.array(data, "<u2").view("u1")
    return np.asarray(data, np.float64)[(np.rint(values) - first).clip(0, entries - 1).astype(int)]


def _edges(sample: NDArray, values: NDArray, padding: NDArray[np.bool_]) -> NDArray:
    """The stored values where the image changes most from one sample to the next: bone and skin, not the field."""
    left, right = sample[:, :-1].ravel(), sample[:, 1:].ravel()
    change = np.abs(values[left] - values[right]) * ~(padding[left] | padding[right])
    return left[change > np.quantile(change, 0.85)]


def _shows(voi: NDArray, edges: NDArray) -> bool:
    """Whether most edges are neither black nor white, and keep enough distinct greys."""
    greys = voi[edges]
    margin = 0.002 * np.ptp(voi)
    visible = greys[(greys > voi.min() + margin) & (greys < voi.max() - margin)]
    return len(visible) > 0.7 * len(greys) and len(np.unique(visible)) >= min(24, len(np.unique(edges)) / 2)
