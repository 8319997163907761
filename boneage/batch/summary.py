"""What a batch did."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from boneage.clinical.rows import PredictionRow
from boneage.tables.account import Account, name_lines

if TYPE_CHECKING:
    import pandas as pd

_MOST_REASONS = 8


@dataclass(frozen=True, kw_only=True, repr=False)
class BatchSummary:
    """It prints as the command's own summary."""

    path: Path
    rows: list[PredictionRow]
    # Those of the table that was written.
    columns: list[str]
    strays: int
    # Rows that an earlier run had finished.
    reused: int
    # Why `ok` rows lack a page or DICOM objects that were asked for.
    undelivered: Counter[str]
    # Answered rows whose two ages are further apart than disease explains.
    details_to_check: int
    # None without `reports`, and where that folder has an index.html of the user's own.
    index: Path | None
    # Which columns and rows of the table were taken.
    account: Account | None
    # Lines and not ids, which may be names that no header is there to mask.
    table_lines_without_file: list[int]
    files_without_table_row: int
    model: str
    device: str

    @property
    def ok(self) -> int:
        return sum(row.status == "ok" for row in self.rows)

    @property
    def rejected(self) -> int:
        return sum(row.status == "rejected" for row in self.rows)

    @property
    def errors(self) -> int:
        return sum(row.status == "error" for row in self.rows)

    @property
    def reasons(self) -> Counter[str]:
        return Counter(row.reason for row in self.rows if row.reason)

    @property
    def predictions(self) -> pd.DataFrame:
        """The table that was written."""
        import pandas as pd

        numbers = [column for column in self.columns if column.endswith(("_months", "_years", "_score"))]
        table = pd.DataFrame([*map(vars, self.rows)], columns=self.columns)
        return table.astype(dict.fromkeys(numbers, float)).round(2)

    def __repr__(self) -> str:
        counts = f"{self.ok} ok, {self.rejected} rejected, {self.errors} error"
        lines = [f"{counts}; {_counted(self.strays, 'stray file')} skipped."]
        lines += [f"  {count} x {reason}" for reason, count in self.reasons.most_common(_MOST_REASONS)]
        if self.details_to_check:
            rows = _counted(self.details_to_check, "row")
            lines += [f"Check the patient's details in {rows}: the age cannot belong to the hand. See the `note`."]
        if self.reused:
            lines += [f"{_counted(self.reused, 'row')} kept from an earlier run."]
        if unmatched := self.table_lines_without_file:
            lines += [f"{_counted(len(unmatched), 'row')} of the table matched no file: {name_lines(unmatched)}"]
        if self.files_without_table_row:
            lines += [f"{_counted(self.files_without_table_row, 'file')} matched no row of the table."]
        lines += [f"{count} x {note}" for note, count in self.undelivered.most_common(_MOST_REASONS)]
        return "\n".join([*lines, f"Wrote {self.path} with model {self.model} on {self.device.upper()}."])


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
