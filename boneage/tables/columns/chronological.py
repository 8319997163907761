"""Chronological ages, from a column of ages, from the dates, or from both."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from boneage.core.errors import BoneAgeError
from boneage.tables.account import Account, name_lines
from boneage.tables.columns.ages import UnknownUnitError, read_ages
from boneage.tables.columns.dates import read_dates
from boneage.tables.columns.numbers import small_number
from boneage.tables.columns.years_and_months import paired_columns, split_age
from boneage.tables.spellings import DAYS_A_MONTH, Unit

if TYPE_CHECKING:
    from boneage.tables.table import Table

_MOST_MONTHS = 1500
# Tables floor or round ages to the month, or to a tenth of a year.
_TOLERANCE_MONTHS = 1.5
_PLACEHOLDER_BIRTHS = pd.to_datetime(["1970-01-01", "1980-01-01"])


def chronological_ages(table: Table) -> pd.DataFrame | None:
    """`months` and `whole_years` (true where only completed years are known). A row at odds with itself has no age."""
    if (ages := ages_and_errors(table)) is None:
        return None
    for error, rows in ages[ages["error"] != ""].groupby("error"):
        table.account.skip(rows.index, str(error))
    return ages.drop(columns="error")


def ages_and_errors(table: Table) -> pd.DataFrame | None:
    """As `chronological_ages`, with each row's `error` in words, or ""."""
    column, dated = table.find("chronological_age"), _ages_from_dates(table)
    if column is None and dated is None:
        return None
    unknown = pd.Series(np.nan, table.cells.index)
    months, whole = _stated_ages(table, column, dated) if column else (unknown, unknown.notna())
    dated = unknown if dated is None else dated
    # Whole years may have been floored or rounded.
    differs = (dated < months - 6 * whole - _TOLERANCE_MONTHS) | (dated > months + 12 * whole + _TOLERANCE_MONTHS)
    errors = ["The study date is before the birth date", "The age contradicts the dates"]
    error = np.select([dated < 0, differs], errors, "")
    months = months.where(dated.isna(), dated).where(error == "")
    return pd.DataFrame({"months": months, "whole_years": whole & dated.isna(), "error": error})


def _stated_ages(table: Table, column: str, dated: pd.Series | None) -> tuple[pd.Series, pd.Series]:
    try:
        ages = read_ages(table, column, table.options.age_unit, option="--age-unit")
    except UnknownUnitError:
        if (unit := _unit_by_comparison(table, column, dated)) is None:
            raise
        ages = read_ages(table, column, unit, option="--age-unit")
    months, whole = ages["months"], ages["whole_years"]
    pair = paired_columns(table, column)
    if pair and split_age(table, column) is None:
        other = pair[1] if column == pair[0] else pair[0]
        # Both hold the whole age, as in predictions.csv, whose months are empty where only the years are known.
        table.account.use(other, "chronological_age")
        second = read_ages(table, other, None, option="--age-unit")
        table.refuse(other, (months - second["months"]).abs() > 13, f"contradicts '{column}'")
        better = second["months"].notna() & (months.isna() | whole)
        months, whole = months.mask(better, second["months"]), whole.mask(better, second["whole_years"])
    table.refuse(column, (months < 0) | (months > _MOST_MONTHS), "is not a possible age")
    return months, whole


def _unit_by_comparison(table: Table, column: str, dated: pd.Series | None) -> Unit | None:
    """The unit in which bare ages are close to the same rows' dates or bone ages."""
    stated, known = small_number(table.cells[column]), dated
    aside = replace(table, account=Account())
    for role in ("bone_age", "reference_bone_age", "predicted_bone_age"):
        with suppress(BoneAgeError):
            if (known is None or known.isna().all()) and (name := aside.find(role)):
                known = aside.bone_ages_months(name)
    ratios = pd.Series() if known is None else (known / stated.where(stated > 0)).dropna()
    units: dict[Unit, int] = {"months": 1, "years": 12}
    for unit, factor in units.items():
        if len(ratios) and (ratios / factor).between(0.5, 2).mean() >= 0.9:
            table.account.note(
                f"'{column}' names no unit. It was read in the one that agrees with the dates or the bone ages."
            )
            return unit
    return None


def _ages_from_dates(table: Table) -> pd.Series | None:
    """Months, with NaN for the birth dates that registration desks and anonymisers make up."""
    table.account.sought_roles |= {"birth_date", "study_date"}
    if not (table.peek("birth_date") and table.peek("study_date")):
        return None
    born, examined = read_dates(table, [table.require("birth_date"), table.require("study_date")])
    made_up = (born.dt.year < 1902) | born.isin(_PLACEHOLDER_BIRTHS) | (born == examined)
    for dates in (born, examined):
        # An anonymiser keeps the year, and writes 1 January.
        new_year = dates.dt.day_of_year == 1
        if new_year.sum() >= max(3, dates.notna().sum() / 2):
            made_up |= new_year
    if made_up.any():
        lines = name_lines(born.index[made_up])
        table.account.note(f"A date is a placeholder, and gives no age: {lines}.")
    return ((examined - born).dt.days / DAYS_A_MONTH).mask(made_up)
