"""A data set's Pixel Data -> its stored values."""

import struct
from itertools import pairwise

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import convert_color_space, pixel_array
from pydicom.pixels.utils import get_expected_length

from boneage.imaging.radiograph import UnreadableError
from boneage.imaging.streams import TRUNCATED, check_jpeg_2000, decode_jpeg

# Lossless first, so that a node which offers them in this order asks no sender to degrade an image.
DECODABLE = [
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian),
    *(uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless, uid.RLELossless),
    *(uid.JPEG2000Lossless, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.DeflatedExplicitVRLittleEndian),
    *(uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K, uid.JPEGExtended12Bit, uid.JPEGBaseline8Bit),
]
_ITEM = b"\xfe\xff\x00\xe0"


def decode(dataset: Dataset) -> NDArray:
    """The stored values, without the bits that are not the image's."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if not dataset.get("PixelData"):
        raise UnreadableError(TRUNCATED)
    if syntax not in DECODABLE:
        name = syntax.name if syntax.is_valid else "that the file names"
        raise UnreadableError(f"no decoder for the transfer syntax {name}: export the image uncompressed")
    stored = _decompress(dataset, syntax) if syntax.is_encapsulated else _native(dataset)
    return stored if stored.ndim == 3 else _image_bits(dataset, stored)


def _native(dataset: Dataset) -> NDArray:
    length, expected = len(dataset.PixelData), get_expected_length(dataset)
    if length < expected:
        raise UnreadableError(TRUNCATED)
    if length >= expected + dataset.Rows:
        _check_is_padding(dataset, expected)
    return pixel_array(dataset, index=0, bits_stored=dataset.BitsAllocated)


def _check_is_padding(dataset: Dataset, expected: int) -> None:
    """PS3.5 8.1.1 has readers accept excess padding. A second frame, or a wrong Columns, is none."""
    content = np.frombuffer(dataset.PixelData, np.uint8)
    damaged = len(content) >= 2 * expected and bool(np.ptp(content[expected:]))
    if len(content) % dataset.Rows == 0:
        as_stated, wider = content[:expected].reshape(dataset.Rows, -1), content.reshape(dataset.Rows, -1)
        damaged |= _roughness(wider[:, : as_stated.shape[1]]) < _roughness(as_stated)
    if damaged:
        raise UnreadableError("damaged: more pixel data than the header's rows and columns hold")


def stream_of(dataset: Dataset) -> bytes:
    """The compressed image. Some writers leave out the items that should wrap it."""
    content = dataset.PixelData
    return get_frame(content, 0, number_of_frames=1) if content.startswith(_ITEM) else content


def _decompress(dataset: Dataset, syntax: uid.UID) -> NDArray:
    shape, stream = (dataset.Rows, dataset.Columns), stream_of(dataset)
    # JPEG 2000's decoder itself undoes YBR_ICT and YBR_RCT.
    ybr = str(dataset.get("PhotometricInterpretation")).startswith("YBR_FULL")
    if syntax == uid.RLELossless:
        stored = _decode_rle(dataset, stream)
    elif syntax in uid.JPEG2000TransferSyntaxes:
        check_jpeg_2000(stream, *shape)
        stored = imagecodecs.jpeg2k_decode(stream, numthreads=1)
    else:
        stored, ybr = decode_jpeg(stream, *shape, ybr=ybr)
    return convert_color_space(stored, "YBR_FULL", "RGB") if ybr and stored.ndim == 3 else stored


def _decode_rle(dataset: Dataset, stream: bytes) -> NDArray:
    """PS3.5 G.2: a PackBits segment for each byte of each sample, the highest byte first."""
    count, *starts = struct.unpack_from("<16L", stream)
    size, pixels = dataset.BitsAllocated // 8, dataset.Rows * dataset.Columns
    if count != size * dataset.get("SamplesPerPixel", 1):
        raise UnreadableError("damaged: the RLE stream has the wrong number of segments")
    planes = []
    for start, end in pairwise([*starts[:count], len(stream)]):
        # Some writers pad a segment before they pack it.
        segment = imagecodecs.packbits_decode(stream[start:end], out=pixels + 128)
        if len(segment) < pixels:
            raise UnreadableError(TRUNCATED)
        planes.append(np.frombuffer(segment, np.uint8, pixels))
    return np.stack(planes, -1).view(f">u{size}").reshape(dataset.Rows, dataset.Columns, -1).squeeze()


def _image_bits(dataset: Dataset, stored: NDArray) -> NDArray:
    """Bits outside Bits Stored may hold an overlay. But where the header is wrong, they are the image's own.

    Below an overlay's edge the image is smooth, while clearing the image's own bits leaves a jump wherever they change.
    """
    size = max(stored.itemsize, dataset.BitsAllocated // 8)
    stored = stored.astype(f"{stored.dtype.kind}{size}", copy=False)
    stored = stored.view(f"{'i' if dataset.get('PixelRepresentation') == 1 else 'u'}{size}")
    unused = 8 * size - int(dataset.get("BitsStored") or 8 * size)
    if not 0 < unused < 8 * size or (stored.dtype.kind == "u" and stored.max() < 2**dataset.BitsStored):
        return stored
    sample = np.ascontiguousarray(stored[:, :: max(stored.shape[1] // 32, 1)])
    cleared = ((sample << unused) >> unused).astype(np.int32)
    steps = np.abs(np.diff(cleared, axis=0))[np.diff(sample - cleared, axis=0) != 0]
    if not steps.size or np.median(steps) < 2**dataset.BitsStored / 8:
        return (stored << unused) >> unused
    above = 8 * size - 1 - int(dataset.get("HighBit") or 0)
    return (stored << above) >> unused if 0 <= above < unused else stored


def _roughness(pixels: NDArray) -> float:
    """The mean step from one row to the next."""
    return float(np.abs(np.diff(pixels.astype(np.int32), axis=0)).mean())
