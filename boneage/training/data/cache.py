"""Images decoded and preprocessed once, and kept on disk so that memory does not grow with the data set."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from boneage.core.files import write_text, writing
from boneage.core.progress import Progress
from boneage.core.threads import map_in_order
from boneage.imaging.frame import Frame, shrink
from boneage.imaging.preprocessing import FramedHand, Preprocessing
from boneage.imaging.radiograph import ImageError
from boneage.imaging.workers import Readers
from boneage.training.data.framing import HandFinder

_THUMBNAIL_SIZE = 192


@dataclass(frozen=True)
class ImageCache:
    folder: Path
    settings: Preprocessing
    threads: int
    progress: Progress

    def pixels(self, row: int) -> NDArray[np.uint8]:
        return np.load(self.folder / f"pixels-{row}.npy")

    def thumbnail(self, row: int) -> NDArray[np.uint8]:
        return np.load(self.folder / f"thumbnail-{row}.npy")

    def hand(self, row: int) -> FramedHand:
        figures = np.load(self.folder / f"frame-{row}.npy").tolist()
        pixels = np.load(self.folder / f"hand-{row}.npy").astype(np.float32)
        return FramedHand(pixels, Frame(*figures[:5]), tuple(figures[5:7]), tuple(figures[7:]) or None)

    def decode(self, rows: pd.DataFrame) -> list[str]:
        """Read every image, and give the problems."""
        paths, sexes, lines = (rows[name].tolist() for name in ("path", "sex", "line"))

        def decode_one(row: int) -> str | None:
            try:
                radiograph = readers.read(paths[row])
            except ImageError as error:
                return f"line {lines[row]}: unreadable image: {error}"
            if sexes[row] and radiograph.header.sex not in (None, sexes[row]):
                return f"line {lines[row]}: the image's header says {radiograph.header.sex}, the table {sexes[row]}"
            self._save(f"pixels-{row}", radiograph.pixels)
            self._save(f"thumbnail-{row}", shrink(radiograph.pixels, _THUMBNAIL_SIZE))
            return None

        with Readers(self.threads, self.settings.working_size) as readers:
            return self._once("Reading images", decode_one, len(rows))

    def preprocess(self, count: int, finder: HandFinder) -> None:
        def preprocess_one(row: int) -> None:
            hand = finder.framed(*finder.located(self.pixels(row)), self.settings)
            self._save(f"hand-{row}", hand.pixels.astype(np.float16))
            self._save(f"frame-{row}", np.array([*astuple(hand.frame), *hand.scale, *(hand.whole_greys or ())]))

        self._once("Preprocessing", preprocess_one, count)

    def _once(self, step: str, work: Callable[[int], str | None], count: int) -> list[str]:
        marker, problems = self.folder / f"{step.split()[0].lower()}.done", []
        if not marker.exists():
            for done, problem in enumerate(map_in_order(work, range(count), self.threads), start=1):
                problems += [problem] if problem else []
                self.progress(step, done, count)
            if not problems:
                write_text(marker, "")
        return problems

    def _save(self, name: str, array: NDArray) -> None:
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            np.save(self.folder / f"{name}.npy", array)
