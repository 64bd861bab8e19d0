"""A churn model from a registered champion, through the gate, to a new version in the registry."""

import numpy as np
import pandas as pd

import tracked_harness as th


def customers(count, seed):
    """Light users leave, and so do the heaviest, which no straight line can say."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"months": random.integers(1, 73, count), "usage": random.normal(20, 6, count).round(1)})
    table["contract"] = random.choice(["monthly", "yearly"], count, p=[0.6, 0.4])
    risk = -2.5 - 0.08 * table.months + 2 * (table.contract == "monthly") + ((table.usage - 20) / 5) ** 2
    return table.assign(churn=np.where(random.logistic(size=count) < risk, "Yes", "No"))


COSTS = {"fn": 500, "fp": 100}  # a customer lost, and an offer wasted

last_year = th.compare(["linear"], customers(2_000, seed=0), target="churn", costs=COSTS, cv=5, register="churn")
print(f"In production: {last_year.model.registered}\n")

# The champion is judged on rows that came after it was trained.
this_year = customers(2_000, seed=1)
study = th.compare(
    ["linear", "tree"],
    this_year,
    target="churn",
    champion=last_year.model.registered,
    costs=COSTS,
    segments=["contract"],
    cv=5,
)
print(study, end="\n\n")

outcome = th.gate(study.run_id, by=2)  # worth the change only if it saves over 2 a customer
print(outcome)
if outcome:
    print(f"Now in production: {th.refit(study.run_id, this_year, register='churn').registered}")
