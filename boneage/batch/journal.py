"""Each file's outcome, kept beside predictions.csv, so that a stopped batch goes on."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from boneage.core.errors import BoneAgeError
from boneage.imaging.frame import Frame
from boneage.imaging.radiograph import ImageError, RefusedError
from boneage.inference.prediction import HeatMap, Prediction, RegionalAge, RegionalAges


@dataclass(frozen=True)
class JournalEntry:
    """A prediction, or else the reason for a refusal."""

    prediction: Prediction | None
    refusal: str
    pixel_digest: str

    @classmethod
    def of(cls, outcome: Prediction | ImageError, pixel_digest: str) -> Self:
        return (
            cls(outcome, "", pixel_digest) if isinstance(outcome, Prediction) else cls(None, str(outcome), pixel_digest)
        )

    @property
    def outcome(self) -> Prediction | RefusedError:
        return self.prediction or RefusedError(self.refusal)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Journal:
    """Paths are stored as digests, since they may hold names. Safe to share between threads."""

    def __init__(self, predictions: Path) -> None:
        self.path = predictions.with_name(f".{predictions.name}.journal")
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        with self._using():
            self._database = sqlite3.connect(self.path, timeout=1, isolation_level=None, check_same_thread=False)
            # An exclusive write-ahead log needs no shared memory, so it works on network drives too.
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (file TEXT PRIMARY KEY, inputs TEXT, entry TEXT);"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def get(self, file: str, inputs: str) -> JournalEntry | None:
        """The file's entry, if it was made from the same inputs."""
        found = self._execute("SELECT entry FROM entries WHERE file = ? AND inputs = ?", digest(file), inputs)
        if not found:
            return None
        entry = json.loads(found[0])
        return JournalEntry(**entry | {"prediction": entry["prediction"] and _prediction(entry["prediction"])})

    def put(self, file: str, inputs: str, entry: JournalEntry) -> None:
        text = json.dumps(entry, default=lambda part: part.tolist() if hasattr(part, "tolist") else vars(part))
        self._execute("REPLACE INTO entries VALUES (?, ?, ?)", digest(file), inputs, text)

    def _execute(self, statement: str, *values: str) -> tuple:
        with self._using():
            return self._database.execute(statement, values).fetchone()

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            advice = {
                "SQLITE_BUSY": " Another run is writing the same --out.",
                "SQLITE_NOTADB": " Delete it to start afresh.",
                "SQLITE_CORRUPT": " Delete it to start afresh.",
            }.get(error.sqlite_errorname, " Is the disk full? Finished rows are kept for the next run.")
            raise BoneAgeError(f"Cannot write {self.path}: {error}.{advice}") from error


def _prediction(stored: dict[str, Any]) -> Prediction:
    heat, regions = stored["heat_map"], stored.get("regions")
    heat_map = HeatMap(np.array(heat["cells"], np.float32), Frame(**heat["frame"]), tuple(heat["image_shape"]))
    if regions:
        ages = (RegionalAge(**age | {"outline": tuple(map(tuple, age["outline"]))}) for age in regions["ages"])
        regions = RegionalAges(**regions | {"ages": tuple(ages)})
    return replace(Prediction(**stored), heat_map=heat_map, regions=regions)
