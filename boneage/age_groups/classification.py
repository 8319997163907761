"""Classifying new cases with a saved model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from boneage.age_groups.cases import Cases, read_cases
from boneage.age_groups.classifiers import Fitted
from boneage.age_groups.groups import FOLDS
from boneage.age_groups.imputation import Imputer
from boneage.age_groups.probabilities import Calibration, SetRule, assign, coverage_by_group
from boneage.age_groups.sample import Sample
from boneage.age_groups.saved import Model, load_model, model_file
from boneage.errors import UsageError
from boneage.files import check_not_inputs, check_writable
from boneage.progress import Progress, silent
from boneage.tables.table import TableOptions, read_table
from boneage.tables.writing import write_frame

_FRAGMENT_NOTE = "few features: calibrated for just these"


@dataclass(frozen=True)
class Classification:
    """`cases` has a row for each case. `coverage` is the share of each reference group that its held-out sets hold."""

    cases: pd.DataFrame
    prior: dict[str, float]
    coverage: dict[str, float]
    absent: list[str]


def classify_table(
    table: str | Path,
    model: str | Path,
    out: str | Path | None = None,
    *,
    prior: str | Sequence[float] | None = None,
    each_group: bool = False,
    ignore: Sequence[str] = (),
    missing: Iterable[str] = (),
    options: TableOptions = TableOptions(),
    progress: Progress = silent,
) -> Classification:
    """Classify a table with the model in a report folder, and write the result to the CSV file `out`, if given.

    `prior` is "equal" or a weight for each group, from the youngest; the default is the reference sample's shares.
    """
    saved = load_model(model)
    shares = parse_prior(prior, saved.sample.group_names)
    cases = read_cases(read_table(table, options, missing=missing), saved.sample, ignore=ignore)
    if out is not None:
        check_not_inputs([Path(out)], [Path(table), model_file(model)])
        check_writable(Path(out).parent)
    with threadpool_limits(1):
        result = classify_cases(saved, cases, prior=shares, each_group=each_group, progress=progress)
    if out is not None:
        write_frame(Path(out), result.cases.round(6))
    return result


def parse_prior(prior: str | Sequence[float] | None, names: Sequence[str]) -> NDArray | None:
    if prior is None:
        return None
    parts = prior.split(",") if isinstance(prior, str) else list(prior)
    try:
        weights = np.ones(len(names)) if parts == ["equal"] else np.array(parts, dtype=float)
    except ValueError:
        weights = np.array([])
    if len(weights) != len(names) or not (weights > 0).all() or not math.isfinite(weights.sum()):
        raise UsageError(
            f"--prior takes equal, or {len(names)} positive weights with commas between them, one for each group: "
            f"{'; '.join(names)}."
        )
    return weights / weights.sum()


def classify_cases(
    model: Model, cases: Cases, *, prior: NDArray | None = None, each_group: bool = False, progress: Progress = silent
) -> Classification:
    sample, names = model.sample, np.array(model.sample.group_names)
    probabilities = np.full((len(cases.ids), len(names)), np.nan)
    sets = np.zeros(probabilities.shape, dtype=bool)

    def decide(rows: NDArray, scores: NDArray, held_out: NDArray) -> tuple[SetRule, NDArray]:
        calibration = Calibration.fit(held_out, sample.labels)
        reference = calibration.probabilities(held_out, prior)
        rule = SetRule.fit(reference, sample.labels, prior, each_group=each_group)
        probabilities[rows] = calibration.probabilities(scores[rows], prior)
        sets[rows] = rule.sets(probabilities[rows])
        return rule, reference

    ok = np.array([not refusal for refusal in cases.refusals])
    fragments = ok & are_fragments(model, cases.values)
    final, by_fold = _refit(model, [model.selected, *model.fold_selections])
    held_out = _held_out(sample, by_fold, [sample.matrix(fit.chosen, sample.values) for fit in by_fold])
    rule, reference = decide(ok & ~fragments, final.scores(cases.values)[0], held_out)

    if fragments.any():
        # The usual calibration would be too sure of these. So the reference people are made whole, stripped to what
        # the case has, and classified as held-out cases. Any feature may help now, selected or not.
        everything = np.arange(len(sample.features))
        if len(model.selected) < len(everything):
            final, by_fold = _refit(model, [everything] * (FOLDS + 1))
        whole = sample.matrix(everything, sample.values)
        whole = Imputer.fit(whole).complete(whole, np.random.default_rng(0))
        scores, lacking = final.scores(cases.values)[0], np.isnan(sample.matrix(everything, cases.values))
        patterns, which = np.unique(lacking[fragments], axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            progress("Calibrating for cases with few features", number, len(patterns))
            stripped = _held_out(sample, by_fold, [np.where(pattern, np.nan, whole)] * FOLDS)
            decide(np.flatnonzero(fragments)[which.ravel() == number], scores, stripped)

    notes = [
        "; ".join(filter(None, [_FRAGMENT_NOTE if fragment else "", caution])) if usable else ""
        for fragment, caution, usable in zip(fragments, cases.cautions, ok, strict=True)
    ]
    frame = pd.DataFrame(
        {
            "id": cases.ids,
            "status": np.where(ok, "ok", "rejected"),
            "reason": cases.refusals,
            "group": np.where(ok, names[assign(probabilities, rule.shares)], ""),
            "most_probable": np.where(ok, names[probabilities.argmax(axis=1)], ""),
            "set_90": ["; ".join(names[row]) for row in sets],
            **{f"p_{name.replace(' ', '_')}": column for name, column in zip(names, probabilities.T, strict=True)},
            "features_measured": np.isfinite(cases.values).sum(axis=1),
            "note": notes,
        }
    )
    coverage = coverage_by_group(rule.sets(reference), sample.labels)
    by_name = [dict(zip(sample.group_names, figures.tolist(), strict=True)) for figures in (rule.shares, coverage)]
    return Classification(frame, by_name[0], by_name[1], cases.absent)


def are_fragments(model: Model, values: NDArray) -> NDArray:
    """True for a case that has clearly less of the selected features than three reference people in four.

    A feature counts by how often the reference sample has it.
    """
    reference = np.isfinite(model.sample.values[:, model.selected])
    weights = reference.mean(axis=0)
    return np.isfinite(values[:, model.selected]) @ weights < 0.9 * np.quantile(reference @ weights, 0.25)


def _refit(model: Model, selections: Sequence[NDArray]) -> tuple[Fitted, list[Fitted]]:
    """The classifier on all rows, with the first selection, and without each fold in turn."""
    final, *by_fold = (
        Fitted.fit(model.sample, model.sample.folds != fold, chosen, [model.classifier])
        for fold, chosen in enumerate(selections, start=-1)
    )
    return final, by_fold


def _held_out(sample: Sample, by_fold: Sequence[Fitted], matrices: Sequence[NDArray]) -> NDArray:
    scores = np.empty((len(sample.labels), len(sample.groups)))
    for fold, (fit, matrix) in enumerate(zip(by_fold, matrices, strict=True)):
        scores[sample.folds == fold] = fit.matrix_scores(matrix[sample.folds == fold])[0]
    return scores
