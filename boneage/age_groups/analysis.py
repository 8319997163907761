"""From a table of people of known age to the report folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from boneage.age_groups.comparison import HELD_OUT, Comparison, compare, feature_counts, start_trials
from boneage.age_groups.maps import map_people
from boneage.age_groups.report import MAP_STEMS, build_page
from boneage.age_groups.sample import Sample, read_sample
from boneage.age_groups.saved import MODEL_FILE, Model, save_model
from boneage.age_groups.summary import summarise
from boneage.files import check_not_inputs, check_writable, write_json, writing
from boneage.progress import Progress, silent
from boneage.reporting.page import write_page
from boneage.tables.table import TableOptions, read_table


@dataclass(frozen=True)
class Analysis:
    sample: Sample
    comparison: Comparison
    summary: dict[str, Any]


def analyse_table(
    table: str | Path,
    age: str,
    out: str | Path,
    *,
    groups: str | Sequence[float] = "paper",
    features: int | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    missing: Iterable[str] = (),
    person: str | None = None,
    maps: bool = True,
    seed: int = 0,
    options: TableOptions = TableOptions(),
    progress: Progress = silent,
) -> Analysis:
    """Compare the classifiers, and write report.html, its figures, summary.json and model.json into `out`.

    `features` fixes the number of features, which is otherwise chosen by cross-validation. `seed` deals the folds.
    """
    table, out = Path(table), Path(out)
    cells = read_table(table, options, missing=missing)
    sample = read_sample(cells, age, groups=groups, ignore=ignore, keep=keep, person=person, seed=seed)
    counts, everything = feature_counts(sample, features), np.arange(len(sample.features))
    check_not_inputs([out / name for name in ("report.html", "summary.json", MODEL_FILE)], [table])
    check_writable(out)

    step, steps = "Comparing classifiers", len(HELD_OUT) + 1
    progress(step, 0, steps)
    running, trials = start_trials(sample, counts), []
    # UMAP compiles in this process while the trials run in others.
    drawn = [map_people(sample, everything)] if maps else []
    for trial in running:
        trials.append(trial)
        progress(step, len(trials), steps)
    comparison = compare(sample, counts, trials, features)
    if maps:
        drawn.append(drawn[0] if comparison.count == len(everything) else map_people(sample, comparison.selected))
    progress(step, steps, steps)

    summary = summarise(sample, comparison)
    selections = np.array(comparison.fold_rankings)[:, : comparison.count]
    model = Model(sample=sample, classifier=comparison.best, selected=comparison.selected, fold_selections=selections)
    save_model(model, out / MODEL_FILE)
    write_json(out / "summary.json", summary)
    if not maps:
        with writing(out):  # an earlier run's would pass for this one's
            for name in (f"{stem}.{suffix}" for stem in MAP_STEMS for suffix in ("png", "svg")):
                (out / name).unlink(missing_ok=True)
    write_page(out / "report.html", build_page(table.name, sample, comparison, summary, drawn, out))
    return Analysis(sample, comparison, summary)
