"""Generated tables for the benchmarks."""

import numpy as np
import pandas as pd


def churn_like(rows=7_043):
    """The shape of IBM's Telco churn table: four numbers, one with gaps, and fifteen categories of 2 to 4 levels."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"senior": random.integers(0, 2, rows), "tenure": random.integers(0, 73, rows)})
    table["monthly"] = random.uniform(18, 119, rows).round(2)
    table["total"] = (table.tenure * table.monthly).round(2).mask(random.random(rows) < 0.002)
    risk = table.monthly / 60 - table.tenure / 25 - 1.3
    for number, size in enumerate([2] * 5 + [3] * 9 + [4]):
        level = random.integers(0, size, rows)
        table[f"option_{number}"] = np.array(["No", "Yes", "No service", "Other"])[level]
        risk += random.normal(0, 0.4, size)[level]
    return table.assign(churn=np.where(random.logistic(size=rows) < risk, "Yes", "No"))


def numeric(rows, columns=20):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    return X, (X[:, :5].sum(axis=1) + random.normal(0, 2, rows) > 0).astype(int)


def houses_like(rows=2_930):
    """The shape of the Ames housing table: 36 numbers, some with gaps, and 43 categories of up to 28 levels."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 36))
    worth = numbers @ (0.2 / np.arange(1, 37)) + 0.1 * np.tanh(numbers[:, 0] * numbers[:, 1])
    table = {f"measure_{place}": values.round(2) for place, values in enumerate(numbers.T)}
    for name in list(table)[-6:]:
        table[name][random.random(rows) < 0.05] = np.nan
    for number, size in enumerate([28, 17, 16] + [8] * 10 + [5] * 30):
        level = np.minimum(random.geometric(2 / size, rows), size) - 1
        table[f"kind_{number}"] = np.char.add("type ", level.astype(str))
        worth += random.normal(0, 0.1 / (1 + number), size)[level]
    return pd.DataFrame(table).assign(price=np.exp(12 + worth + random.normal(0, 0.1, rows)).round(-2))
