"""Simulated daily sales with a drifting level. Shuffled, a model fills in gaps; forward, it has to forecast."""

import numpy as np
import pandas as pd

import tracked_harness as th


def sales(days=400):
    random = np.random.default_rng(5)
    table = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=days), "price": random.uniform(4, 6, days)})
    level = 200 + random.normal(0, 6, days).cumsum()
    return table.assign(sold=level - 15 * table.price + random.normal(0, 5, days))


if __name__ == "__main__":
    # Left to itself, the study finds the drift and runs forward.
    # The date stays a feature in both, so that only the splits differ.
    for title, splitting in {"Shuffled": {"cv": "kfold"}, "Forward": {"keep": "day"}}.items():
        study = th.compare(
            ["tree"], sales(), target="sold", scoring="mae", name="sales", experiment="examples", **splitting
        )
        error = study.leaderboard.set_index("algorithm").loc["tree", "mean"]
        print(f"{title}: mae {error:.1f}, findings {[finding.code for finding in study.findings]}\n{study.verdict}\n")
