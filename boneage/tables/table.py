"""A user's table: reading it, and finding its columns."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args, get_type_hints

import pandas as pd

from boneage.core.csv_files import FORMULA_STARTS
from boneage.core.errors import BoneAgeError, UsageError
from boneage.tables import spellings
from boneage.tables.account import Account
from boneage.tables.columns import ages, chronological, dates, measurements, numbers, sexes
from boneage.tables.columns.years_and_months import is_months_alone
from boneage.tables.files.cells import cell_at
from boneage.tables.files.grid import frame_grid, read_grid
from boneage.tables.ids import clean_id
from boneage.tables.roles import columns_for, role_named, roles_of
from boneage.tables.spellings import Unit, fold

type Source = str | Path | pd.DataFrame
# What could be a name, an id or a date: a word that is no unit, a long number, or three numbers in a row.
# Control characters go too, since they would reach the terminal.
_PERSONAL = re.compile(
    rf"(?i)(?<![^\W\d])(?!(?:{spellings.YEARS}|{spellings.MONTHS}|[a-z])(?![^\W\d]))[^\W\d]+"
    r"|\d+[-./]\d+[-./]\d+|(?<![\d.,])\d{5,}|[\x00-\x1f\x7f]"
)
# No-break spaces; and the zero-width space, direction marks and byte-order mark that pasted text brings along.
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\u200b\u200e\u200f\u202a\u202c\ufeff")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What settles a table that is ambiguous. Each is the command-line option of that name.

    `columns` maps a role to its column, or to "" for none. `missing` are codes that stand for no age or measurement.
    """

    age_unit: Unit | None = None
    bone_age_unit: Unit | None = None
    male_code: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    key: str | None = None
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    years_notation: Literal["decimal", "years.months"] | None = None
    missing: Sequence[str] = ()
    skip_hidden_rows: bool = False

    def __post_init__(self) -> None:
        for name in ("age_unit", "bone_age_unit", "date_order", "years_notation"):
            choices = get_args(get_args(get_type_hints(TableOptions)[name])[0])
            if getattr(self, name) not in (None, *choices):
                raise UsageError(f"{name} is {' or '.join(map(repr, choices))}, not {getattr(self, name)!r}.")
        columns = {role_named(role): name for role, name in self.columns.items()}
        if len(columns) < len(self.columns):
            raise UsageError(f"--column names two columns for one role, among {', '.join(self.columns)}.")
        object.__setattr__(self, "columns", columns)
        codes = [self.missing] if isinstance(self.missing, str) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, codes)))


@dataclass(frozen=True)
class Table:
    """`cells` holds text, with "" for a missing value. Its index is each row's line in the file."""

    path: Path
    cells: pd.DataFrame
    options: TableOptions = TableOptions()
    account: Account = field(default_factory=Account)

    is_numeric, numbers, sexes = numbers.is_numeric, numbers.numbers, sexes.sexes
    ages_months, bone_ages_months = ages.ages_months, ages.bone_ages_months
    chronological_ages, study_months = chronological.chronological_ages, dates.study_months
    heights_cm, weights_kg = measurements.heights_cm, measurements.weights_kg

    def with_cells(self, cells: pd.DataFrame) -> Table:
        """Some of the rows or columns, with the same account."""
        return replace(self, cells=cells)

    def named(self, name: str) -> str | None:
        """The column that a user means by `name`, whatever its case, accents or spacing."""
        names, key = list(self.cells.columns), fold(name).replace(" ", "")
        found = [name] if name in names else [other for other in names if fold(other).replace(" ", "") == key]
        return found[0] if len(found) == 1 else None

    def column(self, name: str) -> str:
        """As `named`, but refuses a name that no column has."""
        if found := self.named(name):
            self.account.use(found)
            return found
        names = list(self.cells.columns)
        near = difflib.get_close_matches(name, names, n=1) or [other for other in names if fold(name) in fold(other)]
        hint = f"Did you mean '{near[0]}'?" if near else self.listing()
        raise BoneAgeError(f"{self.path} has no column '{name}'. {hint}")

    def peek(self, role: str) -> str | None:
        """The column for a role of `spellings.ROLES`, without an entry in the account."""
        given = {other: name and self.named(name) for other, name in self.options.columns.items()}
        if given.get(role) is not None:
            return given[role] or None
        found = columns_for(role, [name for name in self.cells.columns.tolist() if name not in given.values()])
        by_unit = {spellings.unit_in_name(name): name for name in found}
        if len(found) == 2 and set(by_unit) == {"years", "months"}:
            return by_unit["months"]  # whoever reads the one reads the other too
        if len(found) > 1:
            raise BoneAgeError(
                f"{self.path}: '{found[0]}' and '{found[1]}' both name the same thing. "
                f"Choose one, as in --column '{role}={found[0]}'."
            )
        return found[0] if found else None

    def find(self, role: str) -> str | None:
        """The column that plays a role, such as "sex" or "bone_age": the one in `options.columns`, else by its name."""
        self.account.sought_roles.add(role)
        if name := self.peek(role):
            self.account.use(name, role)
        return name

    def require(self, role: str) -> str:
        if (name := self.find(role)) is None:
            raise BoneAgeError(f"{self.path} has no '{role}' column; --column {role}=NAME names it. {self.listing()}")
        return name

    def ids(self, column: str) -> pd.Series:
        """Ids as text, with their leading zeros and without a file suffix."""
        return self.cells[column].map(clean_id).astype(str)

    def unique_ids(self, column: str) -> pd.Series:
        """As `ids`, but refuses an empty or a repeated one."""
        ids = self.ids(column)
        self.refuse(column, ids == "", "is empty", show=False)
        problem = f"is repeated; each id may stand only once. If it is the patient's, add --column 'patient={column}'"
        self.refuse(column, ids.duplicated(keep=False), problem, show=False)
        return ids

    def refuse(self, column: str, wrong: pd.Series, problem: str, *, show: bool = True) -> None:
        """Raise an error that names the first lines where `wrong` is true, if there are any.

        It shows the values, less whatever in them could identify a patient.
        """
        if not wrong.any():
            return
        cells = self.cells[column][wrong.to_numpy(bool)]
        shown = {line: _PERSONAL.sub("…", text[:40]) if show else "" for line, text in cells.head(5).items()}
        places = [f"line {line}" + (f" ('{text}')" if text.strip("… ") else "") for line, text in shown.items()]
        more = f" and {len(cells) - 5} more" if len(cells) > 5 else ""
        raise BoneAgeError(f"{self.path}, {', '.join(places)}{more}: the value in '{column}' {problem}.")

    def listing(self) -> str:
        """The columns' names, for a message. Without a header they are a patient's data, and are not shown."""
        names = list(self.cells.columns)
        numeric = sum(name[:1].isdigit() for name in names)
        known = any(roles_of(name) and not spellings.parse_sex(name) for name in names)
        worded = [name for name in names[:100] if name.casefold() not in spellings.MISSING]
        if numeric * 3 < len(names) and (known or (not numeric and any(map(self.is_numeric, worded)))):
            return f"Its columns are: {', '.join(names[:30])}."
        return "Its first row may be data: has it a row of column names?"


def read_table(
    source: Source, options: TableOptions = TableOptions(), *, missing: Iterable[str] = (), allow_no_rows: bool = False
) -> Table:
    """Read a CSV, TSV or .xlsx file, or a data frame. `missing` adds to the usual spellings of a missing value."""
    return read_tables([source], options, missing=missing, allow_no_rows=allow_no_rows)[0]


def read_tables(
    sources: Sequence[Source], options: TableOptions, *, missing: Iterable[str] = (), allow_no_rows: bool = False
) -> list[Table]:
    """Several tables under the same options. A column that the options name must be in one of them at least."""
    absent = spellings.MISSING | {value.strip().casefold() for value in missing}
    frames = [place for place, source in enumerate(sources) if isinstance(source, pd.DataFrame)]
    names = {place: "data frame" + f" {number}" * (len(frames) > 1) for number, place in enumerate(frames, start=1)}
    tables = [_read(source, names.get(place, ""), options, absent) for place, source in enumerate(sources)]
    for table in tables:
        if not table.account.rows and not allow_no_rows:
            raise BoneAgeError(f"{table.path} has no rows below a header.")
    for name in filter(None, options.columns.values()):
        if not any(table.named(name) for table in tables):
            tables[-1].column(name)
    return tables


def _read(source: Source, frame_name: str, options: TableOptions, absent: set[str]) -> Table:
    if isinstance(source, pd.DataFrame):
        path, account = Path(frame_name), Account(frame_name)
        header, rows = frame_grid(path, source, account)
    elif isinstance(source, str | os.PathLike):
        path, account = Path(source), Account(Path(source).name)
        header, rows = read_grid(path, options, account)
    else:
        raise UsageError(f"A table is a path or a pandas data frame, not {type(source).__name__}.")
    columns: dict[str, list[str]] = {}
    for position, name in enumerate(header):
        name = " ".join(_plain(name).split())
        if name in columns and is_months_alone(name):
            name += f" ({1 + sum(map(is_months_alone, columns))})"
        text = [cell_at(cells, position) for _line, cells in rows]
        cleaned = {value: "" if (plain := _plain(value)).casefold() in absent else plain for value in set(text)}
        text = [cleaned[value] for value in text]
        if columns.get(name, text) != text:
            raise BoneAgeError(f"{path} has two columns named '{name}'. Rename one.")
        if name:
            columns[name] = text
    account.rows, account.filled_columns = len(rows), [name for name, text in columns.items() if any(text)]
    return Table(path, pd.DataFrame(columns, index=[line for line, _cells in rows], dtype=str), options, account)


def _plain(value: str) -> str:
    """Without what cannot be seen, or only keeps a cell as text in a spreadsheet: our own apostrophe, and ="007"."""
    if not value.isascii():
        value = unicodedata.normalize("NFC", value).translate(_INVISIBLE).strip()
    if value.startswith("'") and value[1:].startswith(FORMULA_STARTS):
        return value[1:]
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value
