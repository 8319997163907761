"""Columns of numbers, with a decimal point or comma. Each distinct text is parsed once."""

import math
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from boneage.tables.table import Table

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = {
    ".": re.compile(r"[+-]?(?:\d{1,3}(?:,\d{3})+|\d*)\.\d+"),
    ",": re.compile(r"[+-]?(?:\d{1,3}(?:\.\d{3})+|\d*),\d+"),
}
# By decimal mark: the sign, the whole part with any marks between thousands, the decimals and the exponent.
_NUMBER = {
    mark: re.compile(rf"([+-]?)(?=[{mark}]?\d)(\d{{1,3}}(?:[{other}'\s]\d{{3}})+|\d*)(?:[{mark}](\d*))?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}


def is_numeric(table: Table, column: str) -> bool:
    """Whether the column has values, and all are numbers."""
    values = set(table.cells[column].unique()) - {""}
    return bool(values) and not any(math.isnan(_either(value, ".")) for value in values)


def numbers(table: Table, column: str) -> pd.Series:
    """Floats, with NaN for a missing value. The decimal mark may be a point or a comma."""
    text = table.cells[column]
    table.account.use(column)
    unclear = [value for value in text.unique() if _MAYBE_THOUSANDS.fullmatch(value)]
    mark = (_decimal_mark(text.unique()) or _decimal_mark(table.cells.head(2000).to_numpy().flat)) if unclear else "."
    if mark is None:
        with_comma = text.isin([value for value in unclear if "," in value])
        table.refuse(column, with_comma, "is ambiguous: write it as 1234 or as 1.234")
    values = _each(text, lambda value: _either(value, mark or "."))
    table.refuse(column, values.isna() & (text != ""), "is not a number")
    return values


def small_number(text: pd.Series) -> pd.Series:
    """Numbers that never reach a thousand, so that a comma can only be the decimal mark. NaN for other text."""
    return _each(text, lambda value: _number(value.replace(",", "."), "."))


def measured_cells(table: Table, column: str) -> pd.Series:
    """A column of ages or measurements, with the codes of `--missing` made empty."""
    text, codes = table.cells[column], pd.Series(table.options.missing, dtype=str)
    if codes.empty:
        return text
    coded = text.str.casefold().isin(codes.str.casefold()) | small_number(text).isin(small_number(codes).dropna())
    return text.mask(coded, "")


def _each(text: pd.Series, parse: Callable[[str], float]) -> pd.Series:
    places, values = pd.factorize(text)
    return pd.Series(np.array([parse(value) for value in values.tolist()], float)[places], text.index)


def _either(text: str, mark: str) -> float:
    """With the likelier decimal mark, and failing that with the other."""
    number = _number(text, mark)
    return _number(text, "." if mark == "," else ",") if math.isnan(number) else number


def _number(text: str, mark: str) -> float:
    if (match := _NUMBER[mark].fullmatch(text.replace("−", "-"))) is None:
        return math.nan
    sign, whole, decimals, exponent = match.groups("")
    number = float(sign + re.sub(r"\D", "", whole) + f".{decimals}{exponent}")
    return number if math.isfinite(number) else math.nan


def _decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that the values prove to be the decimal one, if they prove just one."""
    telling = [text for text in set(texts) if not _MAYBE_THOUSANDS.fullmatch(text)]
    marks = [mark for mark, pattern in _DECIMAL.items() if any(map(pattern.fullmatch, telling))]
    return marks[0] if len(marks) == 1 else None
