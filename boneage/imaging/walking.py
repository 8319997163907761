"""Finding the images below folders, in a stable order, each with an id of its own."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from boneage.core.errors import UsageError
from boneage.imaging.archives import archive_members, is_archive
from boneage.imaging.kinds import Kind, kind_of
from boneage.imaging.radiograph import UnreadableError
from boneage.tables.ids import IMAGE_SUFFIX


@dataclass(frozen=True, slots=True)
class ImageFile:
    """`id` is the last `depth` parts of `name`, less the suffix; longer, or with it, where that is not unique."""

    name: str
    kind: Kind
    depth: int
    id: str

    @property
    def path(self) -> Path:
        return Path(self.name)

    @property
    def bare_id(self) -> str:
        return IMAGE_SUFFIX.sub("", self.id)

    def shard(self, count: int) -> int:
        """From 0, by the path below the input alone: other files, and where the input is mounted, do not matter."""
        below = "/".join(self.name.split("/")[-self.depth :])
        return int.from_bytes(hashlib.sha256(os.fsencode(below)).digest()) % count


@dataclass(frozen=True)
class Listing:
    files: list[ImageFile]
    strays: int


def find_files(inputs: Sequence[Path], *, leave_out: Iterable[Path] = ()) -> Listing:
    """Links are followed, and each folder or ZIP archive is visited once. One that cannot be listed is a broken file.

    The files in `leave_out` are passed over, unless they are inputs themselves.
    """
    visited = {_real(path) for path in leave_out} - {_real(path) for path in inputs}
    found: list[tuple[str, Kind, int]] = []
    strays = 0
    for root in inputs:
        if not os.path.lexists(root):
            raise UsageError(f"{root} does not exist.")
        for path in (member for file in _walk(root, visited) for member in _unpacked(file)):
            kind = "broken" if os.path.isdir(path) else kind_of(path)
            if kind == "stray" and path != root:
                strays += 1
            else:
                found.append((path.as_posix(), kind, max(len(path.parts) - len(root.parts), 1)))
    ids = _unique_ids([readable(name) for name, _, _ in found], [depth for _, _, depth in found])
    return Listing([ImageFile(*file, id_) for file, id_ in zip(found, ids, strict=True)], strays)


def readable(name: str) -> str:
    """A path as text. A part that is not UTF-8, as on an old share or CD, is taken for Windows' Latin-1."""
    parts = (os.fsencode(part).decode("cp1252", "replace") if _undecoded(part) else part for part in name.split("/"))
    return "/".join(parts)


def _undecoded(text: str) -> bool:
    return not text.isascii() and any("\udc80" <= letter <= "\udcff" for letter in text)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path.parent)) / path.name


def _walk(root: Path, visited: set[Path]) -> Iterator[Path]:
    waiting = [(root, _real(root))]
    while waiting:
        path, real = waiting.pop()
        folder = os.path.isdir(path)
        real = Path(os.path.realpath(path)) if folder else real
        if real in visited:
            continue
        # Only a file that was named itself can be met again, below another input.
        if folder or path == root:
            if not folder and real.parent in visited:
                continue
            visited.add(real)
        if not folder:
            yield path
            continue
        try:
            waiting += [(path / name, real / name) for name in sorted(os.listdir(path), reverse=True)]
        except OSError:
            yield path


def _unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or what it holds if it is an archive that can be read."""
    try:
        members = archive_members(path) if is_archive(path) and kind_of(path) == "broken" else None
    except UnreadableError, OSError:
        members = None
    yield from [path] if members is None else (each for member in members for each in _unpacked(member))


def _unique_ids(names: list[str], depths: list[int]) -> list[str]:
    def spell(index: int, level: int) -> str:
        parts = [part for part in names[index].split("/") if part not in ("", "..")]
        tail = "/".join(parts[-(depths[index] + level // 2) :])
        if level // 2 > len(parts):
            return f"{tail}~{index}"
        return tail if level % 2 else IMAGE_SUFFIX.sub("", tail)

    ids, level = [spell(index, 0) for index in range(len(names))], 0
    # Letter case does not tell two ids apart: each becomes a file name, perhaps on Windows.
    while len(counts := Counter(name.casefold() for name in ids)) < len(ids):
        level += 1
        ids = [spell(index, level) if counts[name.casefold()] > 1 else name for index, name in enumerate(ids)]
    return ids
