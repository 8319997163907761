"""Columns of dates. No message shows a date, since it may be a birth date."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from boneage.core.errors import BoneAgeError
from boneage.tables.spellings import NOT_RECORDED, fold, without_accents

if TYPE_CHECKING:
    from boneage.tables.table import Table

# The first three letters of each month in English, Portuguese and German.
_MONTH_NAMES = "jan|feb fev|mar mrz mae|apr abr|may mai|jun|jul|aug ago|sep set|oct out okt|nov|dec dez"
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES.split("|"), start=1) for name in names.split()}
_TIME = re.compile(
    r"(?:,? (?:as |um |at )?|(?<=\d)[t:])\d\d?[:h]\d\d.*|(?<=^\d{8})[ t]?\d{4,6}(?:\.\d+)?$|(?<=^\d{8})\.0$"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-./ ]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_EXCEL_EPOCH = date(1899, 12, 30)


def read_dates(table: Table, columns: list[str]) -> list[pd.Series]:
    """Dates, with the order of day and month settled by all these columns together."""
    texts = [table.cells[column].map(cache(_without_time)) for column in columns]
    day_first = _day_first(table, columns, {value for text in texts for value in text.unique()})
    dates = []
    for column, text in zip(columns, texts, strict=True):
        parsed = pd.to_datetime(text.map({value: _parse(value, day_first) for value in text.unique()}), errors="coerce")
        table.refuse(column, parsed.isna() & (text != ""), "is not a date; write YYYY-MM-DD", show=False)
        if any(_YEAR_LAST.fullmatch(value) for value in text.unique()):
            table.account.use(column, unit="day first" if day_first else "month first")
        dates.append(parsed)
    return dates


def study_months(table: Table) -> pd.Series:
    """Each row's month as YYYY-MM, or "". Dates that cannot be read cost only this, and the account says so."""
    months = pd.Series("", table.cells.index, dtype=str)
    for role in ("study_month", "study_date"):
        if (months == "").any() and (column := table.find(role)):
            short = table.cells[column].map(cache(_as_day))
            columns = [column, *filter(None, [table.peek("birth_date") if role == "study_date" else None])]
            try:
                found = read_dates(table.with_cells(table.cells.assign(**{column: short})), columns)[0]
            except BoneAgeError:
                table.account.note(
                    f"The dates in '{column}' were not used: some are no dates, or --date-order is needed."
                )
            else:
                months = months.where(
                    months != "", np.where(found.isna(), "", found.to_numpy().astype("M8[M]").astype(str))
                )
    return months


def _as_day(text: str) -> str:
    """`2024-06` and `06/2024` -> `2024-06-01`."""
    return re.sub(r"^(\d{4})[-/](\d\d?)$", r"\1-\2-01", re.sub(r"^(\d\d?)[-./](\d{4})$", r"\2-\1", text))


def _without_time(text: str) -> str:
    """Databases write zeros for a date that is unknown."""
    plain = _TIME.sub("", without_accents(text))
    return "" if re.fullmatch(r"[-0./ ]*", plain) or fold(plain) in NOT_RECORDED else plain


def _day_first(table: Table, columns: list[str], values: set[str]) -> bool:
    if table.options.date_order:
        return table.options.date_order == "dmy"
    parts = [(int(m[1]), m[2], int(m[3])) for value in values if (m := _YEAR_LAST.fullmatch(value))]
    if any(first > 12 for first, _mark, _second in parts):
        return True
    if any(second > 12 for _first, _mark, second in parts):
        return False
    names = fold(" ".join(columns))
    if any(mark == "." for _first, mark, _second in parts) or re.search(r"\b(dd|tt) mm\b", names):
        return True
    if "mm dd" in names or all(first == second for first, _mark, second in parts):
        return False
    listed = " and ".join(f"'{column}'" for column in columns)
    raise BoneAgeError(
        f"{table.path}: the dates in {listed} may have the day or the month first. "
        "Add --date-order dmy or --date-order mdy, or write them as YYYY-MM-DD."
    )


def _parse(text: str, day_first: bool) -> date | None:
    with suppress(ValueError, KeyError, OverflowError):
        if re.fullmatch(r"[1-6]\d{4}(?:[.,]\d+)?", text):
            return _EXCEL_EPOCH + timedelta(int(text[:5]))
        if match := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text) or re.fullmatch(r"(\d{4})\W(\d\d?)\W(\d\d?)", text):
            return _date(match[1], int(match[2]), match[3])
        if match := _YEAR_LAST.fullmatch(text):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            return _date(match[4], int(month), day)
        words = re.findall(r"[a-z]{3,}", re.sub(r"\b\w+(?:day|feira|tag)\b", "", text))
        (name,), (first, last) = words, re.findall(r"\d+", text)
        year, day = (first, last) if len(first) == 4 else (last, first)
        return _date(year, _MONTHS[name[:3]], day)
    return None


def _date(year: str, month: int, day: str) -> date:
    """A year of two digits is the latest such year that is not to come."""
    now = date.today().year
    if len(year) not in (2, 4):
        raise ValueError(year)
    return date(max(int(year), 1800) if len(year) == 4 else now - (now - int(year)) % 100, month, int(day))
