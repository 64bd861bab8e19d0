"""Tables on which a challenger meets a champion, with a known right answer."""

import numpy as np
import pandas as pd

import tracked_harness as th


def renewals(count, seed, live=0.72, informative=True):
    """The column `live` is right on that share of the rows. Without `informative`, the features tell nothing."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(count, 3)).round(4), columns=["usage", "calls", "age"])
    renews = table.usage - table.calls + random.normal(0, 0.3, count) > 0.2
    renews = renews if informative else random.permutation(renews)
    said = renews ^ (random.random(count) > live)
    return table.assign(renews=np.where(renews, "yes", "no"), live=np.where(said, "yes", "no"))


def challenge(algorithms=("linear",), live=0.72, later=None, **settings):
    """`later` is the table of a final test."""
    renewals(400, 0, live).to_csv("renewals.csv", index=False)
    if later is not None:
        later.to_csv("later.csv", index=False)
        settings["final_test"] = "later.csv"
    usual = {"target": "renews", "champion": "live", "cv": 4, "n_jobs": 1}
    return th.compare(algorithms, "renewals.csv", **usual | settings)


def refuted(algorithms=("linear",), **settings):
    """The challenger wins the splits, and is no better than a coin on the final rows."""
    return challenge(algorithms, later=renewals(200, 1, 0.92, informative=False), **settings)


def leaking(**settings):
    """`receipt` gives the target away."""
    table = renewals(1200, 0).drop(columns="live")
    table["receipt"] = (table.renews == "yes") * 50 + np.random.default_rng(1).random(1200)
    table.to_csv("leaking.csv", index=False)
    return th.compare(["linear"], "leaking.csv", **{"target": "renews", "cv": 3, "n_jobs": 1} | settings)
