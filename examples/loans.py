"""How far can one 75/25 split swing? A simulated book of 240 loans, under three strategies."""

import numpy as np
import pandas as pd

import tracked_harness as th


def loan_book(count=240):
    random = np.random.default_rng(7)
    book = pd.DataFrame(
        {
            "credit_score": random.normal(680, 60, count).round(),
            "debt_to_income": random.beta(3, 6, count).round(3),
            "purpose": random.choice(["car", "home", "business"], count),
        }
    )
    risk = (680 - book.credit_score) / 45 + 6 * (book.debt_to_income - 0.33) + (book.purpose == "business") - 0.8
    return book.assign(defaulted=np.where(random.logistic(size=count) < risk, "yes", "no"))


if __name__ == "__main__":
    strategies = {
        "twenty 75/25 splits": th.Holdout(test_size=0.25, n_repeats=20),
        "10-fold": th.KFold(10),
        "bootstrap": th.Bootstrap(30),
    }
    for title, cv in strategies.items():
        study = th.compare(
            ["linear", "tree"], loan_book(), target="defaulted", cv=cv, name="loans", experiment="examples"
        )
        scores = study.scores.pivot(index="split", columns="algorithm", values="accuracy")
        print(f"\n{title}: single splits give linear from {scores.linear.min():.3f} to {scores.linear.max():.3f},")
        print(f"and {(scores.tree >= scores.linear).sum()} of {len(scores)} do not put it ahead of the tree.")
        print(study.verdict)
