"""The study file: counts, indicators, priors and the decision rule."""

import itertools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from boneage.core.errors import BoneAgeError, UsageError
from boneage.core.files import write_text
from boneage.core.settings import describe_problems, load_settings
from boneage.validation.indicators.ages import Strict, Years
from boneage.validation.indicators.study_parts import (
    MAX_CELLS,
    NO_DATA,
    CellCount,
    CountsTable,
    Decision,
    Indicator,
    Name,
    Population,
    Robustness,
    Rule,
    SamplerSettings,
)

if TYPE_CHECKING:
    from boneage.tables.account import Account
    from boneage.tables.table import Source
    from boneage.validation.indicators.reading.counts import TableCounts

MAX_PEOPLE = 10_000_000
PAPER_STUDY = Path(__file__).with_name("rmv-2017.toml")
_STARTER_HEAD = """\
# A study to edit. Run it with: boneage indicators THIS_FILE --out DIR
# Its counts and priors are Mostad and Tamsen's (arXiv:1805.02941), for Sweden's procedure and the 9,280 males of 2017.
format_version = 2
# People who are early in one indicator tend to be early in the others. The paper assumes that they are not: true.
independent = false
"""


class Study(Strict):
    """A study file's content. Its cells are all combinations of outcomes, the last indicator changing fastest."""

    format_version: int
    title: str = Field(default="Age procedure", max_length=200)
    legal_age_years: Years
    independent: bool | None = None
    counts: list[CellCount] = Field(max_length=MAX_CELLS)
    counts_table: CountsTable | None = None
    indicators: dict[Name, Indicator] = Field(min_length=1, max_length=6)
    population: Population
    rule: Rule
    other_rules: dict[Name, Rule] = Field(default={}, max_length=20)
    robustness: Robustness = Robustness()
    sampler: SamplerSettings = SamplerSettings()
    _table_counts: TableCounts | None = None

    @field_validator("format_version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version not in (1, 2):
            raise ValueError(f"this release reads versions 1 and 2, not {version}; a later one needs a newer boneage")
        return version

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "count" in self.indicators:
            raise ValueError("indicators: 'count' cannot be an indicator's name")
        if (cells := math.prod(map(len, self.outcomes.values()))) > MAX_CELLS:
            raise ValueError(f"the stages make {cells:,} cells, and the limit is {MAX_CELLS:,}; merge some stages")
        self._check_counts()
        children = self.population.grid_years < self.legal_age_years
        if children.all() or not children.any():
            raise ValueError(
                f"population: its ages must lie on both sides of legal_age_years, {self.legal_age_years:g}"
            )
        for place, rule in {"rule": self.rule, **{f"other_rules.{n}": r for n, r in self.other_rules.items()}}.items():
            self.decisions(rule, place)
        for cell in self.robustness.cells:
            if not self.cell_counts[self.cell_number(cell, "robustness.cells")]:
                raise ValueError(f"robustness.cells: nobody is in the cell {describe_cell(cell)}")
        return self

    def _check_counts(self) -> None:
        seen = set()
        for row in self.counts:
            if (number := self.cell_number(row.stages, "counts")) in seen:
                raise ValueError(f"counts: the cell {describe_cell(row.stages)} is listed twice")
            if row.count < 0:
                raise ValueError(f"counts: the count for {describe_cell(row.stages)} is negative ({row.count})")
            seen.add(number)
        if not 0 < (people := sum(row.count for row in self.counts)) <= MAX_PEOPLE:
            raise ValueError(f"counts: they add up to {people:,} people, and must be from 1 to {MAX_PEOPLE:,}")

    @property
    def account(self) -> Account | None:
        """How the table of counts was read, if the counts came from one."""
        return self._table_counts.account if self._table_counts else None

    @property
    def counts_note(self) -> str:
        return self._table_counts.note if self._table_counts else ""

    @property
    def has_factor(self) -> bool:
        """Whether the indicators share a maturity factor. Unless it says otherwise, a version 1 file has none."""
        independent = self.format_version == 1 if self.independent is None else self.independent
        return len(self.indicators) > 1 and not independent

    @property
    def assumes_independence(self) -> bool:
        return len(self.indicators) > 1 and not self.has_factor

    @property
    def outcomes(self) -> dict[str, list[str]]:
        """Each indicator's stages, and then `no_data` if the counts mention it."""
        missing = {name for row in self.counts for name, stage in row.stages.items() if stage == NO_DATA}
        return {name: item.stages + [NO_DATA] * (name in missing) for name, item in self.indicators.items()}

    @property
    def cells(self) -> list[dict[str, str]]:
        return [dict(zip(self.indicators, cell, strict=True)) for cell in itertools.product(*self.outcomes.values())]

    @property
    def cell_counts(self) -> np.ndarray:
        given = {tuple(row.stages[name] for name in self.indicators): row.count for row in self.counts}
        return np.array([given.get(tuple(cell.values()), 0) for cell in self.cells])

    def check_stages(self, stages: Iterable[tuple[str, str]], place: str) -> None:
        """Raise ValueError for an unknown indicator or stage."""
        for name, stage in stages:
            if name not in self.indicators:
                raise ValueError(f"{place}: unknown indicator '{name}'; the study has {', '.join(self.indicators)}")
            if stage not in (known := [*self.indicators[name].stages, NO_DATA]):
                raise ValueError(f"{place}: unknown stage '{stage}' of {name}; its stages are {', '.join(known)}")

    def cell_number(self, cell: Mapping[str, str], place: str = "cell") -> int:
        self.check_stages(cell.items(), place)
        number = 0
        for name, outcomes in self.outcomes.items():
            if name not in cell:
                raise ValueError(f"{place}: the cell {describe_cell(cell)} gives no stage for {name}")
            if cell[name] not in outcomes:
                raise ValueError(f"{place}: nobody is in the cell {describe_cell(cell)}")
            number = number * len(outcomes) + outcomes.index(cell[name])
        return number

    def decisions(self, rule: Rule, place: str = "rule") -> np.ndarray:
        """Each cell's `Decision`. Someone with no data at all is unclassified, unless a list says otherwise."""
        cells = self.cells
        stages = {name: np.array([cell[name] for cell in cells]) for name in self.indicators}
        blank = np.all([column == NO_DATA for column in stages.values()], axis=0)
        if rule.kind != "cells":
            needed = rule.mature or (1 if rule.kind == "any_mature" else len(stages))
            if needed > len(stages):
                raise ValueError(f"{place}: it asks for {needed} mature indicators, and the study has {len(stages)}")
            mature = sum(np.isin(stages[name], item.mature_stages) for name, item in self.indicators.items())
            return np.select([blank, mature >= needed], [Decision.UNCLASSIFIED, Decision.ADULT], Decision.CHILD)
        listed = np.zeros((len(Decision), len(cells)), dtype=bool)
        for decision, patterns in enumerate([rule.adult, rule.child, rule.unclassified]):
            for pattern in patterns:
                self.check_stages([(name, stage) for name in pattern for stage in pattern[name]], place)
                listed[decision] |= np.all([np.isin(stages[name], pattern[name]) for name in pattern], axis=0)
        listed[Decision.UNCLASSIFIED] |= blank & ~listed.any(axis=0)
        for wrong, problem in [(~listed.any(axis=0), "leaves out"), (listed.sum(axis=0) > 1, "gives two verdicts for")]:
            if wrong.any():
                named = "; ".join(describe_cell(cells[number]) for number in np.flatnonzero(wrong)[:8])
                raise ValueError(
                    f"{place}: it {problem} {wrong.sum()} of the {len(cells)} cells ({named}). "
                    "List each cell under one of adult, child and unclassified"
                )
        return listed.argmax(axis=0)

    def with_shifts(self, shifts_years: Iterable[float]) -> Study:
        """The same study with each indicator's location prior moved."""
        moved: dict[str, Any] = {}
        for (name, item), shift in zip(self.indicators.items(), shifts_years, strict=True):
            location = item.location.model_copy(update={"mean": [mean + shift for mean in item.location.mean]})
            moved[name] = item.model_copy(update={"location": location})
        return self.model_copy(update={"indicators": moved})

    def with_factor(self, shared: bool) -> Study:
        return self.model_copy(update={"independent": not shared})

    def with_fewer_draws(self) -> Study:
        """For a comparison beside the main result."""
        needed = self.sampler.effective_samples // (2 if self.has_factor else 1)
        sampler = self.sampler.model_copy(update={"draws": self.least_draws // 5, "effective_samples": needed})
        return self.model_copy(update={"sampler": sampler})

    def for_one_person(self) -> Study:
        """Independence overstates the weight of findings that agree, so no file gets it unless it asks for it."""
        return self.with_factor(not self.independent)

    def as_run(self) -> dict[str, Any]:
        """The settings with their defaults, for summary.json."""
        settings = self.model_dump(exclude_none=True)
        settings["sampler"]["draws"] = self.least_draws
        return settings

    @property
    def least_draws(self) -> int:
        return self.sampler.draws or (10_000 if self.has_factor else 40_000)


def describe_cell(cell: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {stage}" for name, stage in cell.items())


class _Indicators(Strict):
    indicators: dict[Name, Indicator] = Field(min_length=1, max_length=6)


class _Outline(Strict):
    """As much of a study file as it takes to read its table of counts."""

    model_config = ConfigDict(extra="allow")
    counts_table: CountsTable | None = None


def load_study(
    path: str | Path,
    overrides: Iterable[str] = (),
    *,
    counts: Source | None = None,
    counts_table: Mapping[str, Any] | None = None,
) -> Study:
    """Read a study file. `overrides` are as for --set, such as "population.alpha=10".

    `counts` is a table of people or of cells, or a data frame, to use in place of the file's own counts.
    `counts_table` adds to the file's settings of that name, as in {"sex": "male", "columns": {"teeth": "M3"}}.
    """
    path, overrides, given = Path(path), list(overrides), dict(counts_table or {})
    outline = load_settings(_Outline, path, overrides)
    content, own = dict(outline.model_extra or {}), outline.counts_table or CountsTable()
    if counts is None:
        if own.path is None:
            if given:
                raise UsageError(f"{path} holds its own counts, so options for a table need --counts TABLE.")
            return load_settings(Study, path, overrides)
        if "counts" in content:
            raise BoneAgeError(f"{path} has both counts and counts_table.path. Remove one.")
        counts = path.parent / own.path
    from boneage.validation.indicators.reading.counts import read_counts  # pandas is slow to import

    given["columns"] = own.columns | dict(given.get("columns", {}))
    given["path"] = str(counts) if isinstance(counts, str | Path) else None
    try:
        settings = CountsTable.model_validate(own.model_dump() | given)
        indicators = _Indicators.model_validate({"indicators": content.get("indicators", {})}).indicators
        found = read_counts(counts, indicators, settings)
        study = Study.model_validate(content | {"counts": found.rows, "counts_table": settings})
    except ValidationError as error:
        raise BoneAgeError(f"{path}:\n{describe_problems(Study, error)}") from error
    study._table_counts = found
    return study


def write_starter_study(path: str | Path) -> None:
    """Write a study to edit: the paper's counts and priors, with dependence. An existing file is left alone."""
    if Path(path).exists():
        raise UsageError(f"{path} exists already. Choose another name.")
    paper = PAPER_STUDY.read_text(encoding="utf-8")
    write_text(Path(path), _STARTER_HEAD + paper[paper.index("title = ") :])
