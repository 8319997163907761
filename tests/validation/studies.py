"""Simulated validation studies."""

import numpy as np
import pandas as pd


def study(n=200, *, seed=0, bias=0.0, sd=8.0):
    """A table in which model and reader measure one true bone age, each with its own noise."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(40, 190, n)
    true = age + rng.normal(0, 10, n)
    return pd.DataFrame(
        {
            "id": [f"case-{number:05}" for number in range(n)],
            "sex": rng.choice(["female", "male"], n),
            "chronological_age_months": age.round(1),
            "reference_months": (true + rng.normal(0, sd / 2**0.5, n)).clip(1).round(2),
            "bone_age_months": (true + bias + rng.normal(0, sd / 2**0.5, n)).clip(1).round(2),
        }
    )


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path
