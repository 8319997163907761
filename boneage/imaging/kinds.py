"""What kind of file a path holds, from its first bytes."""

from pathlib import Path
from typing import Literal

from boneage.tables.ids import IMAGE_SUFFIX

Kind = Literal["dicom", "picture", "broken", "stray"]
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*")
# Without a preamble, a DICOM file starts with a low tag of group 2 or 8, in either byte order.
_BARE_DICOM = (b"\x02\0\0\0", b"\x02\0\x01\0", b"\x02\0\x02\0", b"\x08\0", b"\0\x08\0")


def kind_of(path: Path) -> Kind:
    """A "broken" file is named as an image but is none, or cannot be opened; a "stray" one is something else."""
    try:
        if path.name.startswith("._") or (path.exists() and not path.is_file()):  # macOS's forks; pipes and devices
            return "stray"
        with path.open("rb") as file:
            start = file.read(132)
    except OSError:
        return "broken"
    if start[128:] == b"DICM" or (start.startswith(_BARE_DICOM) and len(start) == 132):
        return "dicom"
    if start.startswith(_PICTURES) or (start.startswith(b"BM") and path.suffix.lower() == ".bmp"):
        return "picture"
    return "broken" if IMAGE_SUFFIX.search(path.name) else "stray"
