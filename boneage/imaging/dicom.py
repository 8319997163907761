"""DICOM files: which ones hold a radiograph, and decoding it."""

import mmap
import zlib
from pathlib import Path

import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import get_decoder, pixel_array
from pydicom.pixels.utils import get_expected_length

from boneage.imaging.limits import MAX_INFLATED_BYTES, check_size
from boneage.imaging.radiograph import OWN_MODEL_NAME, RefusedError, UnreadableError
from boneage.imaging.streams import TRUNCATED, check_jpeg, check_jpeg_2000, check_not_filled

# Secondary captures of radiographs, scanned films among them, carry OT, SC or nothing. DR and RX are in use too.
_RADIOGRAPHS = {"CR", "DX", "RG", "DR", "RX", "OT", "SC", ""}
_GPL_DECODER = "pylibjpeg-libjpeg, the extra 'jpeg12' (GPL)"


def open_dicom(path: Path, *, pixels: bool) -> Dataset:
    """The data set, with a transfer syntax even where the file has no file meta."""
    # Unlike a file, a map never allocates the gigabytes that a damaged length asks for.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        _check_inflated_size(content)
        dataset = pydicom.dcmread(content, force=True, stop_before_pixels=not pixels)  # type: ignore[arg-type]
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


def _check_inflated_size(content: mmap.mmap) -> None:
    """pydicom inflates a deflated file whole, before anything in it can be checked."""
    if content.find(uid.DeflatedExplicitVRLittleEndian.encode(), 0, 1024) < 0:
        return
    meta = 132 if content[128:132] == b"DICM" else 0
    start = meta + 12 + int.from_bytes(content[meta + 8 : meta + 12], "little")
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    for position in range(start, len(content), 16384):
        size += len(inflater.decompress(content[position : position + 16384]))
        if size > MAX_INFLATED_BYTES:
            raise UnreadableError(f"inflates to more than the limit of {MAX_INFLATED_BYTES // 1_000_000} MB")
    if not inflater.eof:
        raise UnreadableError(TRUNCATED)


def check_is_radiograph(dataset: Dataset) -> None:
    """Refuse from the header alone what can be refused. Body Part Examined is too often wrong to count."""
    sop_class = uid.UID(str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID") or ""))
    modality = str(dataset.get("Modality") or "").strip().upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        raise RefusedError("a DICOMDIR index, not an image")
    if dataset.get("ManufacturerModelName") == OWN_MODEL_NAME:
        raise RefusedError("a result that boneage wrote, not a radiograph")
    if modality == "SR" or sop_class.startswith("1.2.840.10008.5.1.4.1.1.88."):
        raise RefusedError("a structured report, not an image")
    if "Rows" not in dataset and sop_class.keyword.endswith("Storage") and "Image" not in sop_class.keyword:
        raise RefusedError(f"not an image: {sop_class.name.removesuffix(' Storage')}")
    if modality not in _RADIOGRAPHS:
        raise RefusedError(f"modality {modality[:16]} is not a radiograph")
    if dataset.get("PresentationIntentType") == "FOR PROCESSING" or sop_class.keyword.endswith("ForProcessing"):
        raise RefusedError('a raw image "for processing"; send the one "for presentation"')
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise RefusedError("a multi-frame image")
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise UnreadableError("truncated or damaged: the header gives no image size")
    check_size(dataset.Rows, dataset.Columns)
    if dataset.get("BitsAllocated") not in (8, 16):
        raise UnreadableError(f"{dataset.get('BitsAllocated')} bits a pixel; radiographs have 8 to 16")


def decode(dataset: Dataset) -> NDArray:
    """The stored values, without any bits above Bits Stored."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if not dataset.get("PixelData"):
        raise UnreadableError(TRUNCATED)
    if syntax not in uid.AllTransferSyntaxes or syntax in uid.MPEGTransferSyntaxes:
        raise UnreadableError(f"no decoder exists for the transfer syntax {syntax.name}")
    if not syntax.is_encapsulated:
        if len(dataset.PixelData) < get_expected_length(dataset):
            raise UnreadableError(TRUNCATED)
        if len(dataset.PixelData) >= get_expected_length(dataset) + dataset.Rows:
            raise UnreadableError("damaged: more pixel data than the header's rows and columns hold")
    elif syntax != uid.RLELossless:
        check = check_jpeg_2000 if syntax in uid.JPEG2000TransferSyntaxes else check_jpeg
        stream_bits = check(get_frame(dataset.PixelData, 0, number_of_frames=1), dataset.Rows, dataset.Columns)
    plugins = get_decoder(syntax).available_plugins
    if syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8 and "pylibjpeg" not in plugins:
        raise UnreadableError(f"12-bit lossy JPEG needs another decoder: install {_GPL_DECODER}")
    if syntax.is_encapsulated and not plugins:
        raise UnreadableError(f"{syntax.name} needs a decoder: install python-gdcm and pylibjpeg-openjpeg")
    if syntax in uid.JPEGLSTransferSyntaxes:
        return pixel_array(dataset, index=0, decoding_plugin="pyjpegls")  # 1.7 times as fast as GDCM
    if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1) and stream_bits:
        return _decode_lossless_jpeg(dataset, stream_bits)
    if syntax != uid.JPEGBaseline8Bit:
        return pixel_array(dataset, index=0)
    stored = pixel_array(dataset, index=0, decoding_plugin="pillow")  # libjpeg-turbo, the fastest
    check_not_filled(stored)
    return stored


def _decode_lossless_jpeg(dataset: Dataset, stream_bits: int) -> NDArray:
    # Twelve bits are often coded as sixteen. The filling of a cut stream then lies above Bits Stored.
    bits = min(max(stream_bits, dataset.BitsStored), dataset.BitsAllocated)
    stored = pixel_array(dataset, index=0, bits_stored=bits)
    # In a signed image that uses all its bits, the same value is the usual padding.
    if stored.dtype.kind == "u" or bits > dataset.BitsStored:
        check_not_filled(stored.view(f"u{stored.itemsize}"), stream_bits)
    unused = 8 * stored.itemsize - dataset.BitsStored
    return (stored << unused) >> unused
