"""The cases. No constant of the method is chosen on those in JUDGING, which were fixed first."""

from dataclasses import dataclass, field

from benchmarks.calibration.learners import TWENTY_EQUALS, USUAL, VARIED
from benchmarks.calibration.problems import Real, Simulated


@dataclass(frozen=True)
class Case:
    name: str
    strategy: str
    problem: Simulated | Real
    metrics: tuple[str, ...]  # the first decides
    rows: int = 200
    learners: dict = field(default_factory=lambda: USUAL)
    settings: dict = field(default_factory=dict)  # for `th.compare`
    data_sets: int = 300

    @property
    def label(self):
        return f"{self.strategy}, {self.name}"

    @property
    def coverage_target(self):
        is_hard = self.strategy == "forward" or self.problem.group_size > 1 or getattr(self.problem, "skew", 0)
        return 88 if is_hard else 93


EVEN, RARE = (0.5, 0.5), (0.9, 0.1)
LABELS, ERRORS = ("accuracy", "f1", "roc_auc"), ("rmse", "mae", "r2")
_PLAIN = {
    "balanced": (EVEN, LABELS),
    "rare": (RARE, ("balanced_accuracy", "accuracy", "f1")),
    "regression": ((), ERRORS),
}


def plain(strategy, name):
    shares, metrics = _PLAIN[name]
    if strategy == "groups":
        return Case(f"15 groups, {name}", "kfold", Simulated(shares, group_size=10), metrics, 150)
    if strategy == "forward":
        return Case(f"5 windows, {name}", strategy, Simulated(shares, memory=0.5), metrics, settings={"folds": 5})
    if strategy == "loo":  # it decides only on a mean over rows
        return Case(name, strategy, Simulated(shares), ("accuracy",) if shares else ERRORS[:2], 100)
    return Case(name, strategy, Simulated(shares), metrics)


def real(strategy, table, rows, metric="accuracy"):
    return Case(table.replace("_", " "), strategy, Real(table), (metric,), rows, VARIED)


def large(strategy, shares, metric):
    return Case("2,000 rows", strategy, Simulated(shares, slope=0.2), (metric,), 2_000, data_sets=200)


def equals(strategy, shares, metric):
    return Case("20 equals", strategy, Simulated(shares, blocks=20), (metric,), learners=TWENTY_EQUALS)


TUNING = (
    plain("holdout", "rare"),
    plain("holdout", "regression"),
    plain("repeated-holdout", "rare"),
    plain("kfold", "balanced"),
    plain("kfold", "regression"),
    plain("repeated-kfold", "rare"),
    plain("repeated-kfold", "regression"),
    plain("loo", "rare"),
    plain("bootstrap", "balanced"),
    plain("groups", "regression"),
    plain("groups", "rare"),
    plain("forward", "balanced"),
    Case("slow drift, regression", "forward", Simulated(memory=0.95), ("rmse",), 600),
    Case("20 rare rows", "repeated-kfold", Simulated((29 / 30, 1 / 30)), ("accuracy", "f1"), 600),
    Case("skewed", "kfold", Simulated(skew=1), ("mse", "rmse", "mae")),
    Case("skewed, 120 rows", "repeated-kfold", Simulated(skew=0.9), ("mse",), 120),
    Case("8 classes", "kfold", Simulated((1 / 8,) * 8, slope=1), ("f1_macro", "accuracy")),
    Case("AUC", "repeated-kfold", Simulated((0.8, 0.2)), ("roc_auc",)),
    Case("F1", "kfold", Simulated((0.8, 0.2)), ("f1",)),
    Case("own metric", "kfold", Simulated(), ("median_error",)),
    large("kfold", EVEN, "accuracy"),
    equals("repeated-kfold", (), "mse"),
    real("repeated-kfold", "breast_cancer", 100),
    real("kfold", "digits", 200),
    real("repeated-kfold", "iris", 60),
)
JUDGING = (
    plain("holdout", "balanced"),
    plain("repeated-holdout", "balanced"),
    plain("repeated-holdout", "regression"),
    plain("kfold", "rare"),
    plain("repeated-kfold", "balanced"),
    plain("loo", "balanced"),
    plain("loo", "regression"),
    plain("bootstrap", "rare"),
    plain("bootstrap", "regression"),
    plain("groups", "balanced"),
    plain("forward", "rare"),
    plain("forward", "regression"),
    Case("15 rare rows", "repeated-holdout", Simulated((0.95, 0.05)), ("accuracy",), 300),
    Case("slow drift, balanced", "forward", Simulated(EVEN, memory=0.9), ("accuracy",), 600),
    Case("skewed", "repeated-kfold", Simulated(skew=1), ("rmse", "mse", "mae")),
    Case("12 classes", "repeated-kfold", Simulated((1 / 12,) * 12, slope=1), ("accuracy", "f1_macro"), 300),
    Case("AUC", "kfold", Simulated(RARE), ("roc_auc", "average_precision"), 300),
    Case("F1", "repeated-kfold", Simulated((0.7, 0.3)), ("f1",)),
    Case("own metric", "repeated-kfold", Simulated((0.7, 0.3)), ("mistakes_cost",)),
    large("repeated-kfold", (), "rmse"),
    equals("kfold", EVEN, "accuracy"),
    real("repeated-kfold", "wine", 80),
    real("repeated-kfold", "digits", 120),
    real("kfold", "diabetes", 150, "rmse"),
)
