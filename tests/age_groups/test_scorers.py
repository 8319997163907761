"""The stored arrays and their arithmetic, against the libraries' own predictions."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, VotingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from boneage.age_groups.fitting.classifiers import NAMES, fit_classifiers
from boneage.age_groups.fitting.forests import gini_importance
from boneage.age_groups.model.scorers import NeighbourScorer

ROWS, EVERYTHING = np.arange(100), np.arange(5)


def library_scores(name, known, sample, new):
    labels, groups = sample.labels[ROWS], len(sample.groups)
    if name == "ordinal":
        trees = ExtraTreesRegressor(15, min_samples_leaf=3, max_features=0.2, random_state=0)
        kernel = make_pipeline(Nystroem(gamma=0.1, n_components=62, random_state=0), RidgeCV(np.logspace(-2, 2, 9)))
        position = VotingRegressor([("a", trees), ("b", kernel)]).fit(known, sample.targets(ROWS)).predict(new)
        return -((position[:, None] - np.arange(groups) - 0.5) ** 2)
    if name == "svm":
        margins = SVC(gamma=0.2).fit(known, labels).decision_function(new)
        return np.c_[-margins, margins] if groups == 2 else margins
    boosting = {"iterations": 25, "learning_rate": 0.48, "depth": 4, "border_count": 24, "boosting_type": "Plain"}
    estimator, floor = {
        "random_forest": (RandomForestClassifier(20, min_samples_leaf=2, random_state=0), 0.01),
        "catboost": (CatBoostClassifier(**boosting, thread_count=1, verbose=0, allow_writing_files=False), 1e-4),
        "knn": (KNeighborsClassifier(6, weights="distance"), 0.01),
        "logistic_regression": (LogisticRegression(alpha=5, tol=1e-3), 1e-4),
        "sgd": (SGDClassifier(loss="log_loss", alpha=0.01, random_state=0), 1e-4),
        "naive_bayes": (GaussianNB(var_smoothing=0.05), 0.01),
    }[name]
    return np.log(estimator.fit(known, labels).predict_proba(new) + floor)


@pytest.mark.parametrize("groups", ["35", "22,35,50"])
def test_each_scorer_is_its_librarys_prediction(people, sample_of, groups):
    sample = sample_of(people(), groups=groups)
    for name, fit in zip(NAMES, fit_classifiers(sample, ROWS, EVERYTHING, NAMES, effort=0.25), strict=True):
        matrix = fit.imputer.transform(sample.values)
        expected = library_scores(name, matrix[ROWS], sample, matrix)
        np.testing.assert_allclose(fit.scores(sample.features, sample.values), expected, atol=1e-5, err_msg=name)


def test_neighbours_who_tie_all_vote():
    scorer = NeighbourScorer(np.array([[-1.0], [1], [1], [1], [5]]), np.eye(2)[[0, 1, 1, 1, 0]], neighbours=2)
    assert np.exp(scorer.scores(np.zeros((1, 1))))[0] - 0.01 == pytest.approx([0.25, 0.75])


def test_a_feature_without_spread_gives_the_groups_shares(people, sample_of):
    sample = sample_of(people(), groups="35")
    sample.values[ROWS, 0] = 1
    shares = np.bincount(sample.labels[ROWS]) / 100
    for fit in fit_classifiers(sample, ROWS, np.array([0]), NAMES):
        assert np.exp(fit.scores(sample.features, sample.values[-1:]))[0] - 0.01 == pytest.approx(shares)


def test_gini_importance_is_near_scikit_learns(people, sample_of):
    sample = sample_of(people(300), groups="22,45")
    forest = RandomForestClassifier(150, min_samples_leaf=3, class_weight="balanced", random_state=0)
    expected = forest.fit(sample.values, sample.labels).feature_importances_
    assert gini_importance(sample, np.arange(300), EVERYTHING, trees=150) == pytest.approx(expected, abs=0.05)
