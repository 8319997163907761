"""Columns of sexes."""

import re
from typing import TYPE_CHECKING

import pandas as pd

from boneage.core.errors import BoneAgeError
from boneage.tables.spellings import UNKNOWN_SEXES, column_key, fold, parse_sex, parse_truth

if TYPE_CHECKING:
    from boneage.tables.table import Table


def sexes(table: Table, column: str) -> pd.Series:
    """Each row's "male", "female", or "" where the sex is unknown."""
    table.account.use(column)
    codes = table.cells[column].map({value: _code(value) for value in table.cells[column].unique()})
    values = set(codes.unique()) - {"", *UNKNOWN_SEXES}
    meaning: dict[str, str | None] = {value: _worded(value) for value in values}
    key, male_code = column_key(column).removeprefix("is"), _code(table.options.male_code or "")
    if key in ("male", "female"):
        if key == "female" and values == {"f"}:
            raise BoneAgeError(f"{table.path}: F in '{column}' may mean female or false. Name the column 'sex'.")
        other = "female" if key == "male" else "male"
        # R writes T and F, and that F is not "female".
        truths = {value: False if value == "f" and "t" in values else parse_truth(value) for value in values}
        meaning |= {value: key if truth else other for value, truth in truths.items() if truth is not None}
    elif any(value.isdigit() for value in values) or {"h", "m"} <= values or male_code in values:
        if not male_code or len(values - {male_code}) > 1:
            shown = ", ".join(sorted(value.upper() for value in values if len(value) < 3)[:5])
            raise BoneAgeError(
                f"{table.path}: '{column}' codes sex as {shown}, which does not say who is male. Write M and F, or "
                "name the code for male, as in --male-code 1, and leave an unknown sex empty."
            )
        meaning = {value: "male" if value == male_code else "female" for value in values}
    table.refuse(
        column, codes.isin([value for value in values if meaning[value] is None]), "is not a sex; write M or F"
    )
    return codes.map(lambda value: meaning.get(value, "")).astype(str)


def _code(text: str) -> str:
    """Statistics programs write the code 1 as 1.0."""
    return text if re.fullmatch(r"-\d+", text) else fold(re.sub(r"^(\d+)[.,]0+$", r"\1", text)) or text


def _worded(value: str) -> str | None:
    """`F`, or with its code, as in `2 - Feminino`."""
    found = {parse_sex(word) for word in value.split() if not word.isdigit()}
    return found.pop() if len(found) == 1 else None
