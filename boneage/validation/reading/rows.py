"""The rows of a study: the tables joined, and each row that is left out with one reason."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from boneage.core.errors import BoneAgeError
from boneage.core.languages import N_, Catalogue
from boneage.tables.exclusions import exclusion_reasons
from boneage.tables.joining import RowJoin, join_rows
from boneage.tables.spellings import parse_truth
from boneage.tables.table import Table
from boneage.validation.reading.categories import largest_first, shared_labels
from boneage.validation.reading.columns import named
from boneage.validation.reading.results import patient_numbers, row_facts, statuses
from boneage.validation.reading.sources import ModelTable

_ = Catalogue(__file__)

NO_READING, NO_PREDICTION = N_("No reference reading"), N_("No prediction")
_MARKED = N_("Marked for exclusion")
_STATUSES = {"rejected": N_("Image refused by the model"), "error": N_("Image gave an error")}
_UNMATCHED = N_("No row in the reference table")
_UNANSWERED = N_("No row in another model's table")
_SHARED = N_("Several images share one reading")
_CONFLICT = N_("The tables disagree on the patient or the date")
_MAX_REASONS = 8


@dataclass(frozen=True, kw_only=True)
class Flow:
    """Of `examinations` rows, those excluded (id and reason), and the reference's ids that matched none of them."""

    examinations: int
    excluded: list[tuple[str, str]]
    unmatched_readings: list[str]

    @property
    def analysed(self) -> int:
        return self.examinations - len(self.excluded)

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(reason for _name, reason in self.excluded).most_common())


@dataclass(frozen=True, kw_only=True)
class Rows:
    """`tables` hold the rows that are kept, row for row: each model's, then the reference's if it is apart.

    `facts` has all of the first table's rows: those of `row_facts`, with `id`, `line`, `patient` and `reason`.
    """

    tables: tuple[Table, ...]
    has_reference: bool
    facts: pd.DataFrame
    unmatched: pd.DataFrame
    join: RowJoin | None

    @property
    def kept(self) -> pd.DataFrame:
        return self.facts[self.facts["reason"] == ""]

    @property
    def lines(self) -> NDArray:
        return self.kept["line"].to_numpy(object)

    @property
    def flow(self) -> Flow:
        excluded = self.facts[self.facts["reason"] != ""]
        return Flow(
            examinations=len(self.facts),
            excluded=list(zip(excluded["id"], excluded["reason"], strict=True)),
            unmatched_readings=self.unmatched["id"].tolist(),
        )

    @property
    def identities(self) -> pd.DataFrame:
        """Who each row is: the analysed cases in their order, then the excluded rows, then the unmatched readings."""
        rows = pd.concat([self.kept, self.facts[self.facts["reason"] != ""]], ignore_index=True)
        rows = pd.concat([rows.assign(case=pd.array(rows.index + 1, "Int64")), self.unmatched], ignore_index=True)
        return rows[["case", "line", "id", "patient_id", "reason"]]

    def without(self, reasons: NDArray, side: int = 0) -> Rows:
        """Less the rows whose reason, a message of the catalogue, is not "". They go into the account of `side`."""
        for reason in dict.fromkeys(reasons[reasons != ""].tolist()):
            self.tables[side].account.skip(self.tables[side].cells.index[reasons == reason], reason)
        facts, translated = self.facts.copy(), {reason: reason and _(reason) for reason in set(reasons.tolist())}
        facts.loc[self.kept.index, "reason"] = [translated[reason] for reason in reasons.tolist()]
        tables = tuple(table.with_cells(table.cells[reasons == ""]) for table in self.tables)
        return replace(self, tables=tables, facts=facts)


def read_rows(models: Sequence[ModelTable], reference: Table | None, exclude: str | None) -> Rows:
    """The rows that are neither marked, refused nor unmatched, in order of id so that their order cannot matter."""
    first = models[0]
    tables = [*(model.table for model in models), *filter(None, [reference])]
    chosen = named(tables, exclude, last_first=True) if exclude else None
    marks = [
        exclusion_reasons(table, chosen.name if chosen and chosen.side == side else None)
        for side, table in enumerate(tables)
    ]
    ids = _ids(first.table)
    joins = [_join(first, table, marked != "") for table, marked in zip(tables[1:], marks[1:], strict=True)]
    order = np.argsort(ids, kind="stable") if first.table.peek("id") else np.arange(len(ids))
    places = [order, *(join.places[order] for join in joins)]
    facts = row_facts(first, tables, places).assign(id=ids[order], line=first.table.cells.index[order], reason="")
    facts["patient"] = patient_numbers(facts["patient_id"])
    unmatched = [_unmatched(*side) for side in zip(tables[1:], joins, marks[1:], strict=True)]
    rows = Rows(
        tables=tuple(t.with_cells(t.cells.iloc[place]) for t, place in zip(tables, places, strict=True)),
        has_reference=reference is not None,
        facts=facts,
        unmatched=unmatched[-1] if reference else pd.DataFrame(columns=["id"]),
        join=joins[-1] if joins else None,
    )
    rows = _without_unusable(rows, places, marks)
    for join in joins:
        rows = rows.without(np.where(join.conflicts[order][rows.kept.index], _CONFLICT, ""))
    return rows


def _without_unusable(rows: Rows, places: list[NDArray], marks: list[pd.Series]) -> Rows:
    """A row's reason is the first that applies: its mark, its status, or its lack of one partner of its own."""

    def at(side: int) -> NDArray:
        return places[side][rows.kept.index]

    sides, marked = range(len(places)), np.full(len(rows.facts), "", object)
    for side in sides:
        own = np.append(marks[side].to_numpy(object), "")[places[side]]
        marked = np.where(marked == "", own, marked)
        rows = rows.without(np.where(own[rows.kept.index] != "", _MARKED, ""), side)
    labels = _shared_reasons(pd.Series(marked), rows.facts["patient"])
    rows = replace(rows, facts=rows.facts.assign(reason=labels.where(labels != "", rows.facts["reason"])))
    for side in sides[: len(sides) - rows.has_reference]:
        status = statuses(rows.tables[side]).map(_STATUSES).fillna("").to_numpy(str)
        rows = rows.without(np.where(at(side) < 0, _UNANSWERED, status))
    rows = rows.without(np.where(at(-1) < 0, _UNMATCHED, ""))
    for side in sides[1:]:
        rows = rows.without(np.where(pd.Index(at(side)).duplicated(keep=False), _SHARED, ""))
    return rows


def _shared_reasons(marks: pd.Series, patients: pd.Series) -> pd.Series:
    """The marks that several patients share. The others are free text, which may name people, and become ""."""
    worded = [len(mark) > 1 and not parse_truth(mark) and not re.search(r"\d{3}", mark) for mark in marks]
    shared = shared_labels(marks.where(worded, ""), patients.to_numpy())
    commonest = largest_first(shared)[:_MAX_REASONS]
    return shared.map(lambda mark: _("Marked: {reason}", reason=mark[:50]) if mark in commonest else "")


def _ids(table: Table) -> NDArray:
    column, instance = table.find("id"), table.peek("instance")
    if column is None:
        return _names(table)
    # Two exports may use the same file names.
    distinct = instance and table.cells[instance].all() and table.cells[instance].is_unique
    return (table.ids(column) if distinct else table.unique_ids(column)).to_numpy(object)


def _names(table: Table) -> NDArray:
    """What the user can look a row up by."""
    column = next(filter(None, map(table.peek, ("id", "accession", "instance", "study"))), None)
    return np.array(table.ids(column) if column else [f"line {line}" for line in table.cells.index], object)


def _join(model: ModelTable, other: Table, marked: pd.Series) -> RowJoin:
    join = join_rows(model.table, other, excluded=marked.to_numpy(bool), unmask=model.unmask)
    if advice := model.lost_key_advice() if (join.places < 0).any() else "":
        model.table.account.note(advice)
    if (join.places < 0).all():
        raise BoneAgeError(
            f"No value of '{join.key}' in {model.table.path} matches one of '{join.reference_column}' in "
            f"{other.path}. {advice or 'Name the column to join by with --key.'}"
        )
    return join


def _unmatched(table: Table, join: RowJoin, marks: pd.Series) -> pd.DataFrame:
    """The rows that match none of the first table, and are not marked either."""
    alone, marked = ~np.isin(np.arange(len(marks)), join.places), (marks != "").to_numpy(bool)
    table.account.skip(table.cells.index[alone & marked], _MARKED)
    table.account.skip(table.cells.index[alone & ~marked], "no row of the predictions matches")
    patient = table.peek("patient")
    rows = {"line": table.cells.index, "id": _names(table), "patient_id": table.cells[patient] if patient else ""}
    return pd.DataFrame(rows).assign(reason=_("Only in the reference table"))[alone & ~marked]
