"""A file, a data set, a Pillow image or an array -> Radiograph."""

import hashlib
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boneage.core.errors import UsageError
from boneage.imaging.archives import read_file
from boneage.imaging.greys import sample_of
from boneage.imaging.kinds import kind_of, why_broken
from boneage.imaging.pictures import array_greys, image_greys, read_picture
from boneage.imaging.radiograph import Header, ImageError, Radiograph, ReaderStartError, UnreadableError

if TYPE_CHECKING:
    from pydicom import Dataset

type ImageSource = str | os.PathLike[str] | Dataset | Image.Image | NDArray | Radiograph


def as_radiograph(source: ImageSource, longest_side: int | None = None) -> Radiograph:
    """Any source by the same grey path as a file. A Radiograph that was read has been that way, and stays as it is.

    A caller that will `halve` the image to `longest_side` may say so. JPEG 2000 in DICOM then comes already halved,
    some or all of the way, in a fraction of the time.
    """
    if isinstance(source, Radiograph):
        if source.header.pixel_digest and source.pixels.dtype == np.uint8 and source.pixels.ndim == 2:
            return source
        return _from_greys(array_greys(np.asarray(source.pixels)), source.header)
    if isinstance(source, np.ndarray):
        return _from_greys(array_greys(source))
    if isinstance(source, Image.Image):
        with _reading(Header()):
            return _from_greys(image_greys(source))
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source), longest_side)
    from pydicom import Dataset

    if not isinstance(source, Dataset):
        raise UsageError(
            "An image is a path, a pydicom Dataset, a Pillow image, an array or a Radiograph, "
            f"not {type(source).__name__}."
        )
    return _from_dicom(source, longest_side)


def read_radiograph(path: str | os.PathLike[str]) -> Radiograph:
    """Read a DICOM file or a picture at full size, in this process; `Readers` survives a decoder's crash too.

    Raises UnreadableError or RefusedError. Their messages leave out the path, which may hold the patient's name.
    """
    return _from_file(Path(path), None)


def peek_header(path: Path) -> Header:
    """A DICOM file's header without its pixels; an empty one if it cannot be read."""
    from boneage.imaging.dicom import files, header

    try:
        with _reading(Header()):
            return header.read_header(files.open_dicom(path, pixels=False))
    except ImageError:
        return Header()


def _from_file(path: Path, longest_side: int | None) -> Radiograph:
    if (kind := kind_of(path)) == "dicom":
        return _from_dicom(path, longest_side)
    with _reading(Header()):
        if kind != "picture":
            raise UnreadableError(why_broken(path))
        return _from_greys(read_picture(read_file(path)))


def _from_dicom(source: Path | Dataset, longest_side: int | None) -> Radiograph:
    # Here and not above: pydicom is slow to import, and a process that only predicts never needs it.
    from boneage.imaging.dicom import display, files, geometry, header, pixels, reduced

    with _reading(Header()):
        dataset = files.open_dicom(source, pixels=False) if isinstance(source, Path) else files.with_syntax(source)
        known = header.read_header(dataset)
    with _reading(known):
        files.check_is_radiograph(dataset)
        if isinstance(source, Path):
            dataset = files.open_dicom(source, pixels=True)
        if longest_side and (greys := reduced.reduced_greys(dataset, longest_side)) is not None:
            # Of the stream, so that it is the same at every size.
            digest = hashlib.sha256(pixels.stream_of(dataset)).hexdigest()[:32]
            return Radiograph(greys, replace(known, pixel_digest=digest))
        stored = pixels.decode(dataset)
    with _reading(known := replace(known, pixel_digest=_digest(stored))):
        stored, hidden = geometry.within_shutter(dataset, stored)
        greys = display.display(dataset, stored)
        if hidden is not None:
            greys[hidden] = 0
        return Radiograph(geometry.with_square_pixels(dataset, greys), known)


def _from_greys(greys: NDArray[np.uint8], header: Header = Header()) -> Radiograph:
    return Radiograph(greys, replace(header, pixel_digest=_digest(greys)))


def _digest(pixels: NDArray) -> str:
    return hashlib.sha256(sample_of(pixels).astype("<i4").tobytes()).hexdigest()[:32]


@contextmanager
def _reading(header: Header) -> Iterator[None]:
    """Make any failure the image's error, with as much of the header as is known."""
    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom's quote header values
            yield
    except ImageError as error:
        error.header = header
        raise
    except ImportError as error:
        raise ReaderStartError(f"A decoder cannot be loaded ({error}). Install boneage again.") from error
    except Exception as error:  # parsers and decoders raise nearly every kind on a damaged file
        raise UnreadableError(_describe(error), header) from error


def _describe(error: Exception) -> str:
    """Only the kind of a library's error: its text may quote the file's bytes, and with them a name."""
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    if isinstance(error, EOFError) or "truncated" in str(error).lower():
        return "truncated: the file ends early"
    return f"damaged: the header or the pixel data cannot be decoded ({type(error).__name__})"
