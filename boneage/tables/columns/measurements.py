"""Columns of heights and weights. Whoever uses them checks their range."""

import re
from typing import TYPE_CHECKING

import pandas as pd

from boneage.tables.columns.numbers import measured_cells, small_number
from boneage.tables.spellings import NUMBER, fold

if TYPE_CHECKING:
    from boneage.tables.table import Table

_CM = {"cm": 1.0, "m": 100, "mm": 0.1, "in": 2.54, "inch": 2.54, "inches": 2.54}
_KG = {"kg": 1.0, "g": 0.001, "lb": 0.45359237, "lbs": 0.45359237, "pounds": 0.45359237}
_TALLEST_M = 2.3
_FEET_AND_INCHES = re.compile(r"""^(\d) ?(?:['’′]|ft\.?) ?(?:(\d\d?(?:\.\d+)?) ?(?:["”″]|''|in\.?)?)?$""")


def heights_cm(table: Table, column: str) -> pd.Series:
    """In the unit that the cell or the column's name gives, else in centimetres or, if all are tiny, in metres."""
    text = measured_cells(table, column).str.replace(_FEET_AND_INCHES, _in_inches, regex=True)
    return _measurements(table, column, text, _CM, "m" if small_number(text).max() < _TALLEST_M else "cm")


def weights_kg(table: Table, column: str) -> pd.Series:
    """Weights in the unit that the cell or the column's name gives, else in kilograms."""
    return _measurements(table, column, measured_cells(table, column), _KG, "kg")


def _in_inches(match: re.Match[str]) -> str:
    return f"{12 * int(match[1]) + float(match[2] or 0):g} in"


def _measurements(table: Table, column: str, text: pd.Series, factors: dict[str, float], usual: str) -> pd.Series:
    named = fold(column).rpartition(" ")[2]
    unit = named if named in factors else usual
    parts = text.str.extract(rf"^(-?{NUMBER}(?:e[+-]?\d\d?)?)\s*({'|'.join(factors)})?\.?$", flags=re.IGNORECASE)
    table.refuse(column, parts[0].isna() & (text != ""), f"is not a number of {unit}")
    units = parts[1].str.casefold().fillna(unit)
    table.account.use(column, unit=", ".join(units[text != ""].unique()))
    # Nobody's height in millimetres or weight in grams has three decimals, so that mark parts the thousands.
    digits = parts[0].fillna("")
    digits = digits.mask(units.isin(["g", "mm"]), digits.str.replace(r"[.,](?=\d{3}$)", "", regex=True))
    values = small_number(digits) * units.map(factors).astype(float)
    return values.mask(values == 0)
