"""A table's header and the rows that are cases, as text."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from boneage.core.errors import BoneAgeError
from boneage.tables.account import Account
from boneage.tables.files.cells import MAX_BYTES, Row, cell_text, check_size
from boneage.tables.files.closing_rows import closing_lines
from boneage.tables.files.delimited import text_rows
from boneage.tables.files.header import find_header
from boneage.tables.files.workbook import UNCALCULATED, read_worksheet

if TYPE_CHECKING:
    from boneage.tables.table import TableOptions

# The line that Markdown and database consoles draw below the header.
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")


def read_grid(path: Path, options: TableOptions, account: Account) -> tuple[list[str], list[Row]]:
    """From a CSV, TSV or Excel file. What is left out goes into the account."""
    content, hidden = _content(path), set()
    if is_workbook := content.startswith(b"PK\x03\x04"):
        sheet = read_worksheet(path, content, options.sheet, account)
        rows, hidden = sheet.rows, sheet.hidden_lines
    else:
        rows = text_rows(path, content)
    if not rows:
        raise BoneAgeError(f"{path} has no rows below a header.")
    header, places = find_header(rows)
    account.skip((line for line, _cells in rows[: places.start]), "above the header")
    # Files that were joined end to end repeat their header.
    header_rows = [cells for _line, cells in rows[places.start : places.stop]]
    rows = rows[places.stop :]
    repeats = [line for line, cells in rows if cells in header_rows]
    repeats += [line for line, cells in rows[:1] + rows[-1:] if all(_RULE.fullmatch(cell) for cell in cells if cell)]
    rows = _without_closing_rows(_without(rows, repeats, "part of the header", account), account)
    if options.skip_hidden_rows:
        rows = _without(rows, [line for line, _cells in rows if line in hidden], "hidden in the workbook", account)
    account.hidden_lines = [line for line, _cells in rows if line in hidden]
    check_size(path, len(rows) * len(header))
    for line, cells in rows:
        if UNCALCULATED in cells:
            raise BoneAgeError(
                f"{path}, line {line}: a formula has no saved value. Open the workbook in a spreadsheet program and "
                "save it, so that its formulas are calculated."
            )
        if not is_workbook and any(cells[len(header) :]):
            raise BoneAgeError(
                f"{path}, line {line}: more cells than the header has names. Is a comma in a value not in quotes?"
            )
    return header, rows


def frame_grid(path: Path, frame: pd.DataFrame, account: Account) -> tuple[list[str], list[Row]]:
    """From a data frame, with the lines that its rows would have in a CSV file. A named index is a column too."""
    check_size(path, frame.size)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    header = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = [(line, cells) for line, row in enumerate(values, start=2) if any(cells := list(map(cell_text, row)))]
    return header, _without_closing_rows(rows, account)


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BoneAgeError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB for a table.")
        content = path.read_bytes()
    except OSError as error:
        raise BoneAgeError(f"Cannot read {path}: {error.strerror}.") from error
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise BoneAgeError(f"{path} is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    return content


def _without_closing_rows(rows: list[Row], account: Account) -> list[Row]:
    return _without(rows, closing_lines(rows), "a summary or a remark, not a case", account)


def _without(rows: list[Row], lines: list[int], reason: str, account: Account) -> list[Row]:
    account.skip(lines, reason)
    dropped = set(lines)
    return [row for row in rows if row[0] not in dropped]
