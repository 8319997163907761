"""File -> Radiograph."""

import warnings
from pathlib import Path

from boneage.imaging import dicom
from boneage.imaging.dicom_display import display
from boneage.imaging.dicom_header import read_header
from boneage.imaging.kinds import kind_of
from boneage.imaging.pictures import read_picture
from boneage.imaging.radiograph import Header, ImageError, Radiograph, UnreadableError


def read_radiograph(path: str | Path) -> Radiograph:
    """Read a DICOM, PNG, JPEG, TIFF or BMP file in this process; `Readers` survives a decoder's crash too.

    Raises UnreadableError or RefusedError. Their messages leave out the path, which may hold the patient's name.
    """
    path, header = Path(path), Header()
    try:
        # pydicom's warnings quote header values.
        with warnings.catch_warnings(action="ignore"):
            kind = kind_of(path)
            if kind == "picture":
                return Radiograph(read_picture(path))
            if kind != "dicom":
                with path.open("rb") as file:
                    raise UnreadableError("not a DICOM, PNG, JPEG or TIFF file" if file.read(1) else "an empty file")
            dataset = dicom.open_dicom(path, pixels=False)
            header = read_header(dataset)
            dicom.check_is_radiograph(dataset)
            dataset = dicom.open_dicom(path, pixels=True)
            return Radiograph(display(dataset, dicom.decode(dataset)), header)
    except ImageError as error:
        error.header = header
        raise
    except Exception as error:  # parsers and decoders raise nearly every kind on a damaged file
        raise UnreadableError(_describe(error), header) from error


def peek_header(path: Path) -> Header:
    """A DICOM file's header without its pixels; an empty one if it cannot be read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return read_header(dicom.open_dicom(path, pixels=False))
    except Exception:
        return Header()


def _describe(error: Exception) -> str:
    """Only the kind of a library's error: its text may quote the file's bytes, and with them a name."""
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    if isinstance(error, EOFError) or "truncated" in str(error).lower():
        return "truncated: the file ends early"
    return f"damaged: the header or the pixel data cannot be decoded ({type(error).__name__})"
