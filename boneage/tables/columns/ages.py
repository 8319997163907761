"""A column of ages in months, whichever way its cells give their unit."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from boneage.core.errors import BoneAgeError
from boneage.tables import spellings
from boneage.tables.account import name_lines
from boneage.tables.columns.numbers import measured_cells, small_number
from boneage.tables.columns.typed_ages import WIDEST_RANGE_MONTHS, parse_typed_age
from boneage.tables.columns.years_and_months import split_age, years_point_months
from boneage.tables.spellings import Unit, fold, parse_worded_age

if TYPE_CHECKING:
    from boneage.tables.table import Table

# No bone age in years reaches this, and few in months stay under it.
_ADULT_YEARS = 20
# A single letter may be anything, as in `Reader D`.
_SHORT_UNIT = re.compile(rf"\b(?=\w\w)(?:{spellings.WEEKS}|{spellings.DAYS})$")
# In `6 a 9 meses` the "a" is "to", but in `12 a 6 meses` it stands for "anos".
_SPACED_A = re.compile(r"\d+ a \d+ meses")
_NOT_READ = {
    *("none", "not read", "not done", "pending", "nao realizado", "sem laudo", "pendente", "nicht befundet"),
    *spellings.NOT_RECORDED,
}


class UnknownUnitError(BoneAgeError):
    """A column's bare numbers may be months or years."""


def ages_months(table: Table, column: str, bare_unit: Unit | None, *, option: str = "--age-unit") -> pd.Series:
    """Ages in months. A bare number is in the unit that the column's name gives, else in `bare_unit`."""
    return read_ages(table, column, bare_unit, option=option)["months"]


def bone_ages_months(table: Table, column: str) -> pd.Series:
    """Bone ages, which are in months unless something says otherwise. A range counts as its midpoint."""
    return read_bone_ages(table, column)["months"]


def read_bone_ages(table: Table, column: str, *, computed: bool = False) -> pd.DataFrame:
    """`months`, and `is_range`. A `computed` column is a model's, so that nobody typed 12.6 for 12 y 6 m in it."""
    unit = table.options.bone_age_unit
    # The option speaks of the columns that leave a doubt, so that readings in years can meet predictions in months.
    if unit == "years" and (small_number(table.cells[column]) > 2 * _ADULT_YEARS).mean() > 0.5:
        unit = "months"
    ages = read_ages(table, column, unit, option="--bone-age-unit", bone_ages=True, computed=computed)
    if ranges := int(ages["is_range"].sum()):
        table.account.note(f"Ranges in '{column}', each taken as its midpoint: {ranges:,}.")
    return ages


def read_ages(
    table: Table, column: str, bare_unit: Unit | None, *, option: str, bone_ages: bool = False, computed: bool = False
) -> pd.DataFrame:
    """`months`, `whole_years` (true where a cell gives only completed years) and `is_range`."""
    if (split := split_age(table, column)) is not None:
        return split.assign(is_range=False)
    text = measured_cells(table, column)
    if short_unit := _SHORT_UNIT.search(fold(column)):
        text = text.mask(small_number(text).notna(), text + f" {short_unit[0]}")
    cells = _parse(table, column, text, bone_ages)
    bare = cells["middle"].notna() & ~cells["has_unit"]
    named = spellings.units_in_name(column)
    unit = ("years" if "years" in named else "months") if named else bare_unit
    if unit is None and bare.any():
        unit = _unit_of_bare_cells(table, column, cells, bare, option, bone_ages)
    factor = np.where(bare & (unit == "years"), 12, 1)
    months = cells["middle"] * factor
    table.refuse(column, cells["width"] * factor > WIDEST_RANGE_MONTHS, "is too wide for a range; write 8y6m or 8-9y")
    typed = years_point_months(table, column, text, bare_are_years=unit == "years", computed=computed)
    # One 9 among 8.25 and 10.5 is exact; a column of whole numbers is floored.
    floored = unit == "years" and bool((cells["middle"][bare] % 1 == 0).all())
    units = ["years" if unit == "years" else "months"] if bare.any() else []
    units += [short_unit[0] if short_unit else "as written in each cell"] if cells["has_unit"].any() else []
    table.account.use(column, unit="years.months" if typed.notna().any() else ", ".join(units))
    whole_years = (cells["whole_years"] | (bare & floored)) & typed.isna()
    return pd.DataFrame({"months": typed.fillna(months), "whole_years": whole_years, "is_range": cells["width"] > 0})


def _parse(table: Table, column: str, text: pd.Series, bone_ages: bool) -> pd.DataFrame:
    """Each cell's `middle` and `width`: in months where it `has_unit`, else as written."""
    numbers = small_number(text)
    worded = (numbers.isna() & (text != "")).to_numpy()
    parsed = {value: _parse_words(value, bone_ages) for value in text[worded].unique()}
    table.refuse(column, text.isin([v for v, age in parsed.items() if age is None]), "is not an age; write 102 or 8y6m")
    spaced = {value: age for value, age in parsed.items() if age and _SPACED_A.fullmatch(fold(value))}
    if any(width == 0 for _middle, width, *_rest in spaced.values()):
        ranges = text.isin([value for value, age in spaced.items() if age[1] > 0])
        table.refuse(column, ranges, "may be a range, or years and months like others; write 6-9 meses or 6a9m")
    values = np.zeros((len(text), 4))
    values[:, 0] = numbers
    values[worded] = np.array([parsed[value] for value in text[worded]], float).reshape(-1, 4)
    cells = pd.DataFrame(values, text.index, ["middle", "width", "has_unit", "whole_years"])
    return cells.astype({"has_unit": bool, "whole_years": bool})


def _parse_words(text: str, bone_age: bool) -> tuple[float, float, bool, bool] | None:
    if fold(text) in _NOT_READ:
        return np.nan, 0, False, False
    age = parse_typed_age(text)
    if age is None or (age.high > age.low and not bone_age):
        return None
    plain = parse_worded_age(text)
    whole_years = plain[1] if plain else age.has_unit and len(re.findall(r"\d+", text)) < 2 and age.low % 12 == 0
    return (age.low + age.high) / 2, age.high - age.low, age.has_unit, whole_years


def _unit_of_bare_cells(
    table: Table, column: str, cells: pd.DataFrame, bare: pd.Series, option: str, bone_ages: bool
) -> Unit:
    """12.5 among `13 anos` and `8a6m` is in years. Otherwise a bone age is in months, and any other age must say."""
    small, worded = bare & (cells["middle"] < _ADULT_YEARS), cells["middle"][cells["has_unit"]]
    among_years = len(worded) > 0 and worded.median() >= 48
    if among_years and small.sum() == bare.sum():
        table.account.note(
            f"Bare numbers in '{column}' were read as years, like its other values: {name_lines(cells.index[bare])}."
        )
        return "years"
    advice = f"Put the unit in the column's name, or add {option} years or {option} months."
    if not bone_ages:
        raise UnknownUnitError(f"{table.path}: '{column}' does not say whether its ages are months or years. {advice}")
    if small.sum() == bare.sum():
        raise UnknownUnitError(
            f"{table.path}: every bare bone age in '{column}' is under {_ADULT_YEARS}, so they may be years and not "
            f"months. {advice}"
        )
    if among_years and len(worded) >= bare.sum():
        table.refuse(column, small, "may be years or months; add its unit, as in 12y or 12m")
    return "months"
