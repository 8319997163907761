"""Compressed streams, with the checks that their decoders skip: that one is whole, and of the stated size."""

import re
import struct
from functools import partial

import numpy as np
from numpy.typing import NDArray

from boneage.imaging.radiograph import UnreadableError

TRUNCATED = "truncated: the pixel data ends early"
JPEG_2000_START = b"\xff\x4f\xff\x51"
_END = b"\xff\xd9"
_FRAME_HEADERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_LOSSLESS, _JPEG_LS = 0xC3, 0xF7


def check_jpeg(stream: bytes, rows: int, columns: int) -> int:
    """JPEG of any process, and JPEG-LS (ITU-T T.81 B.2, T.87 C.2). Gives the place of the frame header's length."""
    position = 2
    while marker := re.compile(rb"\xff+([^\xff])", re.DOTALL).search(stream, position):
        position = marker.end()
        if len(stream) < position + 7:
            break
        length, _, *size = struct.unpack_from(">HBHH", stream, position)
        if marker[1][0] in _FRAME_HEADERS:
            _check_size(size, rows, columns)
            if stream.rfind(_END) > position:
                return position
            break
        position += length
    raise UnreadableError(TRUNCATED)


def decode_jpeg(stream: bytes, rows: int, columns: int, *, ybr: bool) -> tuple[NDArray, bool]:
    """JPEG of any process, and JPEG-LS, by what the stream itself says. Colours are not converted.

    Also gives whether they are YBR. `ybr` is the file's word on that, which a lossy stream's JFIF marker overrules.
    """
    import imagecodecs

    header = check_jpeg(stream, rows, columns)
    process, bits = stream[header - 1], stream[header + 2]
    if process == _JPEG_LS:
        return imagecodecs.jpegls_decode(stream), ybr
    space = "RGB" if stream[header + 7] == 3 else None
    decode = partial(imagecodecs.jpeg8_decode, colorspace=space, outcolorspace=space)
    if process != _LOSSLESS:
        check_not_filled(decoded := decode(stream), bits)
        return decoded, ybr or b"JFIF\0" in stream[:header]
    # libjpeg passes over a stream that ends early or late, so it is asked for one row more than there is. It fills
    # that row with middle grey if the stream has ended before, and else decodes it from what is left: zeros, at best.
    longer = stream[: header + 3] + struct.pack(">H", rows + 1) + stream[header + 5 : stream.rfind(_END)]
    decoded = decode(longer + _END)
    if (decoded[-1] == 1 << (bits - 1)).all():
        # A signed image's usual padding has that value too. Other bytes at the end change only a cut stream's image.
        if not np.array_equal(decode(longer + bytes(range(1, 255)) + _END)[:-1], decoded[:-1]):
            raise UnreadableError(TRUNCATED)
    elif _from_the_left(stream, header) and np.ptp(np.diff(decoded[-1, 32:], axis=0), axis=0).any():
        raise UnreadableError("damaged: the JPEG stream is corrupt")
    return decoded[:-1], ybr


def _from_the_left(stream: bytes, header: int) -> bool:
    """Whether a lossless stream predicts each sample from its left neighbour, so that zeros decode to even steps."""
    scan = stream.find(b"\xff\xda", header) + 4
    return stream[scan + 1 + 2 * stream[scan]] == 1


def check_jpeg_2000(stream: bytes, rows: int, columns: int) -> None:
    """A code stream, bare or in a JP2 box (ITU-T T.800 A.5.1)."""
    start = stream.find(JPEG_2000_START)
    if start < 0 or len(stream) < start + 24 or _END not in stream[-64:]:
        raise UnreadableError(TRUNCATED)
    right, bottom, left, top = struct.unpack_from(">4L", stream, start + 8)
    _check_size([bottom - top, right - left], rows, columns)


def jpeg_xl_size(content: bytes) -> tuple[int, int]:
    """Rows and columns, from the size header that follows the code stream's signature (ISO/IEC 18181-1)."""
    found = re.search(rb"(?:^|jxlc|jxlp....)(?:.{8})??\xff\x0a(.{9})", content, re.DOTALL)
    if found is None:
        raise UnreadableError(TRUNCATED)
    bits = int.from_bytes(found[1], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if in_eighths else take((9, 13, 18, 30)[take(2)]) + 1

    in_eighths = take(1)
    rows, ratio = side(), (0, 1, 6 / 5, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)[take(3)]
    return rows, int(rows * ratio) or side()


def check_not_filled(decoded: NDArray, bits: int = 8) -> None:
    """Where a stream stops early but has its end marker, libjpeg fills the rest with middle grey."""
    if (decoded[-1] == 1 << (bits - 1)).all():
        raise UnreadableError(TRUNCATED)


def _check_size(size: list[int], rows: int, columns: int) -> None:
    if size != [rows, columns]:
        raise UnreadableError(f"damaged: the header says {columns} x {rows} pixels, the stream {size[1]} x {size[0]}")
