"""Writing CSV files in which users' text stays text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from boneage.core.files import write_bytes

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_rows(path: Path, header: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    """Write atomically, in UTF-8. None and NaN become empty cells; pass numbers as numbers."""
    file = io.StringIO(newline="")
    writer = csv.writer(file)
    writer.writerow(map(guarded_cell, header))
    writer.writerows(map(guarded_cell, row) for row in rows)
    text = file.getvalue()
    # Without a byte-order mark, Excel reads accents in the system's code page. Plain ASCII needs none.
    write_bytes(path, text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace"))


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Write a data frame's columns, without its index."""
    write_rows(path, list(frame.columns), frame.astype(object).where(frame.notna(), None).itertuples(index=False))


def guarded_cell(value: object) -> object:
    """A cell that no spreadsheet takes for a formula."""
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
