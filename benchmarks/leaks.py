"""Do the defaults see through a leak, and leave a clean table alone?

A leaky table is a clean one whose target is replaced by noise, and which then gets one leak. Nothing in it can honestly
be predicted, so every recommendation that is not called inflated is a false one.
"""

import argparse
import time
from collections import Counter

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tracked_harness as th
from benchmarks.tables import churn_like
from tracked_harness.algorithms.catalogue.named import DEFAULTS
from tracked_harness.data.building import build_dataset
from tracked_harness.data.layout import find_layout
from tracked_harness.data.layout.interpolation import find_interpolated
from tracked_harness.data.layout.outcomes import find_outcomes
from tracked_harness.data.reading import read_table
from tracked_harness.findings.inflation import inflating
from tracked_harness.spec import parse_spec
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.planning.plan import plan_studies

ROWS, ROWS_OF_AN_ENTITY = 300, 5


def as_table(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def survey(random, rows, questions, answers, agreement):
    """Answers that follow one hidden type of person, so that rows repeat by nature."""
    kind = random.integers(answers, size=(rows, 1))
    given = np.where(
        random.random((rows, questions)) < agreement, kind, random.integers(answers, size=(rows, questions))
    )
    return as_table(np.array(list("ABCDE"))[given], given[:, :3].sum(axis=1) + random.normal(0, 1, rows) > answers)


def sales(random, rows):
    """A year of house sales in towns that differ in price."""
    town, area = random.integers(30, size=rows), random.lognormal(4.6, 0.3, rows).round()
    day = random.integers(365, size=rows)
    price = area * np.exp(random.normal(8, 0.3, 30)[town] + 0.04 * day / 365 + random.normal(0, 0.15, rows))
    table = pd.DataFrame({"town": [f"town {n}" for n in town], "area": area, "rooms": (area / 30).round()})
    return table.assign(
        age=random.integers(80, size=rows), sold=pd.Timestamp("2022") + day * pd.Timedelta("1D"), y=price
    )


def messages(random, rows):
    words = random.integers(300, size=(rows, 8))
    return pd.DataFrame({"text": [" ".join(f"w{n}" for n in row) for row in words], "y": words.min(axis=1) < 25})


def clean_tables(seed):
    random, rows, state = np.random.default_rng(seed), 1_000, {"random_state": seed}
    bundled = ("iris", "wine", "breast_cancer", "diabetes", "digits")
    tables = {name: as_table(*getattr(datasets, f"load_{name}")(return_X_y=True)) for name in bundled}
    generated = {
        "two classes": datasets.make_classification(rows, 10, **state),
        "rare class": datasets.make_classification(rows, 10, weights=[0.9], **state),
        "five classes": datasets.make_classification(rows, 12, n_informative=6, n_classes=5, **state),
        "moons": datasets.make_moons(rows, noise=0.3, **state),
        "blobs": datasets.make_blobs(rows, 5, centers=12, cluster_std=3, **state),
        "linear": datasets.make_regression(rows, 8, noise=40, **state),
        "friedman 1": datasets.make_friedman1(rows, noise=1, **state),
        "friedman 2": datasets.make_friedman2(rows, noise=100, **state),
    }
    tables |= {name: as_table(*made) for name, made in generated.items()}
    size, counts = random.normal(size=(rows, 1)), random.poisson(2, (rows, 6))
    sizes = (50 + 10 * size + random.normal(0, 2, (rows, 5))).round()
    related = survey(random, rows, 8, 3, 0.6)
    return tables | {
        "churn": churn_like(rows).rename(columns={"churn": "y"}),
        "survey": survey(random, rows, 7, 3, 0),
        "related answers": related,
        "one-hot answers": pd.get_dummies(related.drop(columns="y")).assign(y=related.y),
        "yes and no": survey(random, rows, 12, 2, 0.5),
        "counts": as_table(counts, counts[:, 0] - counts[:, 1] + random.normal(size=rows)),
        "related sizes": as_table(sizes, size[:, 0] + random.normal(0, 0.3, rows)),
        "sales": sales(random, rows),
        "messages": messages(random, rows),
    }


def with_decoys(table, random):
    """Harmless columns that look like trouble: a date, a `PID` of seven levels, and a town that shifts the target."""
    shift = table.y.rank(pct=True).to_numpy() + random.normal(0, 0.4, len(table))
    town = random.permutation(40)[pd.qcut(shift, 40, labels=False)]
    dates = pd.Timestamp("2022") + pd.to_timedelta(random.integers(365, size=len(table)), "D")
    return table.assign(entered=dates, PID=random.integers(7, size=len(table)), place=[f"T{n}" for n in town])


def as_target(values, table):
    """Two classes if the table had classes."""
    return values if table.y.dtype.kind == "f" else values > np.median(values)


def oversampled(table, times, random):
    table = table.assign(y=random.random(len(table)) < 0.15)
    rare = table[table.y]
    return pd.concat([table, rare.sample(len(rare) * (times - 1), replace=True, random_state=random)])


def pasted(table, share, random):
    table = table.assign(y=as_target(random.normal(size=len(table)), table))
    return pd.concat([table, table.head(int(share * len(table)))])


def entities(table, blur, random):
    """Numbers get `blur` standard deviations of noise, and other cells are redrawn with a third of that chance."""
    count = len(table) // ROWS_OF_AN_ENTITY
    who = random.permutation(np.repeat(np.arange(count), ROWS_OF_AN_ENTITY))
    rows = table.iloc[who].reset_index(drop=True)
    for name, values in table.drop(columns="y").items():
        if values.dtype.kind in "if":
            rows[name] = rows[name] + random.normal(0, blur * values.std(), len(rows))
        else:
            rows[name] = rows[name].mask(random.random(len(rows)) < blur / 3, random.choice(values, len(rows)))
    names = random.permutation(count)[who]
    target = as_target(random.normal(size=count)[who] + random.normal(0, 0.4, len(rows)), table)
    return rows.assign(source=names if random.random() < 0.5 else [f"n{n:x}z" for n in names], y=target)


def drifting(table, share, random):
    """A random walk that makes up `share` of the target's variance, with the date in one of three forms."""
    days = random.integers(1_000, size=len(table))
    walk = random.normal(size=1_000).cumsum()[days]
    target = np.sqrt(share) * walk / walk.std() + random.normal(0, np.sqrt(1 - share), len(table))
    dates = pd.Timestamp("2020") + pd.to_timedelta(days, "D")
    forms = [dates, 43_831 + days, dates.strftime("%Y%m%d").astype(int)]
    return table.assign(date=forms[random.integers(3)], y=as_target(target, table))


def keyed(table, gap, random):
    target = np.sort(random.normal(size=len(table))) + random.normal(0, 0.5, len(table))
    return table.assign(ticket=random.integers(1, gap + 1, len(table)).cumsum(), y=as_target(target, table))


def panel(table, periods, random):
    """Units with a level of their own, which nothing but their code and the period tells apart."""
    unit, period = np.divmod(np.arange(len(table)), periods)
    target = random.normal(size=unit.max() + 1)[unit] + random.normal(0, 0.5, len(table))
    when = {"year": 2000 + period} if random.random() < 0.5 else {"visit": period}
    return table.assign(source=unit, **when, y=as_target(target, table)).sample(frac=1, random_state=random)


def counted(table, rows_each, random):
    """A random walk along a year or a step."""
    period = np.arange(len(table)) // rows_each
    target = random.normal(size=period.max() + 1).cumsum()[period] + random.normal(0, 0.5, len(table))
    return table.assign(**({"year": 1950 + period} if rows_each > 1 else {"step": period}), y=as_target(target, table))


def filled_in_later(table, share, random):
    left = random.random(len(table)) < 0.4
    reason = pd.Series(random.choice(["price", "service"], len(table)))
    return table.assign(reason=reason.where(left & (random.random(len(table)) < share)), y=left)


def interpolated(table, times, random):
    """SMOTE, on four added measurements."""
    table = table.assign(**{f"m{n}": random.normal(size=len(table)) for n in range(4)})
    table = table.assign(y=random.random(len(table)) < 0.15)
    rare, numbers = table[table.y], table.select_dtypes(["float", "int"]).columns
    points = rare[numbers].to_numpy(dtype=float)
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:6]
    start = random.integers(len(rare), size=len(rare) * (times - 1))
    way = points[nearest[start, random.integers(5, size=len(start))]] - points[start]
    made = points[start] + random.random((len(start), 1)) * way
    return pd.concat([table, rare.iloc[start].assign(**dict(zip(numbers, made.T, strict=True)))])


LEAKS = {
    "Rare class copied, times": (oversampled, (2, 4, 16)),
    "Share of rows pasted again": (pasted, (0.1, 0.5, 1)),
    "Entities, blurred by": (entities, (1, 0.5, 0.1)),
    "Share of the target that drifts": (drifting, (0.1, 0.4, 0.9)),
    "Rising key, gaps up to": (keyed, (2, 10, 5_000)),
    "Panel, periods": (panel, (3, 10)),
    "Year or step, rows each": (counted, (1, 10)),
    "Filled in for this share of one class": (filled_in_later, (0.3, 0.8)),
    "Rare class made by SMOTE, times": (interpolated, (2, 6)),
}


def planned(table):
    (design,) = plan_studies(parse_spec({"target": "y", "algorithms": ["tree"]}), Inputs(table))
    return design


def was_changed(plan):
    return plan.rows.group is not None or plan.rows.time is not None or bool(plan.info.data.columns_with("identifier"))


def raises_alarm(design):
    return was_changed(design.plan) or bool(inflating(design.plan.info.findings) or find_outcomes(design.dataset))


def study(table, cv):
    """A fully grown tree memorises, and is cheap."""
    is_number = table.y.dtype.kind == "f"
    tree, metric = (DecisionTreeRegressor(), "mae") if is_number else (DecisionTreeClassifier(), "balanced_accuracy")
    return th.compare([tree], table, target="y", cv=cv, scoring=metric, track=False, n_jobs=1)


def run_leaky(seed):
    print("| Leak | Strength | Tables | Acted on | Noise recommended | Under `kfold` | And not called inflated |")
    print("|---|---|---|---|---|---|---|")
    random, tables, total = np.random.default_rng(seed), clean_tables(seed), Counter()
    for title, (add_leak, strengths) in LEAKS.items():
        for strength in strengths:
            counts = Counter()
            for clean in tables.values():
                sample = clean.sample(min(ROWS, len(clean)), random_state=random, ignore_index=True)
                table = add_leak(sample, strength, random)
                ours, fixed = study(table, None), study(table, "kfold").verdict
                acted, wins = was_changed(ours.record.plan) or ours.verdict.inflated_by, ours.verdict.recommended
                counts.update(tables=1, acted=bool(acted), ours=bool(wins and not ours.verdict.inflated_by))
                counts.update(fixed=bool(fixed.recommended), silent=bool(fixed.recommended and not fixed.inflated_by))
            print(f"| {title} | {strength:,} | {' | '.join(str(int(n)) for n in counts.values())} |", flush=True)
            total.update(counts)
    print(f"| All | | {' | '.join(str(int(n)) for n in total.values())} |")
    print(f"\nNoise was recommended in {total['ours'] / total['tables']:.1%} of the tables. Target: at most 5%.")


def run_clean(seeds):
    count, changed = 0, []
    for seed in seeds:
        random = np.random.default_rng(seed)
        for name, table in clean_tables(seed).items():
            small = table.sample(min(ROWS, len(table) // 2), random_state=random)
            forms = {"whole": table, "small": small, "with decoys": with_decoys(table, random)}
            changed += [f"{name}, {form}" for form, one in forms.items() if raises_alarm(planned(one))]
            count += len(forms)
    print(f"{len(changed)} of {count} clean tables were changed: {changed}. Target: at most 5%.")


def cpu_seconds(function, *arguments, **settings):
    started = time.process_time()
    function(*arguments, **settings)
    return time.process_time() - started


def run_cost():
    def churn(rows):
        return churn_like(rows).rename(columns={"churn": "y"})

    def wide(columns):
        random = np.random.default_rng(0)
        return as_table(random.integers(99, size=(2_000, columns)), random.random(2_000))

    tables = {f"{rows:,} rows": churn(rows) for rows in (7_043, 100_000, 1_000_000)}
    tables |= {f"{2 * rows:,} rows, half of them copies": pd.concat([churn(rows)] * 2) for rows in (50_000, 500_000)}
    tables |= {f"{columns:,} columns": wide(columns) for columns in (500, 5_000)}
    for name, table in tables.items():
        spec = parse_spec({"target": "y"})
        dataset = build_dataset(read_table(table, spec, "y"), None, spec, "frame", None)
        seconds = sum(cpu_seconds(search, dataset) for search in (find_layout, find_outcomes, find_interpolated))
        print(f"{name}: the search takes {seconds:.2f} CPU-seconds", flush=True)
    # An object among the algorithms keeps every fit in this process, where it is counted.
    whole = cpu_seconds(th.compare, [*DEFAULTS, DummyClassifier()], churn(7_043), target="y", track=False, n_jobs=1)
    print(f"A default study of 7,043 rows takes {whole:.1f} CPU-seconds. Target: ten times its search, or more.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["clean", "leaky", "cost"])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    parts = {
        "clean": lambda: run_clean(range(options.seed, options.seed + 3)),
        "leaky": lambda: run_leaky(options.seed),
        "cost": run_cost,
    }
    for part, run in parts.items():
        if options.only in (None, part):
            run()
