"""Stands in for the business: `python new_month.py DATABASE_URL MONTH` adds that month's renewals to the table.

Until April, customers leave when they call support. From then on the price matters too.
"""

import sys

import numpy as np
import pandas as pd

ROWS_A_DAY, CHANGE = 100, 4


def renewals(month):
    random, start = np.random.default_rng(month), pd.Timestamp(2026, month, 1)
    days = pd.date_range(start, periods=start.days_in_month).repeat(ROWS_A_DAY)
    table = pd.DataFrame(random.normal(size=(len(days), 3)).round(4), columns=["calls", "price", "tenure"])
    risk = 1.5 * table.calls - 0.5 * table.tenure + 1.2 * table.price * (month >= CHANGE)
    churned = random.random(len(days)) < 1 / (1 + np.exp(-risk))
    return table.assign(
        customer=[f"{month}-{n}" for n in table.index], day=days, churned=np.where(churned, "yes", "no")
    )


if __name__ == "__main__":
    renewals(int(sys.argv[2])).to_sql("renewals", sys.argv[1], if_exists="append", index=False)
