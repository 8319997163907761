import numpy as np
import pytest

from boneage.training.fitting.habit import with_habit

MONTHS = np.arange(-12.0, 253, 4)


def learnt(habit, seed, ages=(30, 200)):
    rng = np.random.default_rng(seed)
    answers = rng.uniform(*ages, 200)
    return with_habit(MONTHS, answers, answers + habit(answers) + rng.laplace(0, 6, 200)) - MONTHS


@pytest.mark.parametrize("habit", [lambda x: 12 * np.sin(x / 25), lambda x: 0 * x - 7, lambda x: 0.1 * (x - 100)])
def test_a_habit_is_found_to_within_two_months(habit):
    errors = [learnt(habit, seed) - habit(MONTHS) for seed in range(10)]
    assert np.abs(errors)[:, (MONTHS > 40) & (MONTHS < 190)].mean() < 2


def test_honest_labels_seldom_move_anything():
    assert np.mean([np.abs(learnt(np.zeros_like, seed)).max() < 0.01 for seed in range(40)]) >= 0.9


def test_teenagers_say_nothing_about_toddlers():
    change = learnt(lambda x: 0 * x + 10, 0, ages=(140, 200))
    assert np.abs(change[MONTHS < 48]).max() < 0.5 and change[MONTHS == 168] == pytest.approx(10, abs=2)
