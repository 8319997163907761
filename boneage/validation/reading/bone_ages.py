"""The models' and the readers' bone ages, checked against each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from boneage.core.errors import BoneAgeError
from boneage.tables.columns.ages import read_bone_ages
from boneage.tables.columns.numbers import small_number
from boneage.tables.roles import roles_of
from boneage.tables.table import Table
from boneage.validation.reading import plausibility
from boneage.validation.reading.columns import Column, Columns

# Models and readers of one hand are seldom further apart than this.
_CLOSE_MONTHS = 12


@dataclass(frozen=True)
class BoneAges:
    """Each column's months, and which rows' reference was typed as a range."""

    columns: Columns
    months: dict[Column, NDArray]
    is_range: NDArray

    @property
    def prediction(self) -> NDArray:
        return self.months[self.columns.models[0]]

    @cached_property
    def reference(self) -> NDArray:
        """The mean of those who read each row."""
        truths = [self.months[column] for column in self.columns.truths]
        return pd.DataFrame(np.column_stack(truths)).mean(axis=1).to_numpy()

    @property
    def unanswered(self) -> NDArray:
        return np.isnan(sum(self.months[column] for column in self.columns.models))

    def of(self, kept: NDArray) -> BoneAges:
        return BoneAges(self.columns, {column: m[kept] for column, m in self.months.items()}, self.is_range[kept])


def read_all_bone_ages(source: str, tables: Sequence[Table], columns: Columns) -> BoneAges:
    read = {
        column: read_bone_ages(tables[column.side], column.name, computed=column in columns.models)
        for column in dict.fromkeys([*columns.models, *columns.truths, *columns.readers])
    }
    months = {column: ages["months"].to_numpy(float) for column, ages in read.items()}
    ages = BoneAges(columns, months, np.any([read[column]["is_range"] for column in columns.truths], axis=0))
    for column, values in months.items():
        table, predicted = tables[column.side], column in columns.models
        plausibility.check_zeros(table, column.name, values, ages.reference if predicted else ages.prediction)
    labels = {c: f"'{c.name}'" + f" in {tables[c.side].path.name}" * (len(tables) > 1) for c in months}
    plausibility.check_same_unit(source, {labels[column]: values for column, values in months.items()})
    for column, values in months.items():
        plausibility.check_range(tables[column.side], column.name, values, predicted=column in columns.models)
    _check_one_reference(tables, columns)
    return ages


def suggest_other_bone_ages(tables: Sequence[Table], reference: NDArray) -> None:
    """Note in the accounts each column that follows the reference as closely as a model or a reader would."""
    for table in tables:
        for name in table.account.filled_columns[:100]:
            if name not in table.account.roles and not roles_of(name):
                close = np.abs(small_number(table.cells[name]).to_numpy() - reference) < _CLOSE_MONTHS
                if close.mean() > 0.6:
                    table.account.suggested_columns.add(name)


def _check_one_reference(tables: Sequence[Table], columns: Columns) -> None:
    """Two sites' tables may both number their cases from 1, and would pass for two models' answers."""
    truth = columns.truths[0]
    sides = {column.side for column in columns.models}
    for side in sides - {truth.side} if truth.side in sides else ():
        if truth.name in tables[side].cells:
            ours, theirs = (tables[s].bone_ages_months(truth.name).to_numpy() for s in (truth.side, side))
            if (np.abs(ours - theirs) > 1).any():
                raise BoneAgeError(
                    f"{tables[truth.side].path} and {tables[side].path} share ids but not their readings in "
                    f"'{truth.name}'. If they are parts of one table, give each examination an id of its own."
                )
