"""Claims per year insured, with each policy weighted by its exposure. Does the mileage help?"""

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor

import tracked_harness as th

random, count = np.random.default_rng(0), 6_000
policies = pd.DataFrame(
    {
        "age": random.integers(18, 80, count),
        "region": random.choice(["city", "town", "country"], count),
        "mileage": random.gamma(4, 3_000, count).round(),
        "exposure": random.uniform(0.05, 1, count).round(2),
    }
)
frequency = np.exp(-0.9 - 0.025 * policies.age + 0.5 * (policies.region == "city") + policies.mileage / 12_000)
policies["rate"] = random.poisson(frequency * policies.exposure) / policies.exposure

study = th.compare(
    {"poisson": {"use": PoissonRegressor(alpha=1e-4), "prepare": True}},
    policies,
    target="rate",
    weight="exposure",
    scoring=["poisson_deviance", "gini"],
    feature_sets={"tariff": ["age", "region"], "with mileage": ["age", "region", "mileage"]},
    segments=["region"],
)
print(study)
print(study.segments.query("algorithm == @study.verdict.recommended")[["level", "n_rows", "mean", "gap", "relation"]])
