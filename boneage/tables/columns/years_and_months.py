"""Ages given as years and months: in two columns, or as 12.11 for 12 years and 11 months."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from boneage.tables.account import name_lines
from boneage.tables.columns.numbers import small_number
from boneage.tables.spellings import YEARS, column_key, fold, unit_in_name, units_in_name

if TYPE_CHECKING:
    from boneage.tables.table import Table

_TWO_DIGIT_MONTHS = [f"{month:02}" for month in range(1, 12)]
_MONTHS = [*"0123456789", "00", *_TWO_DIGIT_MONTHS]
# Among so many ages in years and months, one would end in 10 or 11 months: the odds against are 400 to 1.
_ENOUGH_TO_TELL = 30


def is_months_alone(name: str) -> bool:
    """`meses`, or `meses (2)` for the second of that name."""
    return unit_in_name(name) == "months" and re.fullmatch(r"\d?|e|and|und", column_key(name)) is not None


def paired_columns(table: Table, column: str) -> tuple[str, str] | None:
    """The column of years and the column of months, if `column` is one of such a pair."""
    names = list(table.cells.columns)
    following = names[names.index(column) + 1 :][:1]
    if following and is_months_alone(following[0]) and unit_in_name(column) != "months":
        return column, following[0]
    by_unit = {unit_in_name(name): name for name in names if column_key(name) == column_key(column)}
    pair = (by_unit["years"], by_unit["months"]) if {"years", "months"} <= set(by_unit) else None
    return pair if pair and column in pair else None


def split_age(table: Table, column: str) -> pd.DataFrame | None:
    """`months` and `whole_years`, if one column holds the completed years and another the months since."""
    if (pair := paired_columns(table, column)) is None:
        return None
    years, months = (small_number(table.cells[name]) for name in pair)
    both = (years >= 1) & months.notna()
    # Otherwise both columns hold the whole age.
    if not both.any() or (months[both] <= 12).mean() <= 0.5 or (months[both] >= 12 * years[both]).all():
        return None
    table.refuse(pair[0], (table.cells[pair[0]] != "") & (years % 1 != 0), "is not a whole number of years")
    table.refuse(pair[1], (table.cells[pair[1]] != "") & ~months.between(0, 12), "is not from 0 to 12 months")
    table.refuse(pair[0], years.isna() & months.notna(), "is empty beside a number of months; write 0 for an infant")
    role = table.account.roles.get(column, "")
    table.account.use(pair[0], role, "years")
    table.account.use(pair[1], role, "further months")
    return pd.DataFrame({"months": 12 * years + months.fillna(0), "whole_years": years.notna() & months.isna()})


def years_point_months(
    table: Table, column: str, text: pd.Series, *, bare_are_years: bool, computed: bool
) -> pd.Series:
    """The months of the cells in which 12.11 stands for 12 y 11 m, and NaN elsewhere. Stops where that is unsure."""
    notation, none = table.options.years_notation, pd.Series(np.nan, text.index)
    if notation == "decimal":
        return none
    unit = rf"(?:\s*(?:{YEARS})\.?)" + ("?" if bare_are_years else "")
    parts = text.str.extract(rf"(?i)(?:^|^[^\d]*[^\d.,-])(\d+)[.,](\d+){unit}$")
    after = parts[1].dropna()
    if after.empty or after.isin(_MONTHS).mean() < 0.9:
        return none
    # Readers round to half years, which are .5 in decimals and .6 in months.
    sixes = (after == "6").sum() >= max(2, (after != "0").sum() / 2) and not (after == "5").any()
    named = len(units_in_name(column)) == 2 or re.search(r"\b(?:yy?|aa?|jj?) mm?$", fold(column))
    suggested = after.isin(_TWO_DIGIT_MONTHS).any() or sixes or named
    if not suggested and (notation is None or computed or (after != "0").sum() >= _ENOUGH_TO_TELL):
        return none
    if notation is None:
        telling = parts[1].isin(_TWO_DIGIT_MONTHS)
        table.refuse(
            column,
            telling if telling.any() else parts[1].notna() & (parts[1] != "0"),
            "is ambiguous: 12.6 may be decimal years, or 12 years and 6 months. Add --years-notation decimal or "
            "--years-notation years.months",
        )
    table.refuse(column, parts[1].notna() & ~parts[1].isin(_MONTHS), "has more than 11 months after its years")
    months, ones = parts[1].astype(float), parts[1] == "1"
    # A spreadsheet drops the zero of 12.10.
    if after.str.fullmatch("0[1-9]").any() and not after.str.fullmatch("[2-9]").any():
        months = months.mask(ones, 10)
    elif ones.any() and not (after == "10").any():
        table.account.note(
            f"In '{column}', .1 was read as 1 month, but a spreadsheet shows 10 months so too. "
            f"Check {name_lines(text.index[ones])}."
        )
    return 12 * parts[0].astype(float) + months
