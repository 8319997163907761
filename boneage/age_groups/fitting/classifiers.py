"""Fitting the paper's seven classifiers and an ordinal one, each on one thread, and keeping only their arrays.

The settings are fixed, since tuning them would need a third level of folds. A version 1 model is fitted with them
whenever it is opened, so a change of settings changes its answers.
"""

import json
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from catboost import CatBoostClassifier
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from boneage.age_groups.fitting.forests import grow_forest
from boneage.age_groups.model import scorers
from boneage.age_groups.model.fitted import FittedClassifier
from boneage.age_groups.model.imputation import Imputer
from boneage.age_groups.reading.features import design_of
from boneage.age_groups.reading.sample import ReferenceSample

# The keys are stored in saved models and in summary.json.
TITLES = {
    "ordinal": "Ordinal regression",
    "random_forest": "Random forest",
    "catboost": "CatBoost",
    "knn": "k-NN",
    "logistic_regression": "Logistic regression",
    "sgd": "SGD",
    "svm": "SVM",
    "naive_bayes": "Naive Bayes",
}
NAMES = list(TITLES)
_BOOSTING_DEPTH = 4


def fit_classifiers(
    sample: ReferenceSample, rows: NDArray, chosen: NDArray, names: Sequence[str], effort: float = 1
) -> list[FittedClassifier]:
    """Classifiers that have seen only these `rows` and the `chosen` features. They share one imputer.

    `effort` scales the ensembles: their trees, boosting rounds and kernel centres.
    """
    matrix = design_of(sample.features, chosen, sample.values[rows])
    imputer = Imputer.fit(matrix)
    matrix, labels = imputer.transform(matrix), sample.labels[rows]

    def fit(name: str) -> scorers.Scorer:
        if not np.ptp(matrix, axis=0).any():  # a rare trait, seen only in the held-out rows: all get the groups' shares
            return _random_forest(matrix, labels, trees=1, bootstrap=False)
        fitters: dict[str, Callable[[], scorers.Scorer]] = {
            "ordinal": lambda: _ordinal(matrix, sample.targets(rows), len(sample.groups), effort),
            "random_forest": lambda: _random_forest(matrix, labels, trees=round(80 * effort), bootstrap=True),
            "catboost": lambda: _catboost(matrix, labels, effort),
            "knn": lambda: _neighbours(matrix, labels),
            "logistic_regression": lambda: _linear(matrix, labels, sgd=False),
            "sgd": lambda: _linear(matrix, labels, sgd=True),
            "svm": lambda: _support_vectors(matrix, labels),
            "naive_bayes": lambda: _naive_bayes(matrix, labels),
        }
        return fitters[name]()

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [FittedClassifier(chosen, imputer, fit(name)) for name in names]


def _ordinal(matrix: NDArray, positions: NDArray, groups: int, effort: float) -> scorers.Scorer:
    new_tree = partial(ExtraTreeRegressor, min_samples_leaf=3, max_features=0.2)
    basis = Nystroem(gamma=0.5 / matrix.shape[1], n_components=min(len(matrix), round(250 * effort)), random_state=0)
    ridge = RidgeCV(np.logspace(-2, 2, 9)).fit(basis.fit_transform(matrix), positions)
    weights = basis.normalization_.T @ ridge.coef_
    kernel = scorers.KernelSum(basis.components_, basis.gamma, weights[:, None], np.array([ridge.intercept_]))
    trees = grow_forest(new_tree, matrix, positions, round(60 * effort), bootstrap=False)
    return scorers.OrdinalScorer(trees, kernel, groups)


def _random_forest(matrix: NDArray, labels: NDArray, *, trees: int, bootstrap: bool) -> scorers.Scorer:
    new_tree = partial(DecisionTreeClassifier, min_samples_leaf=2, max_features="sqrt")
    return scorers.ForestScorer(grow_forest(new_tree, matrix, labels, trees, bootstrap=bootstrap))


def _catboost(matrix: NDArray, labels: NDArray, effort: float) -> scorers.Scorer:
    booster = CatBoostClassifier(
        iterations=round(100 * effort),
        learning_rate=0.12 / effort,
        depth=_BOOSTING_DEPTH,
        rsm=min(1, 16 / matrix.shape[1]),
        border_count=24,
        boosting_type="Plain",
        thread_count=1,
        logging_level="Silent",
        allow_writing_files=False,
    ).fit(matrix, labels)
    with TemporaryDirectory() as folder:  # CatBoost gives its trees' tests only in a file
        booster.save_model(path := str(Path(folder, "trees.json")), format="json")
        trees = json.loads(Path(path).read_bytes())["oblivious_trees"]
    scale, bias = booster.get_scale_and_bias()
    # A tree of fewer levels is filled up with tests that no case passes.
    columns, thresholds = np.zeros((len(trees), _BOOSTING_DEPTH), int), np.full((len(trees), _BOOSTING_DEPTH), np.inf)
    leaves = np.zeros((len(trees), 2**_BOOSTING_DEPTH, np.size(bias)))
    for number, tree in enumerate(trees):
        for level, split in enumerate(tree["splits"] or []):
            columns[number, level], thresholds[number, level] = split["float_feature_index"], split["border"]
        leaves[number].flat[: len(tree["leaf_values"])] = tree["leaf_values"]
    return scorers.BoostingScorer(columns, thresholds, _for_each_group(scale * leaves), _for_each_group(np.ravel(bias)))


def _neighbours(matrix: NDArray, labels: NDArray) -> scorers.Scorer:
    return scorers.NeighbourScorer(matrix, np.eye(labels.max() + 1)[labels], round(len(matrix) ** 0.4))


def _linear(matrix: NDArray, labels: NDArray, *, sgd: bool) -> scorers.Scorer:
    line = SGDClassifier(loss="log_loss", alpha=0.01, random_state=0) if sgd else LogisticRegression(alpha=5, tol=1e-3)
    line.fit(matrix, labels)
    one_against_rest = sgd and len(line.classes_) > 2
    return scorers.LinearScorer(_for_each_group(line.coef_.T), _for_each_group(line.intercept_), one_against_rest)


def _support_vectors(matrix: NDArray, labels: NDArray) -> scorers.Scorer:
    machine = SVC(gamma=1 / matrix.shape[1]).fit(matrix, labels)
    groups, owners, dual = len(machine.classes_), labels[machine.support_], machine.dual_coef_
    # A vector has a coefficient against each other group; see "Details on multi-class strategies" in scikit-learn.
    weights = [(owners == a) * dual[b - 1] + (owners == b) * dual[a] for a, b in combinations(range(groups), 2)]
    sign = -1 if groups == 2 else 1  # with two groups, scikit-learn's margin is positive for the second
    margins = scorers.KernelSum(
        machine.support_vectors_, machine.gamma, sign * np.transpose(weights), sign * machine.intercept_
    )
    return scorers.SupportVectorScorer(margins, groups)


def _naive_bayes(matrix: NDArray, labels: NDArray) -> scorers.Scorer:
    # Smoothed, because a stage that a whole group shares has no variance, and would overrule every other feature.
    bayes = GaussianNB(var_smoothing=0.05).fit(matrix, labels)
    return scorers.NaiveBayesScorer(bayes.theta_, bayes.var_, bayes.class_prior_)


def _for_each_group(logits: NDArray) -> NDArray:
    """With two groups, the libraries give only the second one's logit, and the first one's is 0."""
    return np.concatenate([0 * logits, logits], axis=-1) if logits.shape[-1] == 1 else logits
