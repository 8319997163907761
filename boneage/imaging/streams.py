"""Checks on a compressed stream that its decoder would skip: that it is whole, and of the stated size."""

import re
import struct

from numpy.typing import NDArray

from boneage.imaging.radiograph import UnreadableError

TRUNCATED = "truncated: the pixel data ends early"
_END = b"\xff\xd9"
_FRAME_HEADERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}


def check_jpeg(stream: bytes, rows: int, columns: int) -> int:
    """JPEG of any process, and JPEG-LS (ITU-T T.81 B.2, T.87 C.2). Gives the stream's bits a sample."""
    position = 2
    while marker := re.compile(rb"\xff+([^\xff])", re.DOTALL).search(stream, position):
        position = marker.end()
        if len(stream) < position + 7:
            break
        length, bits, *size = struct.unpack_from(">HBHH", stream, position)
        if marker[1][0] in _FRAME_HEADERS:
            _check_size(size, rows, columns)
            if stream.rfind(_END) > position:
                return bits
            break
        position += length
    raise UnreadableError(TRUNCATED)


def check_jpeg_2000(stream: bytes, rows: int, columns: int) -> None:
    """A code stream, bare or in a JP2 box (ITU-T T.800 A.5.1)."""
    start = stream.find(b"\xff\x4f\xff\x51")
    if start < 0 or len(stream) < start + 24 or _END not in stream[-64:]:
        raise UnreadableError(TRUNCATED)
    right, bottom, left, top = struct.unpack_from(">4L", stream, start + 8)
    _check_size([bottom - top, right - left], rows, columns)


def check_not_filled(decoded: NDArray, bits: int = 8) -> None:
    """Where a stream stops early but has its end marker, libjpeg fills the rest with middle grey."""
    if (decoded[-1] == 1 << (bits - 1)).all():
        raise UnreadableError(TRUNCATED)


def _check_size(size: list[int], rows: int, columns: int) -> None:
    if size != [rows, columns]:
        raise UnreadableError(f"damaged: the header says {columns} x {rows} pixels, the stream {size[1]} x {size[0]}")
