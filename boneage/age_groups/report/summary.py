"""The figures of a comparison, as summary.json holds them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from boneage.age_groups.fitting.classifiers import NAMES
from boneage.age_groups.fitting.comparison import NestedScores, macro_f1
from boneage.age_groups.model.probabilities import coverage_by_group
from boneage.age_groups.reading.groups import FOLDS
from boneage.age_groups.reading.sample import ReferenceSample
from boneage.tables.account import Account


def summarise(sample: ReferenceSample, comparison: NestedScores, account: Account) -> dict[str, Any]:
    labels, assigned, sets, count = sample.labels, comparison.assigned, comparison.sets, comparison.count
    precision, recall, f1, sizes = precision_recall_fscore_support(labels, assigned, average=None, zero_division=0)
    likeliest, coverage = comparison.probabilities.argmax(axis=1), coverage_by_group(sets, labels)
    return {
        "n": len(labels),
        "people": len(np.unique(sample.people)),
        "best": {
            "name": comparison.best,
            "features": count,
            **_over_folds(comparison.best_f1),
            "accuracy": float(np.mean(assigned == labels)),
            "accuracy_within_one_group": float(np.mean(np.abs(assigned - labels) <= 1)),
            "most_probable": {
                "accuracy": float(np.mean(likeliest == labels)),
                "macro_f1": float(
                    np.mean([macro_f1(labels[sample.folds == f], likeliest[sample.folds == f]) for f in range(FOLDS)])
                ),
            },
            "confusion_matrix": confusion_matrix(labels, assigned).tolist(),
            "chosen_in_folds": [{"name": name, "features": number} for name, number in comparison.fold_choices],
        },
        "classifiers": {
            name: {
                **_over_folds(comparison.f1_by_classifier[name]),
                "features": comparison.count_by_classifier[name],
                "macro_f1_by_features": dict(
                    zip(map(str, comparison.counts), comparison.f1_by_count[:, at].mean(axis=1).tolist(), strict=True)
                ),
            }
            for at, name in enumerate(NAMES)
        },
        "baseline": _over_folds(comparison.baseline_f1),
        "sets": {"coverage": float(np.average(coverage, weights=sizes)), "mean_size": float(sets.sum(axis=1).mean())},
        "groups": {
            name: {
                "n": int(sizes[at]),
                "precision": float(precision[at]),
                "recall": float(recall[at]),
                "f1": float(f1[at]),
                "auc": float(roc_auc_score(labels == at, comparison.probabilities[:, at])),
                "coverage": float(coverage[at]),
                "mean_set_size": float(sets[labels == at].sum(axis=1).mean()),
            }
            for at, name in enumerate(sample.group_names)
        },
        "ranking": [sample.features[number].name for number in comparison.ranking],
        "left_out": sample.left_out,
        # Without the file's name, which may be a person's.
        "notes": [line.removeprefix(f"{account.source}: ") for line in account.lines()],
    }


def _over_folds(f1: NDArray) -> dict[str, Any]:
    return {"macro_f1": float(f1.mean()), "macro_f1_sd": float(f1.std(ddof=1)), "macro_f1_folds": f1.tolist()}
